package graph

import (
	"testing"
	"time"

	"github.com/gamelan-dataflow/gamelan/lineage"
)

func TestAnOperatorsOwnTimeLeavesOutItsParents(t *testing.T) {
	op := func(id lineage.OperatorID, parents ...*Operator) *Operator {
		o := &Operator{Operator: lineage.Operator{ID: id}}
		for _, parent := range parents {
			o.Edges = append(o.Edges, Edge{From: parent})
		}
		return o
	}
	left, right := op(0), op(1)
	bypassed, shuffled := op(2, left), op(3, right)
	bypassed.Exchange, shuffled.Exchange = &Route{}, &Route{}
	join := op(4, bypassed, shuffled)
	last := op(5, join)
	task := &Task{
		inputs:   map[lineage.OperatorID]int{shuffled.ID: 0},
		upstream: map[*Operator]time.Duration{left: 30, join: 100, last: 90},
	}
	if got := task.spent(); len(got) != 3 || got[left.ID] != 30 || got[join.ID] != 70 || got[last.ID] != 0 {
		t.Errorf("got %v, want 30 for the source, 70 for the join and 0 for the last", got)
	}
}
