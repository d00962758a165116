package modeltest

import (
	"cmp"
	"iter"
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/gamelan-dataflow/gamelan/rdd"
)

type (
	row     = rdd.Pair[string, int64]
	dataset = rdd.Dataset[row]
)

// order is what an operator promises about the order of its rows.
type order int

const (
	kept  order = iota // specified if that of its inputs is
	lost               // unspecified
	total              // specified whatever its inputs' is
)

// operator is one step of a pipeline, written once for the engine and once for
// slices. n is the step's parameter, from 1 up.
type operator struct {
	name   string
	engine func(a, b dataset, n int, opts []rdd.Option) dataset
	model  func(a, b []row, n int) []row

	order      order
	needsOrder bool // its rows depend on the order of its inputs'
	multiplies bool // it may give a row for each pair with equal keys
	spills     bool // it holds rows, and must spill them under a small budget
}

// compose treats its arguments as the maps x → hi·x + lo on 32-bit words. It is
// associative and not commutative, so it shows any change of order.
func compose(f, g int64) int64 {
	fHi, fLo, gHi, gLo := uint32(f>>32)|1, uint32(f), uint32(g>>32)|1, uint32(g)
	return int64(fHi*gHi)<<32 | int64(gHi*fLo+gLo)
}

// digest depends on every value and on their order.
func digest(values iter.Seq[int64]) (sum int64) {
	for v := range values {
		sum = sum*1_000_003 + v + 1
	}
	return sum
}

func digestOf(values []int64) int64 { return digest(slices.Values(values)) }

func add(x, y int64) int64    { return x + y }
func lowBits(v int64) int64   { return v & 7 }
func rowLowBits(r row) int64  { return lowBits(r.Value) }
func byLowBits(x, y row) int  { return cmp.Compare(rowLowBits(x), rowLowBits(y)) }
func byKey(x, y row) int      { return strings.Compare(x.Key, y.Key) }
func byWholeRow(x, y row) int { return cmp.Or(byKey(x, y), cmp.Compare(x.Value, y.Value)) }
func text(v int64) string     { return strconv.FormatInt(v, 36) }

func number(s string) int64 {
	v, _ := strconv.ParseInt(s, 36, 64)
	return v
}

func rekey(r row, n int) row { return row{Key: key(r.Value & 0xffff % int64(n*n*n)), Value: r.Value} }

// both is the value of a joined row.
func both(l, r rdd.Optional[int64]) int64 {
	v := 31*l.Value + r.Value
	if !l.Found {
		v += 1 << 40
	}
	if !r.Found {
		v += 1 << 50
	}
	return v
}

func found(v int64) rdd.Optional[int64] { return rdd.Optional[int64]{Value: v, Found: true} }

func mapped(rows []row, fn func(row) row) (out []row) {
	for _, r := range rows {
		out = append(out, fn(r))
	}
	return out
}

func filtered(rows []row, keep func(row) bool) []row {
	return slices.DeleteFunc(slices.Clone(rows), func(r row) bool { return !keep(r) })
}

func sorted(rows []row, by func(x, y row) int) []row {
	return slices.SortedStableFunc(slices.Values(rows), by)
}

func grouped(rows []row) map[string][]int64 {
	groups := map[string][]int64{}
	for _, r := range rows {
		groups[r.Key] = append(groups[r.Key], r.Value)
	}
	return groups
}

func perKey(rows []row, fn func([]int64) int64) (out []row) {
	for k, values := range grouped(rows) {
		out = append(out, row{Key: k, Value: fn(values)})
	}
	return out
}

func reduced(fn func(x, y int64) int64) func(a, _ []row, _ int) []row {
	return func(a, _ []row, _ int) []row {
		return perKey(a, func(values []int64) int64 {
			acc := values[0]
			for _, v := range values[1:] {
				acc = fn(acc, v)
			}
			return acc
		})
	}
}

func highestFirst(values []int64) []int64 {
	return slices.SortedStableFunc(slices.Values(values), func(x, y int64) int { return cmp.Compare(lowBits(y), lowBits(x)) })
}

func set(rows []row) map[row]bool {
	has := map[row]bool{}
	for _, r := range rows {
		has[r] = true
	}
	return has
}

func joined(loneLeft, loneRight bool) func(a, b []row, _ int) []row {
	return func(a, b []row, _ int) (out []row) {
		lefts, rights := grouped(a), grouped(b)
		for _, l := range a {
			for _, r := range rights[l.Key] {
				out = append(out, row{Key: l.Key, Value: both(found(l.Value), found(r))})
			}
			if loneLeft && rights[l.Key] == nil {
				out = append(out, row{Key: l.Key, Value: both(found(l.Value), rdd.Optional[int64]{})})
			}
		}
		for _, r := range b {
			if loneRight && lefts[r.Key] == nil {
				out = append(out, row{Key: r.Key, Value: both(rdd.Optional[int64]{}, found(r.Value))})
			}
		}
		return out
	}
}

func matched(want bool) func(a, b []row, _ int) []row {
	return func(a, b []row, _ int) []row {
		rights := grouped(b)
		return filtered(a, func(r row) bool { return (rights[r.Key] != nil) == want })
	}
}

func same(a, _ []row, _ int) []row { return a }

var byLength = rdd.NewPartitioner(5, func(k string) int { return len(k) % 5 })

// sortRows is the operator that gives any dataset a specified order.
const sortRows = 0

var operators = []operator{
	sortRows: {name: "SortBy row", order: total,
		engine: func(a, _ dataset, _ int, o []rdd.Option) dataset {
			return rdd.SortBy(a, func(r row) row { return r }, o...)
		},
		model: func(a, _ []row, _ int) []row { return sorted(a, byWholeRow) }},
	{name: "SortBy descending",
		engine: func(a, _ dataset, _ int, o []rdd.Option) dataset {
			return rdd.SortBy(a, rowLowBits, append(o, rdd.Descending())...)
		},
		model: func(a, _ []row, _ int) []row { return sorted(a, func(x, y row) int { return byLowBits(y, x) }) }},
	{name: "SortByKey",
		engine: func(a, _ dataset, _ int, o []rdd.Option) dataset { return rdd.SortByKey(a, o...) },
		model:  func(a, _ []row, _ int) []row { return sorted(a, byKey) }},
	{name: "SortByKey descending",
		engine: func(a, _ dataset, _ int, o []rdd.Option) dataset {
			return rdd.SortByKey(a, append(o, rdd.Descending())...)
		},
		model: func(a, _ []row, _ int) []row { return sorted(a, func(x, y row) int { return byKey(y, x) }) }},
	{name: "SortWithinPartitions", spills: true,
		engine: func(a, _ dataset, _ int, _ []rdd.Option) dataset {
			return rdd.SortWithinPartitions(a.Coalesce(1), rowLowBits)
		},
		model: func(a, _ []row, _ int) []row { return sorted(a, byLowBits) }},

	{name: "Map",
		engine: func(a, _ dataset, n int, _ []rdd.Option) dataset {
			return rdd.Map(a, func(r row) row { return rekey(r, n) })
		},
		model: func(a, _ []row, n int) []row { return mapped(a, func(r row) row { return rekey(r, n) }) }},
	{name: "MapValues",
		engine: func(a, _ dataset, _ int, _ []rdd.Option) dataset { return rdd.MapValues(a, lowBits) },
		model: func(a, _ []row, _ int) []row {
			return mapped(a, func(r row) row { return row{Key: r.Key, Value: rowLowBits(r)} })
		}},
	{name: "Filter",
		engine: func(a, _ dataset, n int, _ []rdd.Option) dataset {
			return a.Filter(func(r row) bool { return r.Value%int64(n) == 0 })
		},
		model: func(a, _ []row, n int) []row { return filtered(a, func(r row) bool { return r.Value%int64(n) == 0 }) }},
	{name: "FlatMapValues",
		engine: func(a, _ dataset, _ int, _ []rdd.Option) dataset {
			return rdd.FlatMapValues(a, func(v int64, emit func(int64)) {
				for i := range v % 3 {
					emit(v + i)
				}
			})
		},
		model: func(a, _ []row, _ int) (out []row) {
			for _, r := range a {
				for i := range r.Value % 3 {
					out = append(out, row{Key: r.Key, Value: r.Value + i})
				}
			}
			return out
		}},
	{name: "Split",
		engine: func(a, _ dataset, _ int, _ []rdd.Option) dataset {
			by := rdd.Split(a, func(r row) string { return text(r.Value & 3) }, "0", "1", "2", "3")
			return by["3"].Union(by["0"])
		},
		model: func(a, _ []row, _ int) []row {
			return append(filtered(a, func(r row) bool { return r.Value&3 == 3 }), filtered(a, func(r row) bool { return r.Value&3 == 0 })...)
		}},
	{name: "RandomSplit", order: lost, model: same,
		engine: func(a, _ dataset, n int, _ []rdd.Option) dataset {
			parts := a.RandomSplit([]float64{1, 2}, int64(n))
			return parts[0].Union(parts[1])
		}},
	{name: "Union",
		engine: func(a, b dataset, _ int, _ []rdd.Option) dataset { return a.Union(b) },
		model:  func(a, b []row, _ int) []row { return slices.Concat(a, b) }},

	{name: "Cache", model: same, engine: func(a, _ dataset, _ int, _ []rdd.Option) dataset { return a.Cache() }},
	{name: "Uncache", model: same, engine: func(a, _ dataset, _ int, _ []rdd.Option) dataset { a.Uncache(); return a }},
	{name: "Checkpoint", model: same, engine: func(a, _ dataset, _ int, _ []rdd.Option) dataset { return a.Checkpoint() }},
	{name: "Coalesce", model: same, engine: func(a, _ dataset, n int, _ []rdd.Option) dataset { return a.Coalesce(n) }},
	{name: "Repartition", order: lost, model: same,
		engine: func(a, _ dataset, n int, _ []rdd.Option) dataset { return a.Repartition(n) }},
	{name: "PartitionByHash", order: lost, model: same,
		engine: func(a, _ dataset, n int, _ []rdd.Option) dataset { return rdd.PartitionByHash(a, n%3+1) }},
	{name: "PartitionBy", order: lost, model: same,
		engine: func(a, _ dataset, _ int, _ []rdd.Option) dataset { return rdd.PartitionBy(a, byLength) }},

	{name: "ZipWithIndex", needsOrder: true,
		engine: func(a, _ dataset, _ int, o []rdd.Option) dataset {
			return rdd.Map(rdd.ZipWithIndex(a, o...), func(p rdd.Pair[row, int64]) row { return row{Key: p.Key.Key, Value: p.Key.Value + p.Value} })
		},
		model: func(a, _ []row, _ int) []row {
			out := slices.Clone(a)
			for i := range out {
				out[i].Value += int64(i)
			}
			return out
		}},
	{name: "Zip",
		engine: func(a, _ dataset, _ int, o []rdd.Option) dataset {
			return rdd.Map(rdd.Zip(a, rdd.Map(a, rowLowBits), o...), func(j rdd.Joined[row, int64]) row { return row{Key: j.Left.Key, Value: j.Left.Value - j.Right} })
		},
		model: func(a, _ []row, _ int) []row {
			return mapped(a, func(r row) row { return row{Key: r.Key, Value: r.Value - rowLowBits(r)} })
		}},
	{name: "Cartesian", order: lost, spills: true,
		engine: func(a, b dataset, _ int, _ []rdd.Option) dataset {
			one := rdd.Distinct(rdd.Map(b, func(row) int64 { return 1 })).Coalesce(2)
			return rdd.Map(rdd.Cartesian(one, a), func(j rdd.Joined[int64, row]) row { return row{Key: j.Right.Key, Value: j.Right.Value + j.Left} })
		},
		model: func(a, b []row, _ int) []row {
			if len(b) == 0 {
				return nil
			}
			return mapped(a, func(r row) row { return row{Key: r.Key, Value: r.Value + 1} })
		}},

	{name: "ReduceByKey", order: lost, spills: true, model: reduced(add),
		engine: func(a, _ dataset, _ int, o []rdd.Option) dataset { return rdd.ReduceByKey(a, add, o...) }},
	{name: "ReduceByKey in order", order: lost, needsOrder: true, spills: true, model: reduced(compose),
		engine: func(a, _ dataset, _ int, o []rdd.Option) dataset { return rdd.ReduceByKey(a, compose, o...) }},
	{name: "AggregateByKey", order: lost, needsOrder: true, spills: true,
		engine: func(a, _ dataset, _ int, o []rdd.Option) dataset {
			return rdd.MapValues(rdd.AggregateByKey(a, func() []int64 { return nil },
				func(acc []int64, v int64) []int64 { return append(acc, v) },
				func(x, y []int64) []int64 { return append(x, y...) }, o...), digestOf)
		},
		model: func(a, _ []row, _ int) []row { return perKey(a, digestOf) }},
	{name: "GroupByKey", order: lost, needsOrder: true, spills: true,
		engine: func(a, _ dataset, _ int, o []rdd.Option) dataset {
			return rdd.MapValues(rdd.GroupByKey(a, o...), digestOf)
		},
		model: func(a, _ []row, _ int) []row { return perKey(a, digestOf) }},
	{name: "MapSortedGroups", order: lost, needsOrder: true, spills: true,
		engine: func(a, _ dataset, _ int, o []rdd.Option) dataset {
			return rdd.MapSortedGroups(a, lowBits, func(k string, values iter.Seq[int64], emit func(row)) {
				emit(row{Key: k, Value: digest(values)})
			}, append(o, rdd.Descending())...)
		},
		model: func(a, _ []row, _ int) []row {
			return perKey(a, func(values []int64) int64 { return digestOf(highestFirst(values)) })
		}},
	{name: "TopByKey", order: lost, needsOrder: true, spills: true,
		engine: func(a, _ dataset, n int, o []rdd.Option) dataset {
			return rdd.MapValues(rdd.TopByKey(a, n, lowBits, o...), digestOf)
		},
		model: func(a, _ []row, n int) []row {
			return perKey(a, func(values []int64) int64 { return digestOf(highestFirst(values)[:min(n, len(values))]) })
		}},
	{name: "CoGroup", order: lost, needsOrder: true, spills: true,
		engine: func(a, b dataset, _ int, o []rdd.Option) dataset {
			return rdd.MapValues(rdd.CoGroup(a, b, o...), func(j rdd.Joined[[]int64, []int64]) int64 { return 7*digestOf(j.Left) + digestOf(j.Right) })
		},
		model: func(a, b []row, _ int) (out []row) {
			lefts, rights := grouped(a), grouped(b)
			for k := range grouped(slices.Concat(a, b)) {
				out = append(out, row{Key: k, Value: 7*digestOf(lefts[k]) + digestOf(rights[k])})
			}
			return out
		}},

	{name: "Distinct", order: lost, spills: true,
		engine: func(a, _ dataset, _ int, o []rdd.Option) dataset { return rdd.Distinct(a, o...) },
		model:  func(a, _ []row, _ int) []row { return slices.Collect(maps.Keys(set(a))) }},
	{name: "Intersection", order: lost, spills: true,
		engine: func(a, b dataset, _ int, o []rdd.Option) dataset { return rdd.Intersection(a, b, o...) },
		model: func(a, b []row, _ int) []row {
			inB := set(b)
			return filtered(slices.Collect(maps.Keys(set(a))), func(r row) bool { return inB[r] })
		}},
	{name: "Subtract", order: lost, spills: true,
		engine: func(a, b dataset, _ int, o []rdd.Option) dataset { return rdd.Subtract(a, b, o...) },
		model: func(a, b []row, _ int) []row {
			inB := set(b)
			return filtered(a, func(r row) bool { return !inB[r] })
		}},

	{name: "Join", order: lost, multiplies: true, spills: true, model: joined(false, false),
		engine: func(a, b dataset, _ int, o []rdd.Option) dataset {
			return rdd.MapValues(rdd.Join(a, rdd.MapValues(b, text), o...), func(j rdd.Joined[int64, string]) int64 { return both(found(j.Left), found(number(j.Right))) })
		}},
	{name: "LeftJoin", order: lost, multiplies: true, spills: true, model: joined(true, false),
		engine: func(a, b dataset, _ int, o []rdd.Option) dataset {
			return rdd.MapValues(rdd.LeftJoin(a, b, o...), func(j rdd.Joined[int64, rdd.Optional[int64]]) int64 { return both(found(j.Left), j.Right) })
		}},
	{name: "RightJoin", order: lost, multiplies: true, spills: true, model: joined(false, true),
		engine: func(a, b dataset, _ int, o []rdd.Option) dataset {
			return rdd.MapValues(rdd.RightJoin(a, b, o...), func(j rdd.Joined[rdd.Optional[int64], int64]) int64 { return both(j.Left, found(j.Right)) })
		}},
	{name: "FullJoin", order: lost, multiplies: true, spills: true, model: joined(true, true),
		engine: func(a, b dataset, _ int, o []rdd.Option) dataset {
			return rdd.MapValues(rdd.FullJoin(a, b, o...), func(j rdd.Joined[rdd.Optional[int64], rdd.Optional[int64]]) int64 { return both(j.Left, j.Right) })
		}},
	{name: "SemiJoin", order: lost, spills: true, model: matched(true),
		engine: func(a, b dataset, _ int, o []rdd.Option) dataset { return rdd.SemiJoin(a, b, o...) }},
	{name: "AntiJoin", order: lost, spills: true, model: matched(false),
		engine: func(a, b dataset, _ int, o []rdd.Option) dataset { return rdd.AntiJoin(a, b, o...) }},
}
