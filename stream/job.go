package stream

import (
	"context"
	"time"

	"github.com/gamelan-dataflow/gamelan/internal/statestore"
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
