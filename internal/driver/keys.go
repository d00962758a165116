package driver

import (
	"fmt"
	"strconv"
	"strings"

	"github.com/gamelan-dataflow/gamelan/internal/graph"
	"github.com/gamelan-dataflow/gamelan/internal/history"
)

// keyring names a run's operators in the history.
//
// A key holds no line number and no parameter, so that it outlasts edits and
// other inputs: it comes from what the operator and its nearest ancestors are.
// Lines only tell apart operators that are alike in all that, by the order in
// which the run meets them. Each round of a loop therefore has the same keys.
type keyring struct {
	known map[keyPlace]history.Key
	alike map[string]int
}

// keyPlace is an operator as this build of the program has it.
type keyPlace struct {
	self    keyCall
	parents [2]keyCall
}

type keyCall struct {
	kind, name, rows, site string
	life                   graph.Life
}

func newKeyring() keyring { return keyring{map[keyPlace]history.Key{}, map[string]int{}} }

func callOf(op *graph.Operator) keyCall { return keyCall{op.Kind, op.Name, op.Type, op.Site, op.Life} }

func (k keyring) key(op *graph.Operator) history.Key {
	place := keyPlace{self: callOf(op)}
	for i := range min(len(op.Edges), len(place.parents)) {
		place.parents[i] = callOf(op.Edges[i].From)
	}
	key, known := k.known[place]
	if !known {
		const generations = 3
		shape := shapeOf(op, generations)
		key = history.KeyOf(shape, strconv.Itoa(k.alike[shape]))
		k.known[place] = key
		k.alike[shape]++
	}
	return key
}

func shapeOf(op *graph.Operator, generations int) string {
	file, _, _ := strings.Cut(op.Site, ":")
	shape := fmt.Sprintf("%s %q %s %s %d(", op.Kind, op.Name, op.Type, file, op.Life)
	for i := 0; i < min(len(op.Edges), 2) && generations > 1; i++ {
		shape += shapeOf(op.Edges[i].From, generations-1)
	}
	return shape + ")"
}
