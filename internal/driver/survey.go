package driver

import (
	"slices"

	"github.com/gamelan-dataflow/gamelan/crossplan"
	"github.com/gamelan-dataflow/gamelan/internal/graph"
	"github.com/gamelan-dataflow/gamelan/internal/history"
	"github.com/gamelan-dataflow/gamelan/lineage"
)

// survey is the part of the graph that an action needs: all that its root
// depends on, as far back as what is stored.
type survey struct {
	table     *stageTable
	operators []*graph.Operator // parents first
	nodes     []*node           // likewise
	byID      map[lineage.OperatorID]*node
}

// node is what an action knows of an operator.
type node struct {
	op      *graph.Operator
	parents []*node
	given   bool // an earlier action stored it
	uses    int
	forced  bool // an edge, a pin or the placement needs it stored

	// holding says that it, or what is fused before it, holds rows. To cut the chain
	// there would move spills and splits, and so the last bits of a sum. It is also set
	// if what is fused after it stops early, where a cut would compute rows that may fail.
	holding bool

	key history.Key
	estimate
	pin, on crossplan.Platform
	stage   *stage // the last that was planned with it
}

func newSurvey(table *stageTable, root *graph.Operator) *survey {
	s := &survey{table: table, byID: map[lineage.OperatorID]*node{}}
	s.visit(root)
	stopped := map[*node]bool{}
	for _, n := range slices.Backward(s.nodes) {
		for _, parent := range n.parents {
			// Collect's limit works row by row: it stops only an action that then fails.
			if (stopped[n] || n.op.Stops && !n.op.Rowwise) && !s.mustStore(parent.op) {
				stopped[parent], parent.holding = true, true
			}
		}
	}
	return s
}

func (s *survey) visit(op *graph.Operator) *node {
	if n := s.byID[op.ID]; n != nil {
		n.uses++
		return n
	}
	n := &node{op: op, uses: 1, given: s.table.stored[op.ID] != nil}
	s.byID[op.ID] = n
	for i := 0; i < len(op.Edges) && !n.given; i++ {
		edge := op.Edges[i]
		parent := s.visit(edge.From)
		parent.forced = parent.forced || edge.All || edge.Stored
		n.parents, n.holding = append(n.parents, parent), n.holding || parent.holding && parent.op.Life == graph.Fused
	}
	n.holding = n.holding || op.Holds > 0
	s.operators, s.nodes = append(s.operators, op), append(s.nodes, n)
	return n
}

func (s *survey) node(op *graph.Operator) *node { return s.byID[op.ID] }
func (s *survey) root() *node                   { return s.nodes[len(s.nodes)-1] }

// mustStore reports whether an operator's output goes to blocks. Storing what
// two consumers share runs it once, and keeps what is fused a tree.
func (s *survey) mustStore(op *graph.Operator) bool {
	n := s.node(op)
	return s.table.life(op) != graph.Fused || n.forced || n.uses > 1 && !op.Cheap
}

// members lists the operators that are fused in a stage, its last one first.
func (s *survey) members(of *stage) []*node {
	seen := map[lineage.OperatorID]bool{}
	for _, in := range of.Inputs {
		seen[in.Operator] = true
	}
	var members []*node
	for next := []*node{s.byID[of.Operator]}; len(next) > 0; next = next[1:] {
		if n := next[0]; !seen[n.op.ID] {
			seen[n.op.ID], members, next = true, append(members, n), append(next, n.parents...)
		}
	}
	return slices.Clip(members)
}
