package stateops

import (
	"github.com/gamelan-dataflow/gamelan/internal/graph"
	"github.com/gamelan-dataflow/gamelan/internal/statestore"
)

// Target is where a batch's segments go.
type Target struct {
	Folder string
	Token  string // the runner's
	Batch  int64
}

// Receipt is what a task says of its part of a state's new run.
type Receipt struct {
	State string
	Run   statestore.Run
	Added int64 // keys, less those removed
}

// Write returns the receipts of a run that holds the changes, and the table's
// runs from kept on.
func (s Stored) Write(name string, kept int, to Target) *graph.Node[Receipt] {
	merged := s.Table[kept:]
	n := graph.New[Receipt](s.Changes.Graph, s.over(name, merged))
	n.Holds = 1
	n.Compute = func(t *graph.Task, p int, emit func(Receipt)) {
		timers := t.Scratch.Sorter(t.Scratch.Memory())
		defer timers.Close()
		w := statestore.NewWriter(func() (statestore.Draft, error) { return to.create(t.Context(), s.Files) }, timers)
		defer w.Close()
		added := s.merge(t, n.Operator, merged, p, func(key, entry []byte) {
			// A deletion is needed only while an older run may have the key.
			if kept > 0 || statestore.ParseEntry(entry).Live {
				w.Add(key, entry)
			}
		})
		run, err := w.Finish()
		t.CheckIO(n.Operator, err)
		emit(Receipt{name, run, added})
	}
	return n
}
