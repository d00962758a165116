package driver

import (
	"github.com/gamelan-dataflow/gamelan/crossplan"
	"github.com/gamelan-dataflow/gamelan/internal/graph"
)

// survey is the part of the graph that an action needs: all that its roots
// depend on, as far back as what is stored.
type survey struct {
	table     *stageTable
	operators []*graph.Operator // parents first
	uses      map[*graph.Operator]int
	forced    map[*graph.Operator]bool // by an edge that needs its parent stored
}

func newSurvey(table *stageTable, roots []*graph.Operator) *survey {
	s := &survey{table: table, uses: map[*graph.Operator]int{}, forced: map[*graph.Operator]bool{}}
	for _, root := range roots {
		s.visit(root)
	}
	return s
}

func (s *survey) visit(op *graph.Operator) {
	if s.uses[op]++; s.uses[op] > 1 {
		return
	}
	if s.table.stored[op.ID] == nil {
		for _, edge := range op.Edges {
			if edge.All || edge.Stored {
				s.forced[edge.From] = true
			}
			s.visit(edge.From)
		}
	}
	s.operators = append(s.operators, op)
}

// mustStore reports whether an operator's output goes to blocks. Storing what
// two consumers share runs it once, and keeps what is fused a tree.
func (s *survey) mustStore(op *graph.Operator) bool {
	return s.table.life(op) != graph.Fused || s.forced[op] || s.uses[op] > 1 && !op.Cheap
}

// problem lists the operators for crossplan.
func (s *survey) problem() []crossplan.Operator {
	ops := make([]crossplan.Operator, len(s.operators))
	for i, op := range s.operators {
		ops[i] = crossplan.Operator{ID: op.ID, Parents: op.Parents, Bytes: op.Estimate, Tasks: op.Partitions}
		if stored := s.table.stored[op.ID]; stored != nil {
			ops[i].Parents, ops[i].Bytes, ops[i].StoredOn = nil, stored.first().RawBytes, stored.storedOn
		}
	}
	return ops
}
