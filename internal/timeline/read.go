package timeline

import (
	"fmt"
	"slices"
	"time"

	"github.com/gamelan-dataflow/gamelan/internal/view"
)

// Count returns a job with its tasks counted, and dated as the timeline is.
func (t *Timeline) Count(job view.Job) view.Job {
	t.mu.Lock()
	defer t.mu.Unlock()
	return t.count(job)
}

func (t *Timeline) count(job view.Job) view.Job {
	job.Submitted = t.began
	job.Tasks, job.TasksDone, job.TasksRunning, job.TasksRerun = t.totals.tasks, t.totals.done, t.totals.running, t.totals.rerun
	return job
}

// Detail returns a job with its stages, events and plan.
func (t *Timeline) Detail(job view.Job) view.Detail {
	plan, _ := t.Plan(false)
	t.mu.Lock()
	defer t.mu.Unlock()
	return view.Detail{Job: t.count(job), Now: time.Now(), Stages: t.viewStages(), Events: t.viewEvents(), Report: plan}
}

func (t *Timeline) viewStages() []view.Stage {
	stages := make([]view.Stage, 0, len(t.stages))
	for _, s := range t.stages {
		if s.Tasks > 0 {
			stages = append(stages, s.Stage)
		}
	}
	slices.SortFunc(stages, func(a, b view.Stage) int { return a.ID - b.ID })
	return stages
}

func (t *Timeline) viewEvents() []view.Event {
	events := make([]view.Event, len(t.events))
	for i, e := range t.events {
		events[i] = e.Event
	}
	return events
}

// Saved returns all that is kept of a job's course, for its report.
func (t *Timeline) Saved(job view.Job) *view.Timeline {
	t.mu.Lock()
	defer t.mu.Unlock()
	attempts := viewAttempts(t.changes.items, t.changes.first)
	slices.SortFunc(attempts, func(a, b view.Attempt) int { return a.Index - b.Index })
	return &view.Timeline{Job: t.count(job), Stages: t.viewStages(), Events: t.viewEvents(), Attempts: attempts, Dropped: t.dropped}
}

func viewAttempts(changes []change, start uint64) []view.Attempt {
	attempts := make([]view.Attempt, 0, len(changes)/2)
	for i, c := range changes {
		if a := c.attempt; a != nil && a.changed == start+uint64(i) {
			attempts = append(attempts, a.view())
		}
	}
	return attempts
}

// Attempts is as in [view.Source].
func (t *Timeline) Attempts(cursor string) view.Attempts {
	t.mu.Lock()
	defer t.mu.Unlock()
	changes, start, page := turn(t.id, &t.changes, cursor)
	page.Dropped = t.dropped
	return view.Attempts{Page: page, Attempts: viewAttempts(changes, start)}
}

// turn returns what follows a cursor, where that starts, and the next cursor.
func turn[T any](id uint64, w *window[T], cursor string) (items []T, start uint64, page view.Page) {
	var of, position uint64
	if _, err := fmt.Sscanf(cursor, "%x-%d", &of, &position); err != nil || of != id || position > w.end() {
		position, page.Reset = 0, cursor != ""
	}
	items, start = w.from(position)
	end := start + uint64(len(items))
	page.Cursor, page.More = fmt.Sprintf("%x-%d", id, end), end < w.end()
	return items, start, page
}
