package scheduler

import (
	"fmt"
	"maps"
	"slices"

	"github.com/gamelan-dataflow/gamelan/lineage"
)

// verify works out from scratch what the scheduler keeps up incrementally, and
// returns the first difference.
func (s *Scheduler) verify() error {
	if err := s.verifyStandings(); err != nil {
		return err
	}
	running := map[*job]int{}
	for _, w := range s.workers {
		if len(w.attempts) > max(w.slots, 0) || w.free() != slices.Contains(s.free, w) {
			return fmt.Errorf("worker %s runs %d tasks in %d slots, at place %d among the free", w.id, len(w.attempts), w.slots, w.position)
		}
		for _, a := range w.attempts {
			running[a.task.stage.job]++
		}
		for _, st := range w.stages.items {
			if s.jobs[st.job.id] != st.job || st.job.stages[st.ID] != st {
				return fmt.Errorf("worker %s refers to the forgotten stage %d of job %s", w.id, st.ID, st.job.id)
			}
		}
	}
	for _, j := range s.ready {
		if s.jobs[j.id] != j {
			return fmt.Errorf("the closed job %s awaits a slot", j.id)
		}
	}
	for _, j := range s.jobs {
		if j.running != running[j] {
			return fmt.Errorf("job %s counts %d attempts, and its workers %d", j.id, j.running, running[j])
		}
		if err := j.verify(); err != nil {
			return fmt.Errorf("job %s: %w", j.id, err)
		}
	}
	return nil
}

func (s *Scheduler) verifyStandings() error {
	usable := 0
	for _, w := range s.workers {
		if w.slots > 0 && !w.draining && w.restUntil == 0 {
			usable++
		}
	}
	if usable != s.usable {
		return fmt.Errorf("%d workers are usable, but %d are counted", usable, s.usable)
	}
	for _, w := range s.workers {
		if w.restUntil > 0 && (w.restUntil <= s.now || usable == 0 && !w.draining) {
			return fmt.Errorf("worker %s rests until %v at %v, with %d usable", w.id, w.restUntil, s.now, usable)
		}
		if w.benched() && len(w.attempts) < w.slots && w.free() != (usable == 0) {
			return fmt.Errorf("the benched worker %s takes tasks: %v, with %d usable", w.id, w.free(), usable)
		}
	}
	return nil
}

func (j *job) verify() error {
	needed := j.neededFromScratch()
	if j.pending != len(needed) || j.step == nil && j.running > 0 || j.step != nil && j.pending+j.running == 0 {
		return fmt.Errorf("%d tasks are needed, %d pending and %d running; open step: %v", len(needed), j.pending, j.running, j.step != nil)
	}
	startable := false
	for _, st := range j.stages {
		missing := 0
		for p := range st.tasks {
			t := &st.tasks[p]
			if !t.exists {
				missing++
			}
			if err := t.verify(needed[t]); err != nil {
				return fmt.Errorf("task %d.%d %w", st.ID, p, err)
			}
			startable = startable || t.startable()
		}
		if missing != st.missing {
			return fmt.Errorf("stage %d misses %d blocks, but counts %d", st.ID, missing, st.missing)
		}
		if j.step == nil && !j.restored && st.released && (missing < len(st.tasks) || len(st.files) > 0 || len(st.consumers.items) == 0) {
			return fmt.Errorf("the released stage %d outlives the step", st.ID)
		}
	}
	if j.pending > 0 && j.running == 0 && !startable {
		return fmt.Errorf("%d tasks are pending, but none runs or can", j.pending)
	}
	return nil
}

func (t *task) verify(needed bool) error {
	s := t.stage.job.scheduler
	switch {
	case t.pending != needed:
		return fmt.Errorf("is pending: %v, but needed: %v", t.pending, needed)
	case len(t.attempts) > 0 && !needed:
		return fmt.Errorf("runs as %v, but is not needed", t.attempts[0].id)
	case len(t.attempts) > 2 || len(t.attempts) == 2 && t.attempts[0].worker == t.attempts[1].worker:
		return fmt.Errorf("has %d attempts, the first two on %s and %s", len(t.attempts), t.attempts[0].worker.id, t.attempts[1].worker.id)
	case t.exists && t.made.block.Worker != "" && s.workers[t.made.block.Worker] == nil:
		return fmt.Errorf("exists on the lost worker %s", t.made.block.Worker)
	case t.startable() && !t.hasCrashed() && len(s.free) > 0:
		return fmt.Errorf("could start on %s", s.free[0].id)
	case t.startable() && s.usable > 0 && !slices.ContainsFunc(slices.Collect(maps.Values(s.workers)), func(w *worker) bool { return len(w.attempts) > 0 }):
		return fmt.Errorf("waits while all %d workers are idle", s.usable)
	}
	return nil
}

func (t *task) startable() bool {
	return t.pending && len(t.attempts) == 0 && !slices.ContainsFunc(t.inputsFromScratch(), func(in *task) bool { return !in.exists })
}

func (t *task) inputsFromScratch() (inputs []*task) {
	for _, in := range t.stage.Inputs {
		from := t.stage.job.stages[in.Stage]
		for _, p := range partitionsRead(in, t.partition, from.Partitions) {
			inputs = append(inputs, &from.tasks[p])
		}
	}
	return inputs
}

func (j *job) neededFromScratch() map[*task]bool {
	needed := map[*task]bool{}
	var need func(*task)
	need = func(t *task) {
		if !t.exists && !needed[t] {
			needed[t] = true
			for _, in := range t.inputsFromScratch() {
				need(in)
			}
		}
	}
	if j.step != nil {
		for _, want := range j.step.wants {
			st := j.stages[want.Stage]
			for _, p := range partitionsWanted(want, st.Partitions) {
				need(&st.tasks[p])
			}
		}
	}
	return needed
}

func partitionsRead(in lineage.Input, task, of int) []int {
	if partitions, all := in.Needs(task); !all {
		return partitions
	}
	return upTo(of)
}

func partitionsWanted(want lineage.Want, of int) []int {
	if len(want.Partitions) > 0 {
		return want.Partitions
	}
	return upTo(of)
}

func upTo(n int) []int {
	list := make([]int, n)
	for i := range list {
		list[i] = i
	}
	return list
}
