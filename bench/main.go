// Bench times Gamelan's benchmark examples and its SQL beside Spark, DuckDB and psql, checks every answer, and prints
// Markdown tables. Run it on Linux from the repository's root, after `make build`; README.md gives the method.
package main

import (
	"context"
	"errors"
	"fmt"
	"log"
	"os"
	"os/signal"
	"path/filepath"
	"runtime"
	"strings"
	"syscall"

	"github.com/alecthomas/kong"
)

type mode string

const (
	local     mode = "local"
	clustered mode = "cluster"
)

type options struct {
	Runs    int      `default:"3" help:"Runs to take the median of. The small job has five times as many."`
	Only    []string `default:"${workloads}" enum:"${workloads}" help:"Jobs to time."`
	Modes   []mode   `default:"local,cluster" enum:"local,cluster" help:"Where to run them."`
	NoPeers bool     `help:"Time Gamelan alone."`
	Scale   float64  `default:"1" help:"Factor on the inputs' sizes, such as 0.001 for a smoke test. Scaled inputs are not kept."`
	Peers   string   `type:"path" env:"GAMELAN_BENCH_PEERS" default:"${cache}/peers" help:"Folder of Spark and DuckDB, installed if missing."`
	Data    string   `type:"path" env:"GAMELAN_BENCH_DATA" default:"${cache}/data" help:"Folder of the inputs, generated if missing."`
	TPCH    string   `name:"tpch" type:"path" default:"../shared/data/tpch" help:"Folder of TPC-H's tables at scale 0.01, as TABLE.tbl.gz."`
	Bin     string   `type:"path" default:"bin" help:"Folder of the Gamelan build to time."`
}

// Validate is called by kong once the flags are parsed.
func (o options) Validate() error {
	if o.Runs < 1 || !(o.Scale > 0) {
		return errors.New("--runs and --scale must be above zero")
	}
	return nil
}

func main() {
	log.SetFlags(0)
	cache, err := os.UserCacheDir()
	if err != nil {
		cache = os.TempDir()
	}
	names := []string{pruningJob, tpchJob, pushdownJob}
	for _, w := range workloads {
		names = append(names, w.name)
	}
	var opts options
	kong.Parse(&opts, kong.Name("bench"), kong.Description("Time Gamelan's examples beside Spark and DuckDB."),
		kong.Vars{"cache": filepath.Join(cache, "gamelan-bench"), "workloads": strings.Join(names, ",")})
	if err := run(opts); err != nil {
		log.Fatal("bench: ", err)
	}
}

func run(opts options) (err error) {
	if runtime.GOOS != "linux" {
		return errors.New("memory is measured through /proc; run the benchmarks on Linux")
	}
	// Children have process groups of their own, so every signal that would end this process must lead to their stop.
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM, syscall.SIGHUP, syscall.SIGPIPE)
	defer stop()
	scratch, err := os.MkdirTemp("", "bench")
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, os.RemoveAll(scratch)) }()

	s, err := prepare(ctx, opts, scratch)
	if err != nil {
		return err
	}
	setting, err := s.describe(ctx)
	if err != nil {
		return err
	}
	err = s.timeAll(ctx)
	if len(s.results) > 0 {
		fmt.Printf("%s\n%s\n", s.results.table(s.workloads), legend)
	}
	for _, report := range []func(context.Context) error{s.reportPruning, s.reportTPCH, s.reportPushdown} {
		if ctx.Err() == nil {
			err = errors.Join(err, report(ctx))
		}
	}
	fmt.Printf("\n%s", setting)
	return err
}
