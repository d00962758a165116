package sqltext_test

import (
	"strings"
	"testing"

	"github.com/gamelan-dataflow/gamelan/internal/rel"
	"github.com/gamelan-dataflow/gamelan/internal/relops"
	"github.com/gamelan-dataflow/gamelan/internal/rewrite"
	"github.com/gamelan-dataflow/gamelan/internal/scalar"
	"github.com/gamelan-dataflow/gamelan/rdd"
)

// running is the plan for linesJob, which therefore runs only in this process.
var running rel.Node

var linesJob = rdd.Define("sqltext-lines", func(c *rdd.Context, _ struct{}) (lines []string, _ error) {
	rows, err := relops.Lower(c, running)
	if err != nil {
		return nil, err
	}
	batches, err := rows.Collect()
	for _, b := range batches {
		for i := range b.Len {
			lines = append(lines, spell(b.Row(i)))
		}
	}
	return lines, err
})

func spell(row []rel.Value) string {
	fields := make([]string, len(row))
	for i, v := range row {
		if fields[i] = "NULL"; !v.Null {
			fields[i] = string(scalar.Append(nil, v))
		}
	}
	return strings.Join(fields, "|")
}

// run returns a plan's rows, spelled as dbtest spells PostgreSQL's.
func run(t *testing.T, plan rel.Node) (lines []string, err error) {
	if running, err = rewrite.Optimize(plan); err != nil {
		return nil, err
	}
	return linesJob.Run(t.Context(), struct{}{}, rdd.Platform("local"))
}
