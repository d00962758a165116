package graph

import "github.com/gamelan-dataflow/gamelan/lineage"

// Locate has a failure name the row that a source had last passed on. A source
// defers it, directly, while its file is still open. place is called only if the
// task is failing, and returns "" if it cannot tell.
func (t *Task) Locate(place func() string) {
	r := recover()
	if r == nil {
		return
	}
	_, earlyStop := r.(*bool) // of [Node.Until]
	if f := t.failure.Load(); !earlyStop && t.place == "" && (f == nil || f.Kind == lineage.Fatal) {
		t.place = place()
	}
	panic(r)
}

// located adds to a failure the place that [Task.Locate] found.
func (t *Task) located(f *lineage.Failure) *lineage.Failure {
	if f == nil || f.Kind != lineage.Fatal || t.place == "" {
		return f
	}
	placed := *f
	placed.Message += " (the last row read was " + t.place + ")"
	return &placed
}
