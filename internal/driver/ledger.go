package driver

import (
	"math"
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

// action records an action, and those of its operators that are new.
func (l *ledger) action(a *Action, call callsite.Call, placement placed) *report.Action {
	l.mu.Lock()
	defer l.mu.Unlock()
	ops := a.survey.operators
	fresh := slices.DeleteFunc(slices.Clone(ops), func(op *graph.Operator) bool { return l.entries[op.ID] != nil })
	first := len(l.report.Operators)
	for _, op := range slices.Backward(fresh) {
		entry, at := l.entries[op.ID], a.survey.node(op)
		if entry == nil {
			entry = &report.Operator{
				ID: op.ID, Kind: op.Kind, Name: op.Name, Site: op.Site, Parents: []lineage.OperatorID{},
				Action: len(l.report.Actions), Partitions: op.Partitions, Platform: at.on, RunnerUp: placement.runnerUp(op),
				EstimatedBytes: whole(at.Bytes), EstimatedRows: whole(at.Rows), Basis: at.basis,
			}
			l.entries[op.ID], l.report.Operators = entry, append(l.report.Operators, entry)
		}
		entry.EstimatedSeconds += at.CPU + at.Wait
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

	action := &report.Action{
		Kind: call.Func, Site: call.Site, Platform: a.survey.root().on, Reason: placement.Reason, EstimatedSeconds: placement.Alone,
	}
	l.report.Actions = append(l.report.Actions, action)
	return action
}

func whole(x float64) int64 { return int64(min(math.Round(x), 1<<62)) }

// ranOn records that an engine has been given tasks.
func (l *ledger) ranOn(on crossplan.Platform) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if !slices.Contains(l.report.Platforms, on) {
		l.report.Platforms = append(l.report.Platforms, on)
	}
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
		ID: s.ID, Name: s.Name, Output: output(s, l.shuffled[s.ID]), Platform: s.chiefly(), Partitions: s.Partitions,
		Tasks: usage.Tasks, TasksRerun: usage.Reruns, Rows: s.rows(), Bytes: usage.Bytes, RawBytes: usage.RawBytes,
		SpillBytes: usage.Usage.SpillBytes, Seconds: usage.Usage.Time.Seconds(),
	}
}

// operators adds a stage's figures to its operators, and says where they ran.
func (l *ledger) operators(s *stage, members []*node) {
	l.mu.Lock()
	defer l.mu.Unlock()
	usage := s.first().Usage
	for id, rows := range usage.Rows {
		if op := l.entries[id]; op != nil && op.ID == id {
			op.Rows += rows
		}
	}
	for member, share := range sharesOf(members, usage) {
		op := l.entries[member.op.ID]
		if op.Seconds == 0 && op.Platform != s.chiefly() {
			op.Platform, op.RunnerUp = s.chiefly(), nil // it was moved, and the action says why
		}
		for _, on := range crossplan.Engines {
			if s.begunOn(on) && on != op.Platform {
				op.AlsoOn = on
			}
		}
		op.Seconds += share * usage.Time.Seconds()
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
