package stateops

import (
	"github.com/gamelan-dataflow/gamelan/internal/codec"
	"github.com/gamelan-dataflow/gamelan/internal/graph"
	"github.com/gamelan-dataflow/gamelan/shuffle"
)

// Decode adds an operator to a graph that emits what fn makes of some rows. The
// value of a key that was removed is zero.
func Decode[K, S, T any](g *graph.Graph, rows Rows, fn func(key K, value S, emit func(T))) *graph.Node[T] {
	n := graph.New[T](g, rows.Operator)
	keys, states := graph.KeyCodecOf[K](n.Operator), codecOf[S](n.Operator)
	n.Compute = func(t *graph.Task, p int, emit func(T)) {
		var k keeper
		var key K
		var value, zero S
		rows.Each(t, n.Operator, p, func(canonical, row []byte) {
			t.Check(n.Operator, keys.Decode(k.keep(canonical, keys.Aliases()), &key))
			if value = zero; len(row) > 0 {
				_, err := states.Decode(k.keep(row, states.Aliases()), &value)
				t.Check(n.Operator, err)
			}
			fn(key, value, emit)
		})
	}
	return n
}

func codecOf[T any](op *graph.Operator) *codec.Codec[T] {
	c, err := codec.For[T]()
	op.Refuse(err)
	return c
}

// keeper copies bytes that a decoded value would otherwise go on pointing into.
type keeper struct{ shuffle.Keeper }

func (k *keeper) keep(src []byte, aliases bool) []byte {
	if aliases {
		return k.Keep(src)
	}
	return src
}
