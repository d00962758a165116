package main

import (
	"bufio"
	"context"
	"database/sql"
	"errors"
	"fmt"
	"io"
	"log"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/jackc/pgx/v5"
	"github.com/zeebo/xxh3"
	_ "modernc.org/sqlite" // for database/sql

	"github.com/gamelan-dataflow/gamelan/bench/launch"
	"github.com/gamelan-dataflow/gamelan/bench/plan/cases"
)

// A missingError says what must be installed for a case.
type missingError string

func (e missingError) Error() string { return string(e) }

// A site is the inputs and servers of the cases. Each is made when a case first needs it.
type site struct {
	options
	launch.Launcher
	program  string // this one
	scripts  string // the folder bench/peers
	link     *link
	clusters map[cases.Cluster]*cluster
	closers  []func()

	postgres    *pgx.Conn
	postgresURL map[cases.Database]string
	loaded      map[string]bool // PostgreSQL's tables

	spark *sparkServer
}

func newSite(o options, l launch.Launcher) (s *site, err error) {
	s = &site{options: o, Launcher: l, link: &link{rate: linkRate, delay: linkDelay}, clusters: map[cases.Cluster]*cluster{}, loaded: map[string]bool{}}
	if s.Data = filepath.Join(s.Data, "plan"); s.Scale != 1 {
		s.Data = s.Temp("data")
	}
	if s.Reports == "" {
		s.Reports = s.Temp("reports")
	}
	if s.program, err = os.Executable(); err != nil {
		return nil, err
	}
	if s.scripts, err = filepath.Abs("bench/peers"); err != nil {
		return nil, err
	}
	if !launch.Exists(s.scripts) || !launch.Exists(s.gamelan()) {
		return nil, fmt.Errorf("%s or %s is missing; run `make bench-plan` in the repository's root", s.scripts, s.gamelan())
	}
	return s, errors.Join(os.MkdirAll(s.Data, 0o755), os.MkdirAll(s.Reports, 0o755), os.MkdirAll(filepath.Dir(s.JSON), 0o755))
}

func (s *site) gamelan() string { return filepath.Join(s.Bin, "gamelan") }

func (s *site) atClose(fn func()) { s.closers = append(s.closers, fn) }

func (s *site) close() {
	s.stopSpark()
	for _, fn := range slices.Backward(s.closers) {
		fn()
	}
}

// prepare does all that must not be timed.
func (s *site) prepare(ctx context.Context, k cases.Case) (t *trial, err error) {
	if k.Database != cases.Spark {
		s.stopSpark()
	}
	t = &trial{site: s, Case: k, args: cases.Args{Case: k.Name, Data: s.Data, Scale: s.Scale}}
	for _, f := range k.Files {
		if err := keep(f.Path(t.args), func(path string) error { return generate(path, f, t.args) }); err != nil {
			return nil, err
		}
	}
	switch k.Database {
	case cases.Postgres, cases.FarPostgres:
		t.args.URL, err = s.loadPostgres(ctx, k, t.args)
	case cases.Spark:
		t.args.URL, err = s.loadSpark(ctx, k, t.args)
	case cases.SQLite:
		t.args.URL, err = s.loadSQLite(ctx, k, t.args)
	}
	if err != nil {
		return nil, err
	}
	t.want = k.Want(t.args)
	t.cluster, err = s.startCluster(ctx, k.Cluster)
	return t, err
}

// keep makes a missing input, under another name first so that an interrupted run leaves no short file. Then it
// reads it, so that no run is the one to bring it into the page cache.
func keep(path string, write func(path string) error) error {
	if !launch.Exists(path) {
		log.Printf("generating %s", path)
		partial := path + ".partial"
		defer os.Remove(partial)
		if err := errors.Join(os.RemoveAll(partial), write(partial)); err != nil {
			return err
		}
		if err := os.Rename(partial, path); err != nil {
			return err
		}
	}
	f, err := os.Open(path)
	if err != nil {
		return err
	}
	defer f.Close()
	_, err = io.Copy(io.Discard, f)
	return errors.Join(err, f.Sync())
}

func generate(path string, file cases.File, a cases.Args) error {
	f, err := os.Create(path)
	if err != nil {
		return err
	}
	w := bufio.NewWriterSize(f, 1<<20)
	file.Generate(w, a)
	return errors.Join(w.Flush(), f.Close())
}

// loadSQLite returns the URL of a file that is named for the statements that make it.
func (s *site) loadSQLite(ctx context.Context, k cases.Case, a cases.Args) (string, error) {
	var statements []string
	for _, t := range k.Tables {
		statements = append(statements, t.Statements(k.Database, a)...)
	}
	script := strings.Join(statements, ";\n")
	path := filepath.Join(s.Data, fmt.Sprintf("%016x.db", xxh3.HashString(script)))
	return "sqlite:" + path, keep(path, func(path string) error {
		db, err := sql.Open("sqlite", path)
		if err != nil {
			return err
		}
		_, err = db.ExecContext(ctx, script)
		return errors.Join(err, db.Close())
	})
}

func (s *site) loadPostgres(ctx context.Context, k cases.Case, a cases.Args) (string, error) {
	if s.postgres == nil {
		if err := s.startPostgres(ctx); err != nil {
			return "", err
		}
	}
	for _, t := range k.Tables {
		if s.loaded[t.Name()] {
			continue
		}
		log.Printf("loading %s into PostgreSQL", t.Name())
		// A session holds back its counts of changed rows for up to ten seconds, where users' tables are older.
		for _, statement := range append(t.Statements(k.Database, a), "checkpoint", "select pg_stat_force_next_flush()") {
			if _, err := s.postgres.Exec(ctx, statement); err != nil {
				return "", fmt.Errorf("%s: %w", statement, err)
			}
		}
		s.loaded[t.Name()] = true
	}
	return s.postgresURL[k.Database], nil
}

func (s *site) startPostgres(ctx context.Context) error {
	if s.PostgresBin(ctx) == "" {
		return missingError("it needs PostgreSQL's server and pg_config")
	}
	server, address, err := s.Postgres(ctx, filepath.Join(s.scripts, "postgres.sh"))
	if err != nil {
		return err
	}
	s.atClose(server.Stop)
	far, stop, err := s.link.forward(anyPort, address)
	if err != nil {
		return err
	}
	s.atClose(stop)
	s.postgresURL = map[cases.Database]string{cases.Postgres: launch.PostgresURL(address), cases.FarPostgres: launch.PostgresURL(far)}
	if s.postgres, err = pgx.Connect(ctx, launch.PostgresURL(address)); err != nil {
		return err
	}
	s.atClose(func() { _ = s.postgres.Close(context.WithoutCancel(ctx)) }) // the server is about to go
	return nil
}
