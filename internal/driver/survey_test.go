package driver

import (
	"slices"
	"testing"

	"github.com/gamelan-dataflow/gamelan/internal/graph"
	"github.com/gamelan-dataflow/gamelan/lineage"
)

func TestNoCutBeforeAnEarlyStop(t *testing.T) {
	for name, c := range map[string]struct {
		last  graph.Freedom
		uncut []bool
	}{
		"Take":    {graph.Freedom{Stops: true}, []bool{false, false, true, true, false}},
		"Collect": {graph.Freedom{Stops: true, Rowwise: true}, make([]bool, 5)},
	} {
		// A source, its cache, two maps, and the action's own operator.
		var op *graph.Operator
		for i, life := range []graph.Life{graph.Fused, graph.Cached, graph.Fused, graph.Fused, graph.Fused} {
			next := &graph.Operator{}
			if next.ID, next.Life = lineage.OperatorID(i), life; op != nil {
				next.Edges = []graph.Edge{{From: op}}
			}
			op = next
		}
		op.Freedom = c.last
		var uncut []bool
		for _, n := range newSurvey(new(newStageTable()), op).nodes {
			uncut = append(uncut, n.holding)
		}
		if !slices.Equal(uncut, c.uncut) {
			t.Errorf("%s: the chain may not be cut after %v, want %v", name, uncut, c.uncut)
		}
	}
}
