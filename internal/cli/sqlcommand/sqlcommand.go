// Package sqlcommand is `gamelan sql`: a job whose arguments are a query and the
// names of its files and databases.
//
// The flags and the output are offered to users. The package is an engine part,
// and may change in any release.
package sqlcommand

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/signal"
	"syscall"

	"github.com/gamelan-dataflow/gamelan/internal/bridge"
	"github.com/gamelan-dataflow/gamelan/internal/tablefile"
	"github.com/gamelan-dataflow/gamelan/internal/ui"
	"github.com/gamelan-dataflow/gamelan/rdd"
	"github.com/gamelan-dataflow/gamelan/table"
	_ "github.com/gamelan-dataflow/gamelan/table/mysql"    // mysql://
	_ "github.com/gamelan-dataflow/gamelan/table/postgres" // postgres://
	_ "github.com/gamelan-dataflow/gamelan/table/spark"    // sc://
	_ "github.com/gamelan-dataflow/gamelan/table/sqlite"   // sqlite:
)

const (
	program    = "gamelan sql"
	exitFailed = 1
	exitUsage  = 2
)

// request is the job's arguments, which a cluster stores. It holds no URL.
type request struct {
	Query     string
	Params    []string
	Files     []file
	Databases []string

	Format      table.Format
	Out         string
	Compression string // its extension
}

// file is a table that is read from files.
type file struct {
	Name, Path string
	Options    []option
}

type option struct{ Name, Value string }

// urls holds each database's URL in the driver, which alone needs them.
var urls map[string]string

var job = rdd.Define("sql", func(c *rdd.Context, r request) (none rdd.None, _ error) {
	tables := table.Tables{}
	for _, f := range r.Files {
		t, err := f.open(c)
		if err != nil {
			return none, err
		}
		tables[f.Name] = t
	}
	for _, name := range r.Databases {
		tables[name] = table.Open(c, urls[name])
	}
	params := make([]any, len(r.Params))
	for i, param := range r.Params {
		params[i] = param
	}
	result := table.SQL(c, r.Query, tables, params...)
	switch {
	case r.Out != "":
		return none, result.Write(r.Out, r.Format, compressions[r.Compression]...)
	case r.Format == table.CSV:
		return none, result.Print(os.Stdout, table.PsqlCSV)
	}
	return none, result.Print(os.Stdout, r.Format)
})

var compressions = map[string][]rdd.WriteOption{".gz": {rdd.Gzip()}, ".zst": {rdd.Zstd()}}

func (f file) readOptions() (opts []rdd.ReadOption, _ error) {
	for _, o := range f.Options {
		opt, err := tablefile.ParseOption(o.Name, o.Value)
		if err != nil {
			return nil, fmt.Errorf("the option %s of the table %s: %w", o.Name, f.Name, err)
		}
		opts = append(opts, opt)
	}
	return opts, nil
}

// Run runs the command with the arguments that follow its name, and returns its
// exit status.
func Run(args []string) int {
	say := func(text string) { fmt.Fprintf(os.Stderr, "%s: %s\n", program, respell(text, args)) }
	complain := func(status int, err error) int {
		say(message(err))
		return status
	}
	var f flags
	opts, err := bridge.FromCommandLine(program, &f, queryLast(args), say)
	if err != nil {
		return complain(exitUsage, err)
	}
	r, err := f.request()
	if err == nil {
		urls, err = f.urls(&r)
	}
	if err != nil {
		return complain(exitUsage, err)
	}
	if f.File != "" {
		if r.Query, err = readQuery(f.File); err != nil {
			return complain(exitFailed, err)
		}
	}

	// A reader that has seen enough, such as head, must not keep the run from cleaning up.
	signal.Ignore(syscall.SIGPIPE)
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	// A second signal is not caught, and ends the process at once.
	context.AfterFunc(ctx, stop)
	defer ui.Linger(ctx)
	run, err := job.Start(ctx, r, opts...)
	if _, inProgram := errors.AsType[*rdd.Error](err); err != nil && !inProgram {
		return complain(exitUsage, err)
	} else if err == nil {
		_, err = run.Wait()
	}
	switch {
	case err == nil || readerLeft(err):
		return 0
	case ctx.Err() != nil:
		err = errors.New("interrupted")
	}
	return complain(exitFailed, err)
}

// readerLeft tells a closed standard output from a database's broken connection.
func readerLeft(err error) bool {
	failed, ok := errors.AsType[*os.PathError](err)
	return ok && failed.Path == os.Stdout.Name() && errors.Is(failed, syscall.EPIPE)
}
