package driver

import (
	"slices"
	"sync"

	"github.com/gamelan-dataflow/gamelan/crossplan"
	"github.com/gamelan-dataflow/gamelan/internal/callsite"
	"github.com/gamelan-dataflow/gamelan/internal/graph"
	"github.com/gamelan-dataflow/gamelan/internal/remote"
	"github.com/gamelan-dataflow/gamelan/internal/report"
	"github.com/gamelan-dataflow/gamelan/lineage"
)

// ledger gathers a run's report, which other goroutines may copy at any time.
type ledger struct {
	mu       sync.Mutex
	report   *report.Report
	stages   map[lineage.StageID]*report.Stage
	shuffled map[lineage.StageID]bool

	// One call may make several operators. They share an entry in the report,
	// which has the figures of the last.
	entries map[lineage.OperatorID]*report.Operator
}

func newLedger(job remote.JobSpec) *ledger {
	return &ledger{
		report: report.New(job.Name, job.ID), entries: map[lineage.OperatorID]*report.Operator{},
		stages: map[lineage.StageID]*report.Stage{}, shuffled: map[lineage.StageID]bool{},
	}
}

// action records an action, and those of its operators, parents first, that
// are new.
func (l *ledger) action(call callsite.Call, on crossplan.Platform, placement crossplan.Placement, ops []*graph.Operator) *report.Action {
	l.mu.Lock()
	defer l.mu.Unlock()
	fresh := slices.DeleteFunc(slices.Clone(ops), func(op *graph.Operator) bool { return l.entries[op.ID] != nil })
	first := len(l.report.Operators)
	for _, op := range slices.Backward(fresh) {
		entry := l.entries[op.ID]
		if entry == nil {
			entry = &report.Operator{
				ID: op.ID, Kind: op.Kind, Name: op.Name, Site: op.Site, Parents: []lineage.OperatorID{},
				Action: len(l.report.Actions), Platform: placement.On[op.ID], Partitions: op.Partitions, EstimatedBytes: op.Estimate,
			}
			l.entries[op.ID], l.report.Operators = entry, append(l.report.Operators, entry)
		}
		for _, edge := range op.Edges {
			if from := edge.From; l.entries[from.ID] == nil && from.Kind == op.Kind && from.Site == op.Site && from.Name == "" {
				l.entries[from.ID] = entry
			}
		}
	}
	for _, op := range fresh {
		entry := l.entries[op.ID]
		for _, id := range op.Parents {
			if parent := l.entries[id]; parent != nil && parent != entry && !slices.Contains(entry.Parents, parent.ID) {
				entry.Parents = append(entry.Parents, parent.ID)
			}
		}
	}
	slices.SortFunc(l.report.Operators[first:], func(a, b *report.Operator) int { return int(a.ID - b.ID) })

	if !slices.Contains(l.report.Platforms, on) {
		l.report.Platforms = append(l.report.Platforms, on)
	}
	action := &report.Action{Kind: call.Func, Site: call.Site, Platform: on, Reason: placement.Reason, EstimatedSeconds: placement.Seconds}
	l.report.Actions = append(l.report.Actions, action)
	return action
}

// edit runs a change to the report, or to an entry of it.
func (l *ledger) edit(change func()) {
	l.mu.Lock()
	defer l.mu.Unlock()
	change()
}

func (l *ledger) note(op *graph.Operator, note string) {
	l.edit(func() { l.entries[op.ID].Note = note })
}

// stage brings a stage's entry up to date.
func (l *ledger) stage(s *stage) {
	l.mu.Lock()
	defer l.mu.Unlock()
	entry := l.stages[s.ID]
	if entry == nil {
		entry = &report.Stage{}
		l.stages[s.ID], l.report.Stages = entry, append(l.report.Stages, entry)
		for i, in := range s.Inputs {
			if read := l.stages[in.Stage]; read != nil && in.Reach == lineage.All && s.inputs[i].life == graph.Shuffled {
				l.shuffled[in.Stage], read.Output = true, output(s.inputs[i], true)
			}
		}
	}
	usage := s.first()
	*entry = report.Stage{
		ID: s.ID, Name: s.Name, Output: output(s, l.shuffled[s.ID]), Platform: s.storedOn[0], Partitions: s.Partitions,
		Tasks: usage.Tasks, TasksRerun: usage.Reruns, Rows: usage.Rows, Bytes: usage.Bytes, RawBytes: usage.RawBytes,
		SpillBytes: usage.Usage.SpillBytes, Seconds: usage.Usage.Time.Seconds(),
	}
	if rows, counted := usage.Usage.Rows[s.Operator]; counted && s.batched {
		entry.Rows = rows
	}
	for platform, elsewhere := range s.usage {
		if platform != entry.Platform {
			entry.Tasks, entry.TasksRerun = entry.Tasks+elsewhere.Tasks, entry.TasksRerun+elsewhere.Tasks
		}
	}
}

// countRows adds a finished stage's rows to its operators.
func (l *ledger) countRows(s *stage) {
	l.mu.Lock()
	defer l.mu.Unlock()
	for id, rows := range s.first().Usage.Rows {
		if op := l.entries[id]; op != nil && op.ID == id {
			op.Rows += rows
		}
	}
}

// snapshot copies the report, and adds up its stages.
func (l *ledger) snapshot() *report.Report {
	l.mu.Lock()
	defer l.mu.Unlock()
	out := *l.report
	out.Platforms, out.Actions, out.Operators, out.Stages = slices.Clone(out.Platforms), copies(out.Actions), copies(out.Operators), copies(out.Stages)
	for _, s := range out.Stages {
		out.Tasks += s.Tasks
		out.TasksRerun += s.TasksRerun
		out.SpillBytes += s.SpillBytes
		if l.shuffled[s.ID] {
			out.ShuffleBytes += s.Bytes
			out.ShuffleRawBytes += s.RawBytes
		}
	}
	return &out
}

// copies is shallow: what an entry points to is replaced or added to, never changed.
func copies[T any](entries []*T) []*T {
	out := make([]*T, len(entries))
	for i, entry := range entries {
		out[i] = new(*entry)
	}
	return out
}

func output(s *stage, shuffled bool) string {
	switch {
	case s.Result:
		return "result"
	case shuffled:
		return "shuffle"
	case s.life == graph.Cached:
		return "cache"
	case s.life == graph.Checkpointed:
		return "checkpoint"
	}
	return "shared"
}
