package rdd

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"os/signal"
	"syscall"

	"github.com/gamelan-dataflow/gamelan/internal/collector"
	"github.com/gamelan-dataflow/gamelan/internal/ui"
)

// Exit statuses of a job's process.
const (
	exitFailed = 1
	exitUsage  = 2
)

// Main is the whole of a job's main function. It makes flags of A's fields (in
// the manner of github.com/alecthomas/kong) beside the engine's own, runs the
// job, and prints its result as JSON unless that is [None]. It exits with
// status 1 if the job fails and 2 if the flags are wrong. Ctrl-C stops the job.
func Main[A, R any](job *Job[A, R]) {
	Init()
	complain := func(message string) { fmt.Fprintf(os.Stderr, "%s: %s\n", job.name, message) }
	ctx := context.Background()
	exit := func(status int, err error) {
		complain(err.Error())
		ui.Linger(ctx)
		os.Exit(status)
	}

	var args A
	opts, err := fromCommandLine(job.name, &args, os.Args[1:], complain)
	if err != nil {
		exit(exitUsage, err)
	}

	ctx, stop := signal.NotifyContext(ctx, os.Interrupt, syscall.SIGTERM)
	// A second signal is not caught, and ends the process at once.
	context.AfterFunc(ctx, stop)
	run, err := job.prepare(ctx, args, opts)
	if _, inProgram := errors.AsType[*Error](err); inProgram {
		exit(exitFailed, err)
	} else if err != nil {
		exit(exitUsage, err)
	}
	run.execute(job.call)
	result, err := run.Wait()
	if err != nil && ctx.Err() != nil {
		exit(exitFailed, errors.New("interrupted"))
	} else if err != nil {
		exit(exitFailed, err)
	}
	if _, none := any(result).(None); !none {
		out := json.NewEncoder(os.Stdout)
		out.SetEscapeHTML(false)
		if err := out.Encode(result); err != nil {
			exit(exitFailed, fmt.Errorf("printing the result: %w", err))
		}
	}
	ui.Linger(ctx)
}

// fromCommandLine fills in the struct that args points to, and readies a process
// that runs one job with the options that it returns.
func fromCommandLine(program string, args any, commandLine []string, complain func(string)) ([]RunOption, error) {
	flags, err := parseFlags(program, args, commandLine)
	if err != nil {
		return nil, fmt.Errorf("%w (see --help)", err)
	}
	collector.Tune(int64(flags.Memory))
	return append(flags.options(), runOption(func(o *runOptions) {
		o.warn = func(message string) { complain("warning: " + message) }
	})), nil
}
