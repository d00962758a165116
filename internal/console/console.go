// Package console shows a run's progress on standard error: bars on a terminal,
// and elsewhere a few plain lines. It does nothing in a run's first moments, so
// that a small job pays nothing for it.
//
// It is an engine part, not offered to users: it may change in any release.
package console

import (
	"context"
	"fmt"
	"io"
	"os"
	"sync"
	"time"

	"github.com/gamelan-dataflow/gamelan/internal/report"
	"github.com/gamelan-dataflow/gamelan/internal/view"
)

// Mode is a value of --progress.
type Mode string

// The modes. Auto draws bars where it can, and is Plain elsewhere.
const (
	Auto  Mode = "auto"
	Plain Mode = "plain"
	None  Mode = "none"
)

const (
	firstFrame = 400 * time.Millisecond
	nextFrame  = 200 * time.Millisecond
	// idleFrames is how long bars outlast their tasks. A job function that works
	// alone for longer may be talking to the user.
	idleFrames = 5

	// The wait between plain lines doubles, from the first to the longest.
	firstLine   = 10 * time.Second
	longestWait = 5 * time.Minute
)

// Display is the progress of a process's one run.
type Display struct {
	name   string
	mode   Mode
	out    io.Writer
	screen *screen // nil unless it draws bars

	stop   context.CancelFunc
	loop   sync.WaitGroup
	spoken bool        // a plain line has been printed
	told   view.Micros // events up to this moment have been
}

// New returns a display that has shown nothing yet. On a terminal it replaces
// os.Stderr, so call it before the job function starts.
func New(name string, mode Mode) *Display {
	d := &Display{name: printable(name), mode: mode, out: os.Stderr, stop: func() {}, told: -1}
	if mode == Auto {
		if d.screen = openScreen(); d.screen != nil {
			d.out = d.screen
		}
	}
	return d
}

// Print prints a line above the bars.
func (d *Display) Print(line string) { fmt.Fprintln(d.out, line) }

// Follow shows a job of a source until the display is closed.
func (d *Display) Follow(source view.Source, id string) {
	if d.mode == None {
		return
	}
	ctx, stop := context.WithCancel(context.Background())
	d.stop = stop
	look := func(wait time.Duration) (view.Detail, bool) {
		select {
		case <-ctx.Done():
			return view.Detail{}, false
		case <-time.After(wait):
		}
		job, err := source.Job(ctx, id)
		d.tell(job.Events)
		return job, err == nil
	}
	if d.screen != nil {
		d.loop.Go(func() { d.drawBars(look) })
	} else {
		d.loop.Go(func() { d.printLines(look) })
	}
}

// looker waits, and then returns the job unless the display has been closed.
type looker func(wait time.Duration) (view.Detail, bool)

func (d *Display) drawBars(look looker) {
	idle, done := idleFrames, 0
	for job, ok := look(firstFrame); ok; job, ok = look(nextFrame) {
		if idle++; job.TasksDone != done || job.TasksDone < job.Tasks {
			idle, done = 0, job.TasksDone
		}
		if width, height, ok := d.screen.size(); ok && idle < idleFrames {
			d.screen.draw(d.screen.style.bars(job, width, height))
		} else {
			d.screen.draw(nil)
		}
	}
}

func (d *Display) printLines(look looker) {
	for wait := firstLine; ; wait = min(2*wait, longestWait) {
		job, ok := look(wait)
		if !ok {
			return
		}
		d.spoken = true
		d.Print(d.name + ": " + plainLine(job))
	}
}

// tell prints the events that are new.
func (d *Display) tell(events []view.Event) {
	told := d.told
	for _, e := range events {
		if e.At > told && e.Kind != view.DriverStarted {
			d.Print(d.name + ": " + printable(e.Text))
			d.told = max(d.told, e.At)
		}
	}
}

// Close takes the bars away, and sums up a run that succeeded. After a failure
// the error is to be the first thing that is seen.
func (d *Display) Close(r *report.Report) {
	d.stop()
	d.loop.Wait()
	if d.screen != nil {
		d.screen.close()
	}
	if r.Error == "" && (d.screen != nil || d.spoken) {
		d.Print(d.name + ": " + summary(r))
	}
}
