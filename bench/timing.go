package main

import (
	"context"
	"errors"
	"fmt"
	"log"
	"net"
	"os"
	"path/filepath"
	"slices"
	"strconv"

	"github.com/gamelan-dataflow/gamelan/bench/answers"
)

type engine string

const (
	gamelan        engine = "Gamelan"
	sparkRDD       engine = "Spark RDD"
	sparkDataFrame engine = "Spark DataFrame"
	duckDB         engine = "DuckDB"
	encodingCSV    engine = "encoding/csv"
)

func (e engine) has(w workload) bool {
	switch e {
	case sparkRDD:
		return w.hasSpark()
	case sparkDataFrame:
		return w.hasSpark() && w.relational
	case duckDB:
		return w.relational
	case encodingCSV:
		return w.csv
	default:
		return true
	}
}

// A venue is where runs take place: in one process, or on one engine's cluster.
type venue struct {
	mode    mode
	engines []engine
	cluster []string // the command that runs the cluster and prints "ready"
	flags   []string // that send a Gamelan job here
	master  string   // that sends a Spark job here
}

// timeAll fills s.results. An engine that fails does not end the others' runs, but is an error in the end.
func (s *suite) timeAll(ctx context.Context) error {
	if slices.Contains(s.Modes, local) {
		v := venue{mode: local, engines: []engine{gamelan, encodingCSV}, flags: []string{"--platform", "local", "--slots", cores}}
		if !s.NoPeers {
			v.engines, v.master = append(v.engines, sparkRDD, sparkDataFrame, duckDB), "local["+cores+"]"
		}
		if err := s.timeAt(ctx, v); err != nil {
			return err
		}
	}
	if slices.Contains(s.Modes, clustered) && slices.ContainsFunc(s.workloads, func(w workload) bool { return w.runsIn(clustered) }) {
		if err := s.timeOnClusters(ctx); err != nil {
			return err
		}
	}
	return s.results.failures()
}

func (s *suite) timeOnClusters(ctx context.Context) error {
	dir := s.temp("cluster")
	if err := s.timeAt(ctx, venue{
		mode:    clustered,
		engines: []engine{gamelan},
		cluster: []string{s.gamelan(), "cluster", "up", "--dir", dir, "--workers", cores, "--slots", "1"},
		flags:   []string{"--cluster", filepath.Join(dir, "cluster.json"), "--platform", "cluster"},
	}); err != nil || s.NoPeers {
		return err
	}
	port, err := freePort()
	if err != nil {
		return err
	}
	return s.timeAt(ctx, venue{
		mode:    clustered,
		engines: []engine{sparkRDD, sparkDataFrame},
		cluster: []string{"env", "PORT=" + port, s.script("cluster.sh")},
		master:  "spark://127.0.0.1:" + port,
	})
}

func freePort() (string, error) {
	l, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		return "", err
	}
	return strconv.Itoa(l.Addr().(*net.TCPAddr).Port), l.Close()
}

func (s *suite) timeAt(ctx context.Context, v venue) error {
	var daemons []int
	if v.cluster != nil {
		cluster, err := s.start(v.cluster...)
		if err != nil {
			return err
		}
		defer cluster.stop()
		if err := cluster.awaitReady(ctx); err != nil {
			return err
		}
		daemons = []int{cluster.pid()}
	}
	for _, w := range s.workloads {
		if !w.runsIn(v.mode) {
			continue
		}
		if err := s.timeWorkload(ctx, v, w, daemons); err != nil {
			return err
		}
	}
	return nil
}

// timeWorkload lets the engines take turns, so that a change in the machine's speed falls on all alike. It fails only
// when interrupted.
func (s *suite) timeWorkload(ctx context.Context, v venue, w workload, daemons []int) error {
	runs := s.Runs
	if w.small {
		runs *= smallRunsFactor
	}
	for run := 1; run <= runs; run++ {
		for _, e := range v.engines {
			key := entry{w.name, v.mode, e}
			if !e.has(w) || s.results[key].failed {
				continue
			}
			m, err := s.timeOnce(ctx, v, w, e, daemons)
			switch {
			case ctx.Err() != nil:
				return context.Cause(ctx)
			case err != nil:
				log.Printf("%v: %v", key, err)
				s.results[key] = result{failed: true}
			default:
				log.Printf("%v, run %d of %d: %s s, %.0f MiB", key, run, runs, formatSeconds(m.seconds), m.mebibytes)
				s.results[key] = result{runs: append(s.results[key].runs, m)}
			}
		}
	}
	return nil
}

func (s *suite) timeOnce(ctx context.Context, v venue, w workload, e engine, daemons []int) (m measurement, err error) {
	out := s.temp("out")
	defer func() { err = errors.Join(err, os.RemoveAll(out)) }()
	args, err := s.command(ctx, v, w, e, out)
	if err != nil {
		return m, err
	}
	m, p, err := s.measure(ctx, args, daemons)
	if err != nil {
		return m, err
	}
	if e == sparkRDD && w.example == "kmeans" {
		return m, answers.Check(w.example, p.stdout, s.reference(w))
	}
	return m, answers.Check(w.example, out, s.reference(w))
}

func (s *suite) command(ctx context.Context, v venue, w workload, e engine, out string) ([]string, error) {
	switch e {
	case sparkRDD:
		return []string{s.script("spark.sh"), w.example, v.master, s.input(w), out}, nil
	case sparkDataFrame:
		return []string{s.script("spark.sh"), "df-" + w.example, v.master, s.input(w), out}, nil
	case duckDB:
		sql, err := s.output(ctx, s.script("duckdb-sql.sh"), w.example, s.input(w), out)
		return []string{s.duckdb(), "-bail", "-c", sql}, err
	case encodingCSV:
		return []string{"env", "GOMAXPROCS=" + cores, s.temp("direct"), w.example, s.input(w), out}, nil
	default:
		return append([]string{s.example(w), "--in", s.input(w), "--out", out}, v.flags...), nil
	}
}

// An entry names what a result is of.
type entry struct {
	workload string
	mode     mode
	engine   engine
}

func (e entry) String() string { return fmt.Sprintf("%s, %s, %s", e.workload, e.mode, e.engine) }
