package rdd

import (
	"math"
	"math/rand/v2"
	"slices"
	"sort"

	"github.com/gamelan-dataflow/gamelan/internal/codec"
	"github.com/gamelan-dataflow/gamelan/internal/graph"
)

// random returns a partition's generator, the same in every attempt and run.
func random(seed int64, partition int) *rand.Rand {
	// Small neighbouring seeds are scrambled first, so their streams are unrelated.
	scramble := rand.NewPCG(uint64(seed), uint64(partition))
	return rand.New(rand.NewPCG(scramble.Uint64(), scramble.Uint64()))
}

// drawing maps rows with a generator. Which numbers a row draws depends on its place.
func drawing[T, U any](d Dataset[T], seed int64, o options, fn func(rng *rand.Rand, row T, emit func(U))) Dataset[U] {
	parent, out := narrow[U](d, o.with("seed", seed))
	out.n.Edges[0].Positional, out.n.Sifts = true, true
	out.n.Compute = func(t *graph.Task, p int, emit func(U)) {
		rng := random(seed, p)
		parent.Each(t, p, func(row T) { fn(rng, row, emit) })
	}
	return out
}

// sample takes each row about fraction(row) times.
func (d Dataset[T]) sample(seed int64, o options, fractions []float64, fraction func(T) float64) Dataset[T] {
	replace := o.replacement
	o.replacement = false
	for _, f := range fractions {
		o.require(f >= 0 && f <= 1 || replace && f >= 0 && f <= 1e6, "a fraction of %v is outside 0 to 1, or to a million with replacement", f)
	}
	return keysKept(drawing(d, seed, o.with("replacement", replace), func(rng *rand.Rand, row T, emit func(T)) {
		f := fraction(row)
		if !replace {
			if rng.Float64() < f {
				emit(row)
			}
			return
		}
		// The arrivals of a Poisson process before time f.
		for at := rng.ExpFloat64(); at < f; at += rng.ExpFloat64() {
			emit(row)
		}
	}), d.n.Operator)
}

// Sample takes each row with the given probability, or with [WithReplacement]
// that many times on average. A seed gives the same rows of the same partitions.
func (d Dataset[T]) Sample(fraction float64, seed int64, opts ...Option) Dataset[T] {
	return d.sample(seed, optionsOf(opts).with("fraction", fraction), []float64{fraction}, func(T) float64 { return fraction })
}

// SampleByKey is like [Dataset.Sample], with a fraction for each key. Keys that
// have none are left out.
func SampleByKey[K comparable, V any](d Dataset[Pair[K, V]], fractions map[K]float64, seed int64, opts ...Option) Dataset[Pair[K, V]] {
	o := optionsOf(opts)
	keys, err := codec.KeyFor[K]()
	o.require(err == nil, "%w", err)
	canonical := func(buf []byte, key K) []byte {
		buf = keys.Append(buf, &key)
		return buf
	}
	byKey := make(map[string]float64, len(fractions))
	var all []float64
	for key, f := range fractions {
		if all = append(all, f); err == nil {
			byKey[string(canonical(nil, key))] = f
		}
	}
	slices.Sort(all)
	return d.sample(seed, o, all, func(p Pair[K, V]) float64 { return byKey[string(canonical(make([]byte, 0, 32), p.Key))] })
}

// RandomSplit divides the rows at random among as many datasets as there are
// weights, in proportion to them. Each row is in exactly one.
func (d Dataset[T]) RandomSplit(weights []float64, seed int64) []Dataset[T] {
	o := options{}.with("weights", weights).with("seed", seed)
	var total float64
	ends, labels := make([]float64, len(weights)), make([]graph.Label, len(weights))
	for i, w := range weights {
		o.require(w >= 0 && !math.IsInf(w, 0), "a weight of %v is negative or not finite", w)
		total += w
		ends[i], labels[i] = total, o.label()
	}
	o.require(total > 0, "the weights add up to %v", total)
	return branches(d, labels, o, true, func(partition int) func(T) (int, error) {
		rng := random(seed, partition)
		return func(T) (int, error) {
			at := rng.Float64() * total
			return sort.Search(len(ends)-1, func(i int) bool { return at < ends[i] }), nil
		}
	})
}

// TakeSample returns n rows chosen at random, in random order, or all the rows
// if there are fewer. With [WithReplacement] it returns n, unless there are none.
func TakeSample[T any](d Dataset[T], n int, seed int64, opts ...Option) ([]T, error) {
	o := optionsOf(opts)
	byKey := func(p Pair[uint64, T]) uint64 { return p.Key }
	if !o.replacement {
		ranked := drawing(d, seed, o, func(rng *rand.Rand, row T, emit func(Pair[uint64, T])) { emit(KV(rng.Uint64(), row)) })
		return Values(least(ranked, n, graph.OrderBy(byKey, false))).Collect()
	}
	o.replacement = false
	o.require(n >= 0, "cannot take %d rows", n)
	numbered := ZipWithIndex(d).stored(graph.Cached, o)
	defer numbered.Uncache()
	count, err := numbered.Count()
	if count == 0 {
		return nil, err
	}
	rng, draws := random(seed, 0), map[int64][]uint64{}
	for draw := range uint64(n) {
		position := rng.Int64N(count)
		draws[position] = append(draws[position], draw)
	}
	drawn := FlatMap(numbered, func(p Pair[T, int64], emit func(Pair[uint64, T])) {
		for _, draw := range draws[p.Value] {
			emit(KV(draw, p.Key))
		}
	})
	return Values(least(drawn, n, graph.OrderBy(byKey, false))).Collect()
}
