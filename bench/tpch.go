package main

import (
	"context"
	"errors"
	"fmt"
	"log"
	"os"
	"path/filepath"
	"strings"
	"syscall"

	"github.com/gamelan-dataflow/gamelan/internal/tpch"
)

const (
	tpchJob    = "tpch"
	tpchCopies = 100
	allQueries = "all 22"

	gamelanTight engine = "Gamelan, `--memory 512MiB`"
	sparkCold    engine = "Spark SQL, cold"
	sparkWarm    engine = "Spark SQL, warm"
)

// tpchRun is the state of the job tpch.
type tpchRun struct {
	*suite
	dir     string // of the Parquet files
	strides keyStrides
	want    map[string]string // DuckDB's answers
	times   results
}

// reportTPCH prints the times of the 22 queries in each engine.
func (s *suite) reportTPCH(ctx context.Context) (err error) {
	switch {
	case !s.chose(tpchJob):
		return nil
	case !exists(s.TPCH):
		return s.skip(tpchJob, "there is no folder "+s.TPCH+"; name one with --tpch")
	case !exists(s.duckdb()):
		return s.skip(tpchJob, "it needs "+s.duckdb()+" for its data and answers")
	}
	copies := max(int(tpchCopies*s.Scale), 1)
	r := &tpchRun{suite: s, dir: filepath.Join(s.Data, fmt.Sprintf("tpch-%dx", copies)), want: map[string]string{}, times: results{}}
	if r.strides, err = stridesOf(s.TPCH); err != nil {
		return err
	}
	if err := r.prepare(ctx, copies); err != nil {
		return err
	}
	engines := []engine{gamelan, gamelanTight}
	if !s.NoPeers {
		engines = append(engines, duckDB, sparkCold)
	}
	for run := 1; run <= s.Runs && ctx.Err() == nil; run++ {
		for _, e := range engines {
			if e == sparkCold {
				r.timeSpark(ctx)
			} else {
				r.timeProcesses(ctx, e)
			}
			log.Printf("%s, %s, after run %d of %d: %s", tpchJob, e, run, s.Runs, r.of(allQueries, e).cell())
		}
	}
	fmt.Printf("\n%s", r.table(copies))
	return errors.Join(context.Cause(ctx), r.times.failures())
}

// prepare makes the data if it is missing, and the reference answers.
func (r *tpchRun) prepare(ctx context.Context, copies int) (err error) {
	if !exists(r.dir) {
		log.Printf("generating %s", r.dir)
		partial, script := r.dir+".partial", r.temp("copy.sql")
		defer os.RemoveAll(partial)
		if err := errors.Join(os.MkdirAll(partial, 0o755), os.WriteFile(script, []byte(copySQL(r.TPCH, partial, r.strides, copies)), 0o644)); err != nil {
			return err
		}
		if _, err := r.output(ctx, r.duckdb(), "-bail", "-f", script); err != nil {
			return err
		}
		if err := os.Rename(partial, r.dir); err != nil {
			return err
		}
		syscall.Sync()
	}
	log.Printf("%s: computing the reference answers", tpchJob)
	if err := os.Mkdir(r.temp("tpch.queries"), 0o755); err != nil {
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
	return filepath.Join(r.temp("tpch.queries"), q.Name+".sql")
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

func (r *tpchRun) of(query string, e engine) result { return r.times[entry{query, local, e}] }

// record adds a run, unless the job has been interrupted.
func (r *tpchRun) record(ctx context.Context, query string, e engine, m measurement, err error) {
	switch key := (entry{query, local, e}); {
	case ctx.Err() != nil || r.times[key].failed:
	case err != nil:
		log.Printf("%v: %v", key, err)
		r.times[key] = result{failed: true}
	default:
		r.times[key] = result{runs: append(r.times[key].runs, m)}
	}
}

var errSomeQuery = errors.New("a query failed")

// timeProcesses runs each query in a process of its own.
func (r *tpchRun) timeProcesses(ctx context.Context, e engine) {
	var total measurement
	var failure error
	for _, q := range tpch.Queries() {
		if ctx.Err() != nil {
			return
		}
		m, got, err := r.measureOutput(ctx, r.command(e, q))
		if err == nil {
			err = r.strides.compare(q.Name, got, r.want[q.Name])
		}
		if r.record(ctx, q.Name, e, m, err); err != nil {
			failure = errSomeQuery
		}
		total = measurement{total.seconds + m.seconds, max(total.mebibytes, m.mebibytes)}
	}
	r.record(ctx, allQueries, e, total, failure)
}

// timeSpark runs all the queries twice in one process.
func (r *tpchRun) timeSpark(ctx context.Context) {
	out := r.temp("tpch")
	defer os.RemoveAll(out)
	whole, printed, failure := r.measureOutput(ctx, []string{"env", "REPEAT=2", r.script("spark.sh"), tpchJob, "local[" + cores + "]", r.dir, out})
	e, warm := sparkCold, 0.0
	for line := range strings.Lines(printed) {
		var query string
		var m measurement
		if strings.HasPrefix(line, "job_seconds") {
			e = sparkWarm
		} else if _, err := fmt.Sscanf(line, "query_seconds %s %f", &query, &m.seconds); err == nil {
			got, err := os.ReadFile(filepath.Join(out, query+".csv"))
			if err == nil {
				err = r.strides.compare(query, string(got), r.want[query])
			}
			if r.record(ctx, query, e, m, err); err != nil {
				failure = errSomeQuery
			}
			if e == sparkWarm {
				warm += m.seconds
			}
		}
	}
	r.record(ctx, allQueries, sparkCold, measurement{whole.seconds - warm, whole.mebibytes}, failure)
	r.record(ctx, allQueries, sparkWarm, measurement{warm, whole.mebibytes}, failure)
}

func (r *tpchRun) table(copies int) string {
	engines := []engine{gamelan, gamelanTight}
	if !r.NoPeers {
		engines = append(engines, sparkCold, sparkWarm, duckDB)
	}
	row := func(label string, cell func(engine) string) []string {
		cells := []string{label}
		for _, e := range engines {
			cells = append(cells, cell(e))
		}
		return cells
	}
	rows := [][]string{row(fmt.Sprintf("TPC-H, %d copies", copies), func(e engine) string { return string(e) })}
	for _, q := range append(tpch.Queries(), tpch.Query{Name: allQueries}) {
		// A query in Spark's process has no memory of its own.
		rows = append(rows, row(q.Name, func(e engine) string { return strings.TrimSuffix(r.of(q.Name, e).cell(), ", 0 MiB") }))
	}
	ours := r.of(allQueries, gamelan)
	return markdown(append(rows, row("÷ Gamelan", func(e engine) string { return ratios(ours, r.of(allQueries, e)) })), 1)
}
