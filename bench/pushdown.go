package main

import (
	"context"
	"encoding/json"
	"fmt"
	"log"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/gamelan-dataflow/gamelan/bench/figures"
	"github.com/gamelan-dataflow/gamelan/bench/launch"
)

const (
	pushdownJob  = "pushdown"
	pushdownRows = 5e6

	salesTable = `create table sales as
		select i as id, (i::bigint * 7919 %% 1000)::int as shop, 'region ' || i %% 7 as region,
			date '2020-01-01' + (i::bigint * 31 %% 1461)::int as day, (i::bigint * 37 %% 100000 / 100.0)::numeric(12,2) as amount
		from generate_series(1, %d) i`
	salesQuery = `select region, count(*) as sales, sum(amount) as amount from %ssales
		where day >= date '2023-01-01' and shop < 50 group by region order by region`
)

// reportPushdown prints the time of a selective aggregate in PostgreSQL, through psql and through Gamelan.
func (s *suite) reportPushdown(ctx context.Context) error {
	if !s.chose(pushdownJob) {
		return nil
	}
	// Debian's psql on PATH is a script that looks for the real one, and is slower to start.
	bin := s.PostgresBin(ctx)
	if bin == "" {
		return s.skip(pushdownJob, "it needs PostgreSQL's server and pg_config")
	}
	server, address, err := s.Postgres(ctx, s.script("postgres.sh"))
	if err != nil {
		return err
	}
	defer server.Stop()

	url := launch.PostgresURL(address)
	psql := func(query string) []string {
		return []string{filepath.Join(bin, "psql"), "-X", "--csv", "-c", query, url}
	}
	ours := func(query string) []string {
		return []string{s.gamelan(), "sql", "--slots", cores, "--db", "pg=" + url, "--format", "csv", query}
	}
	rows := max(int(pushdownRows*s.Scale), minInputSize)
	log.Printf("%s: loading %d rows", pushdownJob, rows)
	want := ""
	for _, statement := range []string{fmt.Sprintf(salesTable, rows), "vacuum analyze sales", "checkpoint", fmt.Sprintf(salesQuery, "")} {
		if want, err = s.Output(ctx, psql(statement)...); err != nil {
			return err
		}
	}

	const trivial, one = "select 1 as n", "n\n1"
	query := ours(fmt.Sprintf(salesQuery, "pg."))
	commands, answers := [][]string{psql(fmt.Sprintf(salesQuery, "")), query, psql(trivial), ours(trivial)}, []string{want, want, one, one}
	times := make([]result, len(commands))
	for range s.Runs * smallRunsFactor {
		for i, command := range commands {
			m, got, err := s.measureOutput(ctx, command)
			if err != nil {
				return err
			} else if strings.TrimSpace(got) != answers[i] {
				return fmt.Errorf("%v printed\n%s\nand not\n%s", command, got, answers[i])
			}
			times[i].runs = append(times[i].runs, run{Measurement: m})
		}
	}
	fromSQL, err := s.rowsFromSQL(ctx, query)
	if err != nil {
		return err
	}
	seconds := func(i int) string { return figures.Seconds(times[i].seconds()) + " s" }
	fmt.Printf("\n%s\nThe result has %d rows, and `rows_from_sql` is %d. Less its start-up, Gamelan takes %.2f× as long as `psql`.\n", figures.Markdown([][]string{
		{fmt.Sprintf("a selective aggregate over %d rows of PostgreSQL", rows), "whole process", "start-up"},
		{"`psql`", seconds(0), seconds(2)},
		{"`gamelan sql`", seconds(1), seconds(3)},
	}, 1), strings.Count(want, "\n"), fromSQL, (times[1].seconds()-times[3].seconds())/times[0].seconds())
	return nil
}

// measureOutput also returns what a command printed.
func (s *suite) measureOutput(ctx context.Context, args []string) (launch.Measurement, string, error) {
	m, p, err := s.Measure(ctx, args, nil, "")
	if err != nil {
		return m, "", err
	}
	printed, err := os.ReadFile(p.Stdout)
	return m, string(printed), err
}

// rowsFromSQL runs a command of gamelan sql for its report.
func (s *suite) rowsFromSQL(ctx context.Context, command []string) (int64, error) {
	path := s.Temp("report.json")
	if _, err := s.Output(ctx, slices.Insert(slices.Clone(command), 2, "--report", path)...); err != nil {
		return 0, err
	}
	text, err := os.ReadFile(path)
	if err != nil {
		return 0, err
	}
	var report struct {
		RowsFromSQL int64 `json:"rows_from_sql"`
	}
	err = json.Unmarshal(text, &report)
	return report.RowsFromSQL, err
}
