package main

import (
	"context"
	"errors"
	"fmt"
	"log"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"

	"github.com/gamelan-dataflow/gamelan/bench/launch"
	"github.com/gamelan-dataflow/gamelan/internal/tpch"
)

const (
	tpchJob    = "tpch"
	tpchCopies = 100
)

var tpchEngines = []engine{gamelan, gamelanTight, duckDB, sparkCold}

func (s *suite) lacksTPCH(e engine) bool { return s.wants(entry{tpchJob, local, e}, s.Runs) }

// queryJob names the results of one query. Those of tpchJob are of all together.
func queryJob(query string) string { return tpchJob + "/" + query }

// tpchRun is the state of the job tpch.
type tpchRun struct {
	*suite
	dir     string // of the Parquet files
	strides keyStrides
	want    map[string]string // DuckDB's answers
}

// timeTPCH times the 22 queries in each engine.
func (s *suite) timeTPCH(ctx context.Context) (err error) {
	switch {
	case !slices.ContainsFunc(tpchEngines, s.lacksTPCH):
		return nil
	case !launch.Exists(s.TPCH):
		return s.skip(tpchJob, "there is no folder "+s.TPCH+"; name one with --tpch")
	case !launch.Exists(s.duckdb()):
		return s.skip(tpchJob, "it needs "+s.duckdb()+" for its data and answers")
	}
	copies := max(int(tpchCopies*s.Scale), 1)
	r := &tpchRun{suite: s, dir: filepath.Join(s.Data, fmt.Sprintf("tpch-%dx", copies)), want: map[string]string{}}
	if r.strides, err = stridesOf(s.TPCH); err != nil {
		return err
	}
	if err := r.prepare(ctx, copies); err != nil {
		return err
	}
	for range s.Runs {
		for _, e := range tpchEngines {
			switch {
			case ctx.Err() != nil || !s.lacksTPCH(e):
			case e == sparkCold:
				r.timeSpark(ctx)
			default:
				r.timeProcesses(ctx, e)
			}
		}
	}
	return context.Cause(ctx)
}

// prepare makes the data if it is missing, and the reference answers.
func (r *tpchRun) prepare(ctx context.Context, copies int) (err error) {
	if !launch.Exists(r.dir) {
		log.Printf("generating %s", r.dir)
		partial, script := r.dir+".partial", r.Temp("copy.sql")
		defer os.RemoveAll(partial)
		if err := errors.Join(os.MkdirAll(partial, 0o755), os.WriteFile(script, []byte(copySQL(r.TPCH, partial, r.strides, copies)), 0o644)); err != nil {
			return err
		}
		if _, err := r.Output(ctx, r.duckdb(), "-bail", "-f", script); err != nil {
			return err
		}
		if err := os.Rename(partial, r.dir); err != nil {
			return err
		}
		syscall.Sync()
	}
	log.Printf("%s: computing the reference answers", tpchJob)
	if err := os.Mkdir(r.Temp("tpch.queries"), 0o755); err != nil {
		return err
	}
	for _, q := range tpch.Queries() {
		if err := os.WriteFile(r.queryFile(q), []byte(q.SQL), 0o644); err != nil {
			return err
		}
		if _, r.want[q.Name], err = r.measureOutput(ctx, r.command(duckDB, q)); err != nil {
			return err
		}
	}
	return nil
}

func (r *tpchRun) queryFile(q tpch.Query) string {
	return filepath.Join(r.Temp("tpch.queries"), q.Name+".sql")
}

func (r *tpchRun) command(e engine, q tpch.Query) []string {
	if e == duckDB {
		sql := "SET autoinstall_known_extensions = false; SET threads = " + cores + ";\n"
		for _, t := range tpch.Tables {
			if strings.Contains(q.SQL, t.Name) { // a view reads its file's footer
				sql += fmt.Sprintf("CREATE VIEW %s AS FROM %s;\n", t.Name, sqlText(parquetPath(r.dir, t)))
			}
		}
		return []string{r.duckdb(), "-bail", "-csv", "-nullvalue", "", "-c", sql + q.SQL}
	}
	args := []string{r.gamelan(), "sql", "--platform", "local", "--slots", cores, "--format", "csv", "--file", r.queryFile(q)}
	for _, t := range tpch.Tables {
		args = append(args, "--table", t.Name+"="+parquetPath(r.dir, t))
	}
	if e == gamelanTight {
		args = append(args, "--memory", "512MiB")
	}
	return args
}

var errSomeQuery = errors.New("a query failed")

// timeProcesses runs each query in a process of its own.
func (r *tpchRun) timeProcesses(ctx context.Context, e engine) {
	var total launch.Measurement
	var failure error
	for _, q := range tpch.Queries() {
		if ctx.Err() != nil {
			return
		}
		m, got, err := r.measureOutput(ctx, r.command(e, q))
		if err == nil {
			err = r.strides.compare(q.Name, got, r.want[q.Name])
		}
		if r.record(ctx, entry{queryJob(q.Name), local, e}, m, err); err != nil {
			failure = errSomeQuery
		}
		total = launch.Measurement{Seconds: total.Seconds + m.Seconds, Mebibytes: max(total.Mebibytes, m.Mebibytes)}
	}
	r.record(ctx, entry{tpchJob, local, e}, total, failure)
}

// timeSpark runs all the queries twice in one process.
func (r *tpchRun) timeSpark(ctx context.Context) {
	out := r.Temp("tpch")
	defer os.RemoveAll(out)
	whole, printed, failure := r.measureOutput(ctx, twice([]string{r.script("spark.sh"), tpchJob, "local[" + cores + "]", r.dir, out}))
	e, warm := sparkCold, 0.0
	for line := range strings.Lines(printed) {
		var query string
		var m launch.Measurement
		if strings.HasPrefix(line, passEnd) {
			e = sparkWarm
		} else if _, err := fmt.Sscanf(line, "query_seconds %s %f", &query, &m.Seconds); err == nil {
			got, err := os.ReadFile(filepath.Join(out, query+".csv"))
			if err == nil {
				err = r.strides.compare(query, string(got), r.want[query])
			}
			if r.record(ctx, entry{queryJob(query), local, e}, m, err); err != nil {
				failure = errSomeQuery
			}
			if e == sparkWarm {
				warm += m.Seconds
			}
		}
	}
	r.record(ctx, entry{tpchJob, local, sparkCold}, launch.Measurement{Seconds: whole.Seconds - warm, Mebibytes: whole.Mebibytes}, failure)
	r.record(ctx, entry{tpchJob, local, sparkWarm}, launch.Measurement{Seconds: warm, Mebibytes: whole.Mebibytes}, failure)
}

func (r results) tpchTable() string {
	var jobs [][2]string
	for _, q := range tpch.Queries() {
		jobs = append(jobs, [2]string{queryJob(q.Name), q.Name})
	}
	engines := []engine{gamelan, gamelanTight, sparkCold, sparkWarm, duckDB}
	last := []string{"÷ Gamelan"}
	for _, e := range engines {
		last = append(last, ratios(r[entry{tpchJob, local, gamelan}], r[entry{tpchJob, local, e}]))
	}
	return sparse(append(r.grid("TPC-H", append(jobs, [2]string{tpchJob, "all 22"}), engines...), last), 1)
}
