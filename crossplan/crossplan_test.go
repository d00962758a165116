package crossplan

import (
	"fmt"
	"math"
	"slices"
	"strings"
	"testing"

	"github.com/cockroachdb/datadriven"
	"github.com/dustin/go-humanize"

	"github.com/gamelan-dataflow/gamelan/lineage"
)

// TestScripts runs the files in testdata; -rewrite records their outputs.
//
//	place [pin=PLATFORM] local=SLOTS cluster=SLOTS [refuses]
//	op bytes=SIZE tasks=N [parent=ID] [stored=(PLATFORM, ...)]     one a line, numbered from 0
//
//	free-cores
//	worker host=NAME cores=N slots=N running=N                     one a line
//
// So that sums are easy to check, a local slot takes 100 MB a second, a
// cluster's takes 50, and a cluster needs 1 s to start.
func TestScripts(t *testing.T) {
	datadriven.Walk(t, "testdata", func(t *testing.T, path string) {
		datadriven.RunTest(t, path, func(t *testing.T, d *datadriven.TestData) string {
			if d.Cmd == "free-cores" {
				return freeCores(t, d)
			}
			return place(t, d)
		})
	})
}

// inputLines parses each line of a command's input as a command.
func inputLines(t *testing.T, d *datadriven.TestData) (lines []*datadriven.TestData) {
	for line := range strings.Lines(d.Input) {
		_, args, err := datadriven.ParseLine(line)
		if err != nil {
			d.Fatalf(t, "%v", err)
		}
		lines = append(lines, &datadriven.TestData{Pos: d.Pos, CmdArgs: args})
	}
	return lines
}

func freeCores(t *testing.T, d *datadriven.TestData) string {
	var workers []Worker
	for _, line := range inputLines(t, d) {
		var w Worker
		line.ScanArgs(t, "host", &w.Host)
		line.ScanArgs(t, "cores", &w.Cores)
		line.ScanArgs(t, "slots", &w.Slots)
		line.ScanArgs(t, "running", &w.Running)
		workers = append(workers, w)
	}
	return fmt.Sprint(FreeCores(workers))
}

func operator(t *testing.T, id int, line *datadriven.TestData) Operator {
	op := Operator{ID: lineage.OperatorID(id)}
	var size string
	line.ScanArgs(t, "bytes", &size)
	line.ScanArgs(t, "tasks", &op.Tasks)
	bytes, err := humanize.ParseBytes(size)
	if err != nil {
		line.Fatalf(t, "%v", err)
	}
	op.Bytes = int64(bytes)
	if parent := 0; line.HasArg("parent") {
		line.ScanArgs(t, "parent", &parent)
		op.Parents = []lineage.OperatorID{lineage.OperatorID(parent)}
	}
	if i := slices.IndexFunc(line.CmdArgs, func(arg datadriven.CmdArg) bool { return arg.Key == "stored" }); i >= 0 {
		for _, platform := range line.CmdArgs[i].Vals {
			op.StoredOn = append(op.StoredOn, Platform(platform))
		}
	}
	return op
}

func place(t *testing.T, d *datadriven.TestData) string {
	var out strings.Builder
	p := Problem{Local: Offer{Rate: 100e6}, Cluster: Offer{Slots: math.MaxInt, Rate: 50e6, Startup: 1}}
	offer := p.Cluster
	if d.HasArg("pin") {
		d.ScanArgs(t, "pin", (*string)(&p.Pin))
	}
	d.ScanArgs(t, "local", &p.Local.Slots)
	d.ScanArgs(t, "cluster", &offer.Slots)
	if d.HasArg("refuses") {
		offer.Refusal = "no master answers"
	}
	p.Ask = func() Offer {
		out.WriteString("asks the cluster\n")
		return offer
	}
	for id, line := range inputLines(t, d) {
		p.Operators = append(p.Operators, operator(t, id, line))
	}

	placement, err := Place(p)
	if err != nil {
		return out.String() + "error: " + err.Error()
	}
	var on []Platform
	for _, op := range p.Operators {
		on = append(on, placement.On[op.ID])
	}
	fmt.Fprintf(&out, "%s: %s\n", on, placement.Reason)
	for _, platform := range []Platform{Local, Cluster} {
		if seconds, priced := placement.Seconds[platform]; priced {
			fmt.Fprintf(&out, "%s: %.2f s\n", platform, seconds)
		}
	}
	return out.String()
}
