package rdd

import (
	"github.com/gamelan-dataflow/gamelan/internal/console"
	"github.com/gamelan-dataflow/gamelan/internal/driver"
	"github.com/gamelan-dataflow/gamelan/internal/ui"
)

// newDisplay returns the display that a command line asked for, if any, and has
// the driver print through it.
func (o *runOptions) newDisplay(config *driver.Config) *console.Display {
	if o.progress == "" {
		return nil
	}
	display := console.New(config.Job.Name, o.progress)
	config.Print = display.Print
	return display
}

// watch starts a run's page and its display.
func (o *runOptions) watch(run *driver.Run, config driver.Config, display *console.Display) error {
	id := string(config.Job.ID)
	if o.ui != "" && config.Detached != nil {
		o.warn("--ui does nothing for a detached job; see it with `gamelan ui`")
	} else if o.ui != "" {
		if err := ui.ServeOwn(config.Job.Name, o.ui, run.View(), id); err != nil {
			return err
		}
	}
	if display != nil {
		display.Follow(run.View(), id)
	}
	return nil
}
