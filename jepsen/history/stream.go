package history

import (
	"errors"
	"fmt"
	"slices"

	"github.com/gamelan-dataflow/gamelan/jepsen/workload"
)

// Stream is what came of one stream, through all its runners.
type Stream struct {
	Span
	ID       string              `json:"id"`
	Spec     workload.StreamSpec `json:"spec"`
	Detached bool                `json:"detached"`
	Starts   int                 `json:"starts"`   // by the suite; the cluster restarts a detached runner itself
	Failures []string            `json:"failures"` // of runners that nobody stopped

	Views [][]workload.Total `json:"views"` // of its table, as it changed; the last is from after the end
	Lines []string           `json:"lines"` // in its folder, after the end
}

// checkFiles demands each line of the input once.
func (s Stream) checkFiles() error {
	counts := map[string]int{}
	for _, line := range s.Lines {
		counts[line]++
	}
	for file := range workload.StreamFiles {
		for _, line := range s.Spec.Lines(file) {
			if counts[line] != 1 {
				return fmt.Errorf("the line %q is there %d times", line, counts[line])
			}
		}
	}
	if extra := len(s.Lines) - workload.StreamFiles*workload.StreamKeys; extra > 0 {
		return fmt.Errorf("%d lines were never input", extra)
	}
	return nil
}

// checkTable demands that the table is always the totals of some whole files, never loses one, and gets them all.
func (s Stream) checkTable() error {
	var files int64
	for _, view := range s.Views {
		if len(view) == 0 {
			view = s.Spec.Totals(0)
		}
		now := view[0].Files
		if !slices.Equal(view, s.Spec.Totals(now)) {
			return fmt.Errorf("it held %v, which is not the totals of the files %b", view, now)
		} else if files&^now != 0 {
			return fmt.Errorf("it went back from the files %b to %b", files, now)
		}
		files = now
	}
	if files != workload.AllFiles {
		return fmt.Errorf("it lacks the files %b", workload.AllFiles&^files)
	}
	return nil
}

// checkEnds demands that a follower outlasts every fault that does not kill it.
func (s Stream) checkEnds() error {
	if len(s.Failures) > 0 {
		return errors.New("a runner failed: " + s.Failures[0])
	}
	return nil
}
