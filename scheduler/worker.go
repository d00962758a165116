package scheduler

import (
	"cmp"
	"maps"
	"slices"

	"github.com/gamelan-dataflow/gamelan/lineage"
)

// maxSlots keeps the products that compare workers' loads from overflowing.
const maxSlots = 1 << 20

// worker is one incarnation that has joined.
type worker struct {
	id       lineage.WorkerID
	arrival  int
	slots    int
	lost     bool
	position int                          // in Scheduler.free
	attempts map[lineage.Attempt]*attempt // one for each slot that is taken
	stages   set[*stage]                  // those of which it may hold files
	standing
}

// before puts the worker with the smaller part of its slots taken first.
func (w *worker) before(other *worker) bool {
	return cmp.Or(
		cmp.Compare(len(w.attempts)*other.slots, len(other.attempts)*w.slots),
		cmp.Compare(w.arrival, other.arrival),
	) < 0
}

func (w *worker) place() *int { return &w.position }

func (w *worker) free() bool {
	return !w.lost && len(w.attempts) < w.slots && (!w.benched() || w.standIn)
}

// join adds a worker, unless it has joined or been lost before.
func (s *Scheduler) join(id lineage.WorkerID, slots int) {
	if id == "" || s.workers[id] != nil || s.lost[id] {
		return
	}
	s.arrivals++
	w := &worker{id: id, arrival: s.arrivals, attempts: map[lineage.Attempt]*attempt{}}
	s.workers[id] = w
	s.changeStanding(w, func() { w.slots = min(slots, maxSlots) })
}

// rankWorker follows every change to a worker's slots.
func (s *Scheduler) rankWorker(w *worker) {
	if w.free() {
		s.free.put(w)
	} else {
		s.free.remove(w)
	}
}

func (s *Scheduler) loseWorker(id lineage.WorkerID) {
	w := s.workers[id]
	if w == nil {
		return
	}
	delete(s.workers, id)
	s.lost[id] = true
	s.changeStanding(w, func() { w.lost = true })

	for _, st := range w.stages.take() {
		for _, t := range st.files[w] {
			if t.exists && t.made.block.Worker == id {
				t.setExists(false)
			}
		}
		delete(st.files, w)
	}
	for _, number := range slices.Sorted(maps.Keys(w.attempts)) {
		a := w.attempts[number]
		s.endAttempt(a)
		if a.aborted {
			continue
		}
		if !a.speculative {
			a.task.countWorkerLoss(id)
		}
		a.task.enqueue()
	}
}

// noteFiles records that a worker may hold files of the task.
func (t *task) noteFiles(w *worker) {
	st := t.stage
	if st.files == nil {
		st.files = map[*worker][]*task{}
	}
	if st.files[w] == nil {
		w.stages.add(st)
	}
	st.files[w] = append(st.files[w], t)
}
