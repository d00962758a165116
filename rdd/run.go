package rdd

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/gamelan-dataflow/gamelan/internal/callsite"
	"github.com/gamelan-dataflow/gamelan/internal/console"
	"github.com/gamelan-dataflow/gamelan/internal/profile"
	"github.com/gamelan-dataflow/gamelan/lineage"
)

// Run is a job that has been started. It is safe for concurrent use.
type Run[R any] struct {
	c        *Context
	options  runOptions
	display  *console.Display // nil without a command line
	profiles *profile.Run     // nil unless they were asked for

	done   chan struct{}
	result R
	err    error
}

// Progress is how far a run has come.
type Progress struct {
	Action      string // the one that is running, with its line; "" if none is
	ActionsDone int
	TasksDone   int // of the running action
	Tasks       int // of the running action, as far as they are known
}

// ID returns the run's name on the cluster and in its report.
func (r *Run[R]) ID() string { return string(r.c.setup.Run) }

// Progress returns how far the run has come.
func (r *Run[R]) Progress() Progress {
	p := r.c.driver.Progress()
	return Progress{Action: p.Action, ActionsDone: p.Actions, TasksDone: p.Done, Tasks: p.Total}
}

// Wait returns the job's result, once its tasks have ended and its scratch is freed.
func (r *Run[R]) Wait() (R, error) {
	<-r.done
	return r.result, r.err
}

// Cancel stops the run, whose error is then context.Canceled. It does not wait.
func (r *Run[R]) Cancel() { r.c.driver.Cancel(nil) }

func (r *Run[R]) execute(job func(*Context) (R, error)) {
	// This stands if the job function ends its goroutine, as t.Fatal does.
	r.err = errors.New("the job function called runtime.Goexit")
	defer r.finish()
	if d := r.options.timeout; d > 0 {
		timer := time.AfterFunc(d, func() {
			r.c.driver.Cancel(fmt.Errorf("the job passed its timeout of %v: %w", d, context.DeadlineExceeded))
		})
		defer timer.Stop()
	}
	r.result, r.err = job(r.c)
}

func (r *Run[R]) finish() {
	defer close(r.done)
	defer r.c.driver.Cancel(nil)
	c := r.c
	// These end the run even if the job function let the error pass.
	if breach := c.graph.Breach(); breach != nil && r.err == nil {
		r.err = breach
	} else if r.err == nil {
		r.err = c.driver.Broken()
	}
	if f, ok := r.err.(*lineage.Failure); ok { //nolint:errorlint // one that is wrapped has been described
		r.err = describe(callsite.Call{Func: "the run"}, f)
	}
	if r.err = c.withCause(r.err); r.err != nil {
		if text := c.secrets.Blank(r.err.Error()); text != r.err.Error() {
			r.err = &blankedError{text, r.err}
		}
	}

	if r.profiles != nil {
		if err := r.profiles.Stop(); err != nil {
			r.options.warn(err.Error())
		}
	}
	if warning := c.badRowsWarning(); warning != "" {
		r.options.warn(warning)
	}
	report := c.driver.Close(r.err).Blanked(c.secrets.Blank)
	if r.display != nil {
		r.display.Close(report)
	}
	if r.options.explain != nil {
		if err := report.Explain(r.options.explain); err != nil {
			r.options.warn(fmt.Sprintf("writing the explanation: %v", err))
		}
	}
	if path := r.options.explainPicture; path != "" {
		if err := report.WritePicture(path); err != nil {
			r.options.warn(fmt.Sprintf("drawing the plan: %v", err))
		}
	}
	if r.options.report != "" {
		if err := report.WriteFile(r.options.report); err != nil {
			r.err = errors.Join(r.err, fmt.Errorf("writing the report: %w", err))
		}
	}
}
