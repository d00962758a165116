package rdd

import (
	"fmt"
	"slices"

	"github.com/gamelan-dataflow/gamelan/internal/graph"
)

// Split divides the rows among named branches, in one pass: route is called
// once a row, however many actions then use the branches. A name that is not
// among names fails the action.
func Split[T any](d Dataset[T], route func(T) string, names ...string) map[string]Dataset[T] {
	var o options
	index, labels := map[string]int{}, make([]graph.Label, len(names))
	for i, name := range names {
		_, twice := index[name]
		o.require(!twice, "the branch %q is named twice", name)
		index[name], labels[i] = i, graph.Label{Name: name}
	}
	names = slices.Clone(names)
	all := branches(d, labels, o, false, func(int) func(T) (int, error) {
		return func(row T) (int, error) {
			name := route(row)
			if i, ok := index[name]; ok {
				return i, nil
			}
			return 0, fmt.Errorf("a row is routed to %q, which is not among the branches %q", name, names)
		}
	})
	byName := make(map[string]Dataset[T], len(names))
	for i, name := range names {
		byName[name] = all[i]
	}
	return byName
}

func branches[T any](d Dataset[T], labels []graph.Label, o options, positional bool, router func(partition int) func(T) (int, error)) []Dataset[T] {
	var out []Dataset[T]
	for _, n := range graph.Split(d.node(), labels, positional, router) {
		out = append(out, made(d.c, n, o))
	}
	return out
}

// Rejected is a row for which a function returned an error.
type Rejected[T any] struct {
	Row    T
	Reason string // the error's text
}

// Trap is like [TryMap], but sets aside the rows for which fn returns an error.
// fn is called once a row, however many actions use the two results.
func Trap[T, U any](d Dataset[T], fn func(T) (U, error), opts ...Option) (Dataset[U], Dataset[Rejected[T]]) {
	type tried struct {
		value    U
		rejected *Rejected[T]
	}
	results := Map(d, func(row T) tried {
		value, err := fn(row)
		if err != nil {
			return tried{rejected: &Rejected[T]{row, err.Error()}}
		}
		return tried{value: value}
	}, opts...)
	both := Split(results, func(r tried) string {
		if r.rejected != nil {
			return "rejected"
		}
		return "accepted"
	}, "accepted", "rejected")
	return Map(both["accepted"], func(r tried) U { return r.value }),
		Map(both["rejected"], func(r tried) Rejected[T] { return *r.rejected })
}
