package stream

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/signal"
	"syscall"
	"time"

	"github.com/dustin/go-humanize"

	"github.com/gamelan-dataflow/gamelan/internal/bridge"
	"github.com/gamelan-dataflow/gamelan/internal/ui"
	"github.com/gamelan-dataflow/gamelan/rdd"
)

// flags are those of every stream.
type flags struct {
	State     string        `required:"" placeholder:"DIR" help:"The stream's own folder, or an s3:// URL."`
	Follow    bool          `help:"Wait for new input until stopped. Default: take what is new, and exit."`
	Poll      time.Duration `default:"1s" placeholder:"DURATION" help:"How often a follower looks for input of which nothing tells it. Default: 1s."`
	BatchSize string        `default:"1GiB" placeholder:"SIZE" help:"About the most input that a batch takes from a source. Default: 1GiB."`
}

// Exit statuses of a stream's process.
const (
	exitFailed = 1
	exitUsage  = 2
)

// Main is the whole of a stream's main function. It is like [rdd.Main], and adds
// the flags --state, --follow, --poll and --batch-size. A follower that is told
// to stop, as by Ctrl-C, exits with status 0.
func Main[A any](job *Job[A]) {
	rdd.Init()
	var line struct {
		Args   A     `embed:""`
		Stream flags `embed:"" group:"Stream flags"`
	}
	serve(job.name, &line, &line.Stream, func(config Config, opts []rdd.RunOption) (*runner, error) {
		return job.runner(line.Args, config, opts)
	})
}

// serve fills in line, of which f is a part, and runs the stream.
func serve(name string, line any, f *flags, prepare func(Config, []rdd.RunOption) (*runner, error)) {
	say := func(message string) { fmt.Fprintf(os.Stderr, "%s: %s\n", name, message) }
	exit := func(status int, err error) {
		say(err.Error())
		os.Exit(status)
	}
	opts, err := bridge.FromCommandLine(name, line, os.Args[1:], say)
	if err != nil {
		exit(exitUsage, err)
	}
	size, err := humanize.ParseBytes(f.BatchSize)
	if err != nil || size == 0 || size > 1<<60 {
		exit(exitUsage, fmt.Errorf("--batch-size: %q is not a size such as 1B, 64kB or 256MiB", f.BatchSize))
	}
	r, err := prepare(Config{State: f.State, Follow: f.Follow, Poll: f.Poll, BatchSize: int64(size)}, opts)
	if _, inProgram := errors.AsType[*rdd.Error](err); inProgram {
		exit(exitFailed, err)
	} else if err != nil {
		exit(exitUsage, err)
	}
	if r.Verbose {
		r.config.Committed = narrator(say)
	}
	if r.UI != "" {
		if err := ui.ServeOwn(name, r.UI, r.status, r.status.job.ID); err != nil {
			exit(exitFailed, err)
		}
	}

	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	// A second signal is not caught, and ends the process at once.
	context.AfterFunc(ctx, stop)
	_, err = r.run(ctx)
	switch {
	case err == nil || f.Follow && (ctx.Err() != nil || errors.Is(err, errCancelled)):
		err = nil
	case ctx.Err() != nil:
		say("interrupted")
	default:
		say(err.Error())
	}
	if ui.Linger(ctx); err != nil {
		os.Exit(exitFailed)
	}
}

// narrator tells of a batch that had input, at most once a second.
func narrator(say func(string)) func(Progress) {
	var last time.Time
	return func(p Progress) {
		if p.Bytes == 0 || time.Since(last) < time.Second {
			return
		}
		last = time.Now()
		line := fmt.Sprintf("batch %d: %s in %v; %s in the state", p.Batch, humanize.Bytes(uint64(p.Bytes)), p.Took.Round(time.Millisecond), counted(p.Keys, "key"))
		if p.LateRows > 0 {
			line += fmt.Sprintf("; %s so far", counted(p.LateRows, "late row"))
		}
		if p.PendingBytes > 0 {
			line += fmt.Sprintf("; %s waiting", humanize.Bytes(uint64(p.PendingBytes)))
		}
		say(line)
	}
}

func counted(n int64, thing string) string {
	if n != 1 {
		thing += "s"
	}
	return humanize.Comma(n) + " " + thing
}
