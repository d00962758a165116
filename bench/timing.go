package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/gamelan-dataflow/gamelan/bench/answers"
	"github.com/gamelan-dataflow/gamelan/bench/launch"
)

// A venue is where runs take place: in one process, or on one engine's cluster.
type venue struct {
	mode    mode
	engines []engine
	cluster []string // the command that runs the cluster and prints "ready"
	flags   []string // that send a Gamelan job here
	master  string   // that sends a Spark job here
	daemons []int    // the cluster's process, while it is up
}

// gamelanCluster is a venue that has never been up.
func (s *suite) gamelanCluster(masters string) (venue, error) {
	dir, err := os.MkdirTemp(s.Scratch, "cluster")
	return venue{
		mode:    clustered,
		engines: []engine{gamelan},
		cluster: []string{s.gamelan(), "cluster", "up", "--dir", dir, "--masters", masters, "--workers", cores, "--slots", "1"},
		flags:   []string{"--cluster", filepath.Join(dir, "cluster.json"), "--platform", "cluster"},
	}, err
}

func (s *suite) sparkCluster() (venue, error) {
	port, err := launch.FreePort()
	return venue{
		mode:    clustered,
		engines: []engine{sparkRDD, sparkDataFrame},
		cluster: []string{"env", "PORT=" + port, s.script("cluster.sh")},
		master:  "spark://127.0.0.1:" + port,
	}, err
}

// timeWorkloads makes the runs that are wanted. An engine that fails does not end the others' runs.
func (s *suite) timeWorkloads(ctx context.Context) error {
	here := venue{mode: local, engines: enginesIn[local], flags: []string{"--platform", "local"}, master: "local[" + cores + "]"}
	if err := s.timeAt(ctx, here); err != nil {
		return err
	}
	ours, err := s.gamelanCluster("1")
	if err != nil {
		return err
	}
	if err := s.timeAt(ctx, ours); err != nil {
		return err
	}
	theirs, err := s.sparkCluster()
	if err != nil {
		return err
	}
	return s.timeAt(ctx, theirs)
}

// lacks reports whether some engines have a run of a workload still to make.
func (s *suite) lacks(w workload, m mode, engines ...engine) bool {
	return w.runsIn(m) && slices.ContainsFunc(engines, func(e engine) bool {
		return e.has(w) && s.wants(entry{w.name, m, e}, w.runs(s.Runs))
	})
}

// timeAt lets the engines take turns, so that a change in the machine's speed falls on all alike.
func (s *suite) timeAt(ctx context.Context, v venue) error {
	if v.cluster != nil && slices.ContainsFunc(workloads, func(w workload) bool { return s.lacks(w, v.mode, v.engines...) }) {
		cluster, err := s.Serve(ctx, v.cluster...)
		if err != nil {
			return err
		}
		defer cluster.Stop()
		v.daemons = []int{cluster.PID()}
	}
	for _, w := range workloads {
		for range w.runs(s.Runs) {
			for _, e := range v.engines {
				if ctx.Err() != nil || !s.lacks(w, v.mode, e) {
					continue
				}
				m, warm, err := s.timeOnce(ctx, v, w, e)
				s.record(ctx, entry{w.name, v.mode, e}, m, err)
				if v.repeats(e) {
					s.record(ctx, entry{w.name, v.mode, warmed[e]}, launch.Measurement{Seconds: warm}, err)
				}
			}
		}
	}
	return context.Cause(ctx)
}

// repeats reports whether an engine's process runs its job twice, for the time in a warm JVM.
func (v venue) repeats(e engine) bool { return v.mode == local && e.isSpark() }

// timeOnce runs a job and checks its answer. The time and memory of a second pass are left out of the measurement.
func (s *suite) timeOnce(ctx context.Context, v venue, w workload, e engine) (m launch.Measurement, warm float64, err error) {
	if e == gamelanTenth {
		w = w.tenth()
	}
	out := s.Temp("out")
	defer func() { err = errors.Join(err, os.RemoveAll(out)) }()
	args, err := s.command(ctx, v, w, e, out)
	if err != nil {
		return m, 0, err
	}
	until := ""
	if v.repeats(e) {
		args, until = twice(args), passEnd
	}
	m, p, err := s.Measure(ctx, args, v.daemons, until)
	if err != nil {
		return m, 0, err
	}
	content, err := os.ReadFile(p.Stdout)
	printed := string(content)
	if err == nil && v.repeats(e) {
		warm, printed, err = secondPass(printed)
		m.Seconds -= warm
	}
	switch {
	case err != nil:
	case e == sparkRDD && w.example == "kmeans":
		err = os.WriteFile(out, []byte(printed), 0o644)
	case e == gamelanSQL:
		_, rows, _ := strings.Cut(printed, "\n")
		err = os.WriteFile(out, []byte(rows), 0o644)
	}
	if err != nil {
		return m, 0, err
	}
	return m, warm, answers.Check(w.example, out, s.reference(w))
}

// passEnd starts the line in which a job gives the time of a pass.
const passEnd = "job_seconds"

// twice makes a command of Spark's run two passes.
func twice(args []string) []string { return append([]string{"env", "REPEAT=2"}, args...) }

// secondPass returns the time of the second of two passes, and the lines that it printed before that.
func secondPass(printed string) (seconds float64, lines string, err error) {
	passes := strings.Split(printed, passEnd)
	if len(passes) != 3 {
		return 0, "", fmt.Errorf("the job printed %s %d times, and not twice", passEnd, len(passes)-1)
	}
	_, lines, _ = strings.Cut(passes[1], "\n")
	_, err = fmt.Sscan(passes[2], &seconds)
	return seconds, lines, err
}

const joinQuery = "select country, sum(cents) from orders join customers using (customer_id) group by country"

func (s *suite) command(ctx context.Context, v venue, w workload, e engine, out string) ([]string, error) {
	example := func(flags ...string) []string {
		return slices.Concat([]string{s.example(w), "--in", s.input(w), "--out", out}, v.flags, flags)
	}
	switch e {
	case sparkRDD:
		return []string{s.script("spark.sh"), w.example, v.master, s.input(w), out}, nil
	case sparkDataFrame:
		return []string{s.script("spark.sh"), "df-" + w.example, v.master, s.input(w), out}, nil
	case duckDB:
		sql, err := s.Output(ctx, s.script("duckdb-sql.sh"), w.example, s.input(w), out)
		return []string{s.duckdb(), "-bail", "-c", sql}, err
	case encodingCSV:
		return []string{"env", "GOMAXPROCS=" + cores, s.Temp("direct"), w.example, s.input(w), out}, nil
	case gamelanSQL:
		return append([]string{
			s.gamelan(), "sql", "--slots", cores, "--format", "tsv", joinQuery,
			"--table", "orders=" + filepath.Join(s.input(w), "orders.csv"), "--table", "customers=" + filepath.Join(s.input(w), "customers.csv"),
		}, v.flags...), nil
	case gamelanOneSlot:
		return example("--slots", "1"), nil
	case gamelanBudget, gamelanTenth:
		return example("--slots", cores, "--memory", fixedBudget), nil
	default:
		return example("--slots", cores), nil
	}
}
