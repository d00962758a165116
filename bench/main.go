// Bench times Gamelan's benchmark examples and its SQL beside Spark, DuckDB and psql, checks every answer, and prints
// Markdown tables. Run it on Linux from the repository's root, after `make build`; README.md gives the method.
package main

import (
	"context"
	"errors"
	"fmt"
	"log"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/alecthomas/kong"

	"github.com/gamelan-dataflow/gamelan/bench/launch"
)

type mode string

const (
	local     mode = "local"
	clustered mode = "cluster"
)

type options struct {
	Runs    int      `default:"3" help:"Runs to take the median of. The small job has five times as many."`
	Only    []string `default:"${jobs}" enum:"${jobs}" help:"Jobs to time."`
	Modes   []mode   `default:"local,cluster" enum:"local,cluster" help:"Where to run them."`
	Engines []string `default:"${engines}" enum:"${engines}" help:"Engines and settings to time."`
	NoPeers bool     `help:"Time Gamelan alone."`
	Scale   float64  `default:"1" help:"Factor on the inputs' sizes, such as 0.001 for a smoke test. Scaled inputs are not kept."`
	Results string   `type:"path" placeholder:"FILE" help:"Keep every run in this file, and make only those that it lacks."`
	Again   bool     `help:"Forget the kept runs of the chosen jobs, modes and engines first."`
	Print   bool     `help:"Print the kept runs' tables, and time nothing."`
	Chart   string   `type:"path" default:"bin/bench.svg" help:"File for the chart."`
	Peers   string   `type:"path" env:"GAMELAN_BENCH_PEERS" default:"${cache}/peers" help:"Folder of Spark and DuckDB, installed if missing."`
	Data    string   `type:"path" env:"GAMELAN_BENCH_DATA" default:"${cache}/data" help:"Folder of the inputs, generated if missing."`
	TPCH    string   `name:"tpch" type:"path" default:"../shared/data/tpch" help:"Folder of TPC-H's tables at scale 0.01, as TABLE.tbl.gz."`
	Bin     string   `type:"path" default:"bin" help:"Folder of the Gamelan build to time."`
}

// Validate is called by kong once the flags are parsed.
func (o options) Validate() error {
	switch {
	case o.Runs < 1 || !(o.Scale > 0):
		return errors.New("--runs and --scale must be above zero")
	case (o.Again || o.Print) && o.Results == "":
		return errors.New("--again and --print need --results")
	case o.Again && o.Print:
		return errors.New("--again and --print exclude each other")
	}
	return nil
}

func main() {
	log.SetFlags(0)
	jobs := []string{pruningJob, tpchJob, pushdownJob, firstResultJob, tasksJob}
	for _, w := range workloads {
		jobs = append(jobs, w.name)
	}
	var opts options
	kong.Parse(&opts, kong.Name("bench"), kong.Description("Time Gamelan's examples beside Spark and DuckDB."), kong.Vars{
		"cache": launch.Cache(), "jobs": strings.Join(jobs, ","), "engines": strings.Join(slices.Sorted(maps.Keys(engineNames)), ","),
	})
	if err := launch.Run(opts.run); err != nil {
		log.Fatal("bench: ", err)
	}
}

// run prints what has been measured even if something fails. A missed target is no error.
func (o options) run(ctx context.Context, l launch.Launcher) error {
	s, err := newSuite(o, l)
	if err != nil {
		return err
	}
	if !s.Print {
		if err := s.prepare(ctx); err != nil {
			return err
		}
		for _, step := range []func(context.Context) error{s.timeWorkloads, s.timeFreshClusters, s.timeTPCH, s.reportPruning, s.reportPushdown} {
			if ctx.Err() == nil {
				err = errors.Join(err, step(ctx))
			}
		}
	}
	for _, table := range []string{s.results.table(workloads), s.results.variantTable(), s.results.tpchTable()} {
		if table != "" {
			fmt.Printf("\n%s", table)
		}
	}
	fmt.Printf("\n%s\n\n%s\n%s", legend, s.results.targetTable(), s.describe())
	if chart := s.results.chart(); chart != "" {
		fmt.Printf("- Chart: %s\n", s.Chart)
		err = errors.Join(err, os.MkdirAll(filepath.Dir(s.Chart), 0o755), os.WriteFile(s.Chart, []byte(chart), 0o644))
	}
	return errors.Join(err, s.results.failures())
}
