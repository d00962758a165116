package breaches

import (
	"maps"
	"slices"
	"strings"

	"github.com/gamelan-dataflow/gamelan/rdd"
	"github.com/gamelan-dataflow/gamelan/table"
)

func keysOf[M ~map[string]int](m M) (keys []string) {
	for k := range m { // want fills keys
		keys = append(keys, k)
	}
	return keys
}

func anyKey(m map[string]int) string {
	for k := range m { // want returns the first
		return k
	}
	return ""
}

func order(c *rdd.Context, d lines, t table.Table, m map[string]int) {
	for name := range m { // want makes operators.*slices.Sorted
		d = d.Union(rdd.ReadText(c, name))
	}
	for name := range m { // want makes operators
		t = t.Filter(table.Col(name).Eq(1))
	}
	for name := range maps.Keys(m) { // want maps.Keys gives is used unsorted
		rdd.WriteText(d, name)
	}
	rdd.Parallelize(c, slices.Collect(maps.Keys(m))) // want maps.Keys gives is used unsorted
	rdd.Parallelize(c, keysOf(m))

	ids, next := map[string]int{}, 0
	for k := range m { // want numbers the entries
		ids[k] = len(ids)
	}
	for k := range m { // want numbers the entries
		ids[k] = next
		next++
	}
	var text strings.Builder
	for k := range m { // want uses text
		text.WriteString(k)
	}
	joined, best, most := "", "", 0
	for k := range m { // want leaves in joined
		joined += k
	}
	for k, n := range m { // want leaves in best
		if n > most {
			best, most = k, n
		}
	}
	some := map[string]bool{}
	for k := range m { // want stops after some
		if some[k] = true; len(some) == 3 {
			break
		}
	}
	var late []string
	for k := range m { // want fills late
		late = append(late, k)
	}
	use(late[0])
	slices.Sort(late)
	use(ids, joined, best, some, anyKey(m))
}
