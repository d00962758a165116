// Package cli owns the commands of the gamelan tool: their flags, their output
// and their exit statuses.
//
// The flags and JSON output are offered to users. The package is an engine
// part, and may change in any release.
package cli

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"math"
	"os"
	"os/signal"
	"path/filepath"
	"slices"
	"syscall"

	"github.com/alecthomas/kong"
	"github.com/dustin/go-humanize"
	"golang.org/x/tools/go/analysis/unitchecker"

	"github.com/gamelan-dataflow/gamelan/internal/vet"
)

const (
	exitFailed = 1
	exitUsage  = 2
)

type commands struct {
	New newCommand `cmd:"" help:"Start a project, with a job, its test and sample input."`
	Vet vetCommand `cmd:"" help:"Find breaches of the replay rule in a job's source."`

	Cluster struct {
		Up    upCommand    `cmd:"" help:"Run a cluster on this machine until interrupted."`
		Init  initCommand  `cmd:"" help:"Make the credentials of a cluster that runs on several hosts."`
		Renew renewCommand `cmd:"" help:"Give a cluster's credentials files new certificates."`

		AddMaster    addMasterCommand    `cmd:"" help:"Take a running master into the cluster."`
		RemoveMaster removeMasterCommand `cmd:"" help:"Take a master, running or not, out of the cluster."`
		Drain        drainCommand        `cmd:"" help:"Give a worker no new tasks, and wait until it can be stopped at no cost."`
	} `cmd:"" help:"Manage a cluster."`
	Status statusCommand `cmd:"" help:"List a cluster's masters and workers."`
	Submit submitCommand `cmd:"" help:"Build a job if need be, and run it on a cluster."`
	Jobs   jobsCommand   `cmd:"" help:"List a cluster's open and recent jobs."`
	Wait   waitCommand   `cmd:"" help:"Wait for a job, print its result, and exit as it did."`
	Logs   logsCommand   `cmd:"" help:"Print a detached job's log."`
	Cancel cancelCommand `cmd:"" help:"End a job."`
	UI     uiCommand     `cmd:"" name:"ui" help:"Print the address of a cluster's web page, or show a saved report."`
	SQL    struct{}      `cmd:"" help:"Run a query over files and databases."`
	Master masterCommand `cmd:"" help:"Run one master."`
	Worker workerCommand `cmd:"" help:"Run one worker."`

	History    historyCommand    `cmd:"" help:"Show or clear what the planner has measured."`
	Completion completionCommand `cmd:"" help:"Print what a shell needs to complete these commands."`
}

// Gamelan runs the gamelan tool, and exits. The command sql is given, so that
// the daemons link no query engine: it takes its arguments and returns a status.
func Gamelan(sql func(args []string) int) {
	const name, description = "gamelan", "Starts, checks and submits jobs, runs clusters, and answers SQL queries."
	if len(os.Args) > 1 && os.Args[1] == "help" {
		os.Args = slices.Concat(os.Args[:1], os.Args[2:], []string{"--help"})
	}
	switch args, line := os.Args[1:], os.Getenv("COMP_LINE"); {
	case line != "" && (len(args) == 0 || filepath.Base(args[0]) == name):
		if suggest(newParser(name, description, new(commands)), line) != nil {
			os.Exit(exitFailed)
		}
		os.Exit(0)
	case calledByGoVet(args):
		unitchecker.Main(vet.Analyzer)
	case len(args) > 0 && args[0] == "sql":
		os.Exit(sql(args[1:]))
	}
	run(name, description, new(commands))
}

// Master runs one master, and exits.
func Master() { run("gamelan-master", "Runs one master of a Gamelan cluster.", new(masterCommand)) }

// Worker runs one worker, and exits.
func Worker() { run("gamelan-worker", "Runs one worker of a Gamelan cluster.", new(workerCommand)) }

func run[Grammar any](name, description string, grammar *Grammar) {
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	parser := newParser(name, description, grammar,
		kong.BindTo(ctx, (*context.Context)(nil)), kong.Bind(slog.New(slog.NewTextHandler(os.Stderr, nil))))
	command, err := parser.Parse(os.Args[1:])
	if err != nil {
		fmt.Fprintf(os.Stderr, "%s: %v\n%s\n", name, err, advice(name, err))
		os.Exit(exitUsage)
	}
	err = command.Run()
	stop()
	if err != nil {
		fmt.Fprintf(os.Stderr, "%s: %v\n", name, err)
		if failure, ok := errors.AsType[jobFailure](err); ok {
			os.Exit(*failure.job.ExitCode)
		}
		os.Exit(exitFailed)
	}
	os.Exit(0)
}

// clusterFlag belongs to every command that reaches a cluster.
type clusterFlag struct {
	Cluster string `required:"" env:"GAMELAN_CLUSTER" placeholder:"FILE" help:"The cluster's cluster.json."`
}

// capacityFlags say what a worker offers.
type capacityFlags struct {
	Slots  uint16 `placeholder:"N" help:"Tasks that a worker runs at once; default all cores."`
	Memory size   `placeholder:"SIZE" help:"A worker's memory budget, such as 4GiB."`
}

// size is a number of bytes.
type size int64

func (s *size) UnmarshalText(text []byte) error {
	n, err := humanize.ParseBytes(string(text))
	if err != nil || n > math.MaxInt64 {
		return fmt.Errorf("%q is not a size such as 256MiB", text)
	}
	*s = size(n)
	return nil
}
