// Plan scores placement by regret: the time of a job under `auto` over that of its best forced placement. Run it on
// Linux from the repository's root, after `make build`; ../README.md gives the method. With the first argument "job",
// it is the job that it times.
package main

import (
	"context"
	"errors"
	"fmt"
	"log"
	"os"
	"path"
	"slices"
	"time"

	"github.com/alecthomas/kong"

	"github.com/gamelan-dataflow/gamelan/bench/launch"
	"github.com/gamelan-dataflow/gamelan/bench/plan/cases"
	"github.com/gamelan-dataflow/gamelan/rdd"
)

const jobArgument = "job"

type options struct {
	Only    []string      `placeholder:"PATTERN" help:"Cases to run, such as 'pg-*,wait-200', or the lists 'main' and 'later'. Default: all."`
	Runs    int           `default:"1" help:"Runs to take the median of."`
	Scale   float64       `default:"1" help:"Factor on the numbers of rows, such as 0.001 for a smoke test. Scaled inputs are not kept."`
	Grace   time.Duration `default:"500ms" help:"No forced placement is stopped sooner than this."`
	JSON    string        `name:"json" type:"path" default:"bin/bench-plan.json" help:"File for the figures, written after each case."`
	Reports string        `type:"path" placeholder:"DIR" help:"Keep each run's --report, and what --explain prints, in this folder."`
	List    bool          `help:"Describe the cases, and run none."`
	Data    string        `type:"path" env:"GAMELAN_BENCH_DATA" default:"${cache}/data" help:"Folder of the inputs, generated if missing."`
	Peers   string        `type:"path" env:"GAMELAN_BENCH_PEERS" default:"${cache}/peers" help:"Folder of Spark, as 'make bench' installs it."`
	Bin     string        `type:"path" default:"bin" help:"Folder of the gamelan command that runs the clusters."`
}

// Validate is called by kong once the flags are parsed.
func (o options) Validate() error {
	if o.Runs < 1 || !(o.Scale > 0) {
		return errors.New("--runs and --scale must be above zero")
	}
	for _, pattern := range o.Only {
		one := options{Only: []string{pattern}}
		if pattern != laterList && len(one.chosen()) == 0 {
			return fmt.Errorf("--only %s matches no case; --list shows them", pattern)
		}
	}
	return nil
}

const mainList, laterList = "main", "later"

// A listed case knows which list it is scored in.
type listed struct {
	cases.Case
	list string
}

func (o options) chosen() (chosen []listed) {
	choose := func(list string, all []cases.Case) {
		for _, k := range all {
			if len(o.Only) == 0 || slices.ContainsFunc(o.Only, func(pattern string) bool {
				matches, _ := path.Match(pattern, k.Name) // a bad pattern matches nothing, which Validate refuses
				return matches || pattern == list
			}) {
				chosen = append(chosen, listed{k, list})
			}
		}
	}
	choose(mainList, cases.Main())
	choose(laterList, cases.Later)
	return chosen
}

func main() {
	rdd.Init()
	if len(os.Args) > 1 && os.Args[1] == jobArgument {
		os.Args = slices.Delete(os.Args, 1, 2)
		rdd.Main(cases.Job)
		return
	}
	log.SetFlags(0)
	var opts options
	kong.Parse(&opts, kong.Name("bench-plan"), kong.Description("Score placement by regret."), kong.Vars{"cache": launch.Cache()})
	if opts.List {
		fmt.Print(describe(opts.chosen()))
	} else if err := launch.Run(opts.run); err != nil {
		log.Fatal("bench-plan: ", err)
	}
}

// run scores the cases. One that fails does not end the others, but is an error in the end. A missed target is none.
func (o options) run(ctx context.Context, l launch.Launcher) error {
	s, err := newSite(o, l)
	if err != nil {
		return err
	}
	defer s.close()
	r := newResults(o)
	var failures []error
	for _, k := range o.chosen() {
		began := time.Now()
		outcome, err := s.score(ctx, k)
		if ctx.Err() != nil {
			break
		}
		switch lack, lacks := errors.AsType[missingError](err); {
		case lacks:
			log.Printf("%s was skipped: %v", k.Name, lack)
			r.Skipped[k.Name] = lack.Error()
		case err != nil:
			log.Printf("%s: %v", k.Name, err)
			r.Failed[k.Name] = err.Error()
			failures = append(failures, fmt.Errorf("%s failed, as told above", k.Name))
		default:
			log.Printf("%s: regret %.2f, then %.2f (%.0f s in all)", k.Name, outcome.First.Regret, outcome.Second.Regret, time.Since(began).Seconds())
			r.add(outcome)
		}
		if err := r.save(o.JSON); err != nil {
			return err
		}
	}
	fmt.Print(r.markdown())
	return errors.Join(append(failures, context.Cause(ctx))...)
}
