package rdd

import (
	"context"
	"errors"
	"io/fs"
	"slices"
	"strings"

	"github.com/gamelan-dataflow/gamelan/internal/callsite"
	"github.com/gamelan-dataflow/gamelan/internal/graph"
	"github.com/gamelan-dataflow/gamelan/lineage"
)

// An [Error] may match one of these through errors.Is. A missing input matches
// fs.ErrNotExist, and an output that is already there fs.ErrExist.
var (
	// ErrEmpty is the error of an action that needs a row and finds none.
	ErrEmpty = errors.New("the dataset has no rows")
	// ErrTooLarge is the error of bringing more than [CollectLimit] to the driver.
	ErrTooLarge = errors.New("the result is too large for the driver")
	// ErrReplay is the error of a job that differs when it is replayed or
	// recomputed, or that makes a call which a replay could not repeat.
	ErrReplay = errors.New("the job is not deterministic")
)

var sentinels = []error{ErrEmpty, ErrTooLarge, ErrReplay, fs.ErrNotExist, fs.ErrExist, context.Canceled, context.DeadlineExceeded}

// Error is the error of every action. It holds only what a replay can be told,
// so that the job function sees the same on every machine. The error that
// [Job.Run] returns also wraps the original cause, if that arose in the
// caller's process.
type Error struct {
	Message string
	Site    string // the user's file and line
	Stack   string // of a panic or a crash

	sentinel int // an index into sentinels, plus one
}

func (e *Error) Error() string {
	text := e.Message
	if e.Site != "" {
		text = e.Site + ": " + text
	}
	if e.Stack != "" {
		text += "\n" + strings.TrimRight(e.Stack, "\n")
	}
	return text
}

// Is reports whether the error is of the kind that a sentinel stands for.
func (e *Error) Is(target error) bool { return e.sentinel > 0 && sentinels[e.sentinel-1] == target }

// describe turns the error of a call into what the job function sees.
func describe(call callsite.Call, err error) *Error {
	e := &Error{Message: call.Func + ": " + err.Error(), Site: call.Site}
	if f, ok := errors.AsType[*lineage.Failure](err); ok {
		// A task's own error does not travel, so it matches no sentinel anywhere.
		if e.Stack = f.Stack; f.Site != "" {
			e.Message, e.Site = f.Message, f.Site
		} else if rest, named := strings.CutPrefix(f.Message, call.String()+": "); named {
			e.Message = call.Func + ": " + rest
		}
		if f.Kind == lineage.Diverged {
			e.sentinel = 1 + slices.Index(sentinels, ErrReplay)
		}
		return e
	}
	if m, ok := errors.AsType[*graph.Mistake](err); ok {
		e.Message, e.Site = m.Error(), m.Operator.Site
		// A source that failed to look at the world has said what and where.
		if look, ok := errors.AsType[*Error](m.Err); ok {
			e.Message = look.Message
		}
	}
	e.sentinel = 1 + slices.IndexFunc(sentinels, func(s error) bool { return errors.Is(err, s) })
	return e
}

// causedError is a run's error together with the cause that the job function
// was not shown.
type causedError struct{ err, cause error }

func (e *causedError) Error() string   { return e.err.Error() }
func (e *causedError) Unwrap() []error { return []error{e.err, e.cause} }

// misuse is the error of a call that fails alike in every replay, and so needs
// no entry in the journal.
func misuse(err error) error { return describe(callsite.Here(), err) }

// blankedError is an error whose text held a secret.
type blankedError struct {
	text string
	err  error
}

func (e *blankedError) Error() string { return e.text }
func (e *blankedError) Unwrap() error { return e.err }
