package stream

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"regexp"
	"strings"

	"github.com/gamelan-dataflow/gamelan/internal/bridge"
	"github.com/gamelan-dataflow/gamelan/internal/driver"
	"github.com/gamelan-dataflow/gamelan/internal/inside"
	"github.com/gamelan-dataflow/gamelan/internal/stateops"
	"github.com/gamelan-dataflow/gamelan/internal/statestore"
	"github.com/gamelan-dataflow/gamelan/rdd"
)

// Batch is one batch of a stream, as the stream's function sees it. Only that
// function's own goroutine may use it.
type Batch struct {
	c *rdd.Context
	frame
	names   map[[2]string]bool // each a role and a name
	more    bool
	states  []stateUse
	sinks   []sink
	mistake error
}

// frame is what the driver and every executor of a batch start from.
type frame struct {
	Target stateops.Target
	Before map[string]statestore.State
	Now    int64 // in nanoseconds since 1970
}

// stateUse is a state that the batch changes.
type stateUse struct {
	name   string
	after  statestore.State // but for its table and its count of keys
	stored stateops.Stored
}

// Context returns the batch's run, in which to read other data: a table to join
// with, say, which each batch then reads afresh.
func (b *Batch) Context() *rdd.Context { return b.c }

// Number returns the batch's number, from 1 for the first on this state. A batch
// that is cut short is done again under the same number, perhaps with more input.
func (b *Batch) Number() int64 { return b.Target.Batch }

// More reports whether a source that has been called so far left input for the
// next batch. A function can spare itself work until a backlog's last batch.
func (b *Batch) More() bool { return b.more }

// runnerKey finds the runner in the context of a batch's driver.
type runnerKey struct{}

func runnerOf(ctx context.Context) *runner { return ctx.Value(runnerKey{}).(*runner) }

func begin(c *rdd.Context, f frame) *Batch {
	if run := bridge.Run(c); run.Driver != nil {
		r := runnerOf(run.Driver.Context())
		r.current.driver = run.Driver
		inside.OutputsOf(c).Hold(&r.current.hold)
		run.Driver.Service(stateops.Route, func() driver.Service { return stateops.Receiver{Folder: r.folder, Batch: f.Target.Batch} })
	}
	return &Batch{c: c, frame: f, names: map[[2]string]bool{}}
}

// fail keeps the batch from being committed if there is an error, and returns that.
func (b *Batch) fail(err error) error {
	b.mistake = cmp.Or(b.mistake, err)
	return err
}

// refuse is fail for an error that has yet to be given the user's line.
func (b *Batch) refuse(err error) error {
	if err == nil {
		return nil
	}
	return b.fail(bridge.Misuse(err))
}

// bare takes the call and its site from an error that a later call will give its own.
func bare(err error) error {
	if placed, ok := errors.AsType[*rdd.Error](err); ok {
		_, message, _ := strings.Cut(placed.Message, ": ")
		return bareError{message, placed}
	}
	return err
}

type bareError struct {
	message string
	placed  *rdd.Error
}

func (e bareError) Error() string        { return e.message }
func (e bareError) Is(target error) bool { return e.placed.Is(target) }

var plainName = regexp.MustCompile(`^[A-Za-z0-9_-]{1,64}$`)

// claim takes a name for a source, a state or a sink.
func (b *Batch) claim(role, name string) error {
	if !plainName.MatchString(name) {
		return fmt.Errorf("%q is no name for a %s; use up to 64 letters, digits, '_' and '-'", name, role)
	} else if b.names[[2]string{role, name}] {
		return fmt.Errorf("the batch has a %s named %q already; give each a name of its own", role, name)
	}
	b.names[[2]string{role, name}] = true
	return nil
}

// incompatible is the error of using what is stored under a name as something else.
func incompatible(role, name, dir, stored, wanted string) error {
	return fmt.Errorf("the %s %q in %s is %s, and this program has it as %s; change it back, or give the %[1]s a new name to start it afresh",
		role, name, dir, stored, wanted)
}
