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
	"github.com/gamelan-dataflow/gamelan/internal/statestore"
	"github.com/gamelan-dataflow/gamelan/internal/ui"
	"github.com/gamelan-dataflow/gamelan/rdd"
)

// Job is a stream with arguments A.
type Job[A any] struct {
	name  string
	batch *rdd.Job[batchArgs[A], rdd.None]
}

// batchArgs is the arguments of one batch's run.
type batchArgs[A any] struct {
	Args  A
	Frame frame
}

// Define names a stream, whose function describes one batch. Call it at package
// level, as [rdd.Define] is.
func Define[A any](name string, fn func(*Batch, A) error) *Job[A] {
	return &Job[A]{name, rdd.Define(name, func(c *rdd.Context, a batchArgs[A]) (rdd.None, error) {
		b := begin(c, a.Frame)
		if err := fn(b, a.Args); err != nil {
			return rdd.None{}, err
		}
		return rdd.None{}, b.end()
	})}
}

// Config says how a stream runs. Only State is required.
type Config struct {
	// State is the stream's own folder, or an s3:// URL. It is made if need be.
	State string
	// Follow keeps the stream waiting for new input until its context ends.
	Follow bool
	// Poll is how often a follower looks for input of which nothing tells it. The
	// default is a second.
	Poll time.Duration
	// BatchSize is about the most bytes that a batch takes from a source. The
	// default is 1 GiB.
	BatchSize int64
	// Committed is called after each batch, once its output is published.
	Committed func(Progress)
}

// Progress is where a stream stands after a batch.
type Progress struct {
	Batch int64         // its number, from 1 for the first on this state
	Bytes int64         // of its input, as far as its sources say
	Took  time.Duration // from its start until its output was published
	Lag   time.Duration // from the arrival of its oldest input until then

	PendingBytes int64 // of input that is left for later batches
	Keys         int64 // in all the stream's states
	LateRows     int64 // that windows have refused, in all batches so far
}

// ErrInUse is what the error of a second runner on the same state matches.
var ErrInUse = statestore.ErrInUse

// Run takes what is new, in at least one batch, and returns the last one's
// progress. With [Config.Follow] it returns only on an error, which is ctx's if
// that has ended. The options apply to each batch's run, but for [rdd.Timeout],
// which is of the whole.
func (j *Job[A]) Run(ctx context.Context, args A, config Config, opts ...rdd.RunOption) (Progress, error) {
	r, err := j.runner(args, config, opts)
	if err != nil {
		return Progress{}, err
	}
	return r.run(ctx)
}

func (j *Job[A]) runner(args A, config Config, opts []rdd.RunOption) (*runner, error) {
	return newRunner(j.name, config, opts, func(ctx context.Context, f frame, opts []rdd.RunOption) error {
		_, err := j.batch.Run(ctx, batchArgs[A]{args, f}, opts...)
		return err
	})
}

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
