package shuffle

import (
	"fmt"
	"math/rand/v2"
	"testing"

	"github.com/gamelan-dataflow/gamelan/internal/codec"
)

const benchRows = 1 << 20

// benchKeys returns benchRows keys of ten bytes, of so many different ones.
func benchKeys(different int) [][]byte {
	rng, keys, data := rand.New(rand.NewPCG(1, 1)), make([][]byte, benchRows), make([]byte, 0, 10*benchRows)
	for i := range keys {
		data = fmt.Appendf(data, "%010x", uint64(rng.IntN(different))*golden>>24)
		keys[i] = data[10*i:]
	}
	return keys
}

func perRow(b *testing.B) {
	b.ReportMetric(float64(b.Elapsed().Nanoseconds())/float64(b.N)/benchRows, "ns/row")
}

func BenchmarkCombiner(b *testing.B) {
	ints := must(codec.For[int]())
	fold := Fold[int, int]{First: func(v int) int { return v }, Add: func(x, y int) int { return x + y }, Values: ints, Accumulators: ints, Slots: new(Slots[int])}
	for _, different := range []int{1000, 1_000_000} {
		b.Run(fmt.Sprint(different, " keys"), func(b *testing.B) {
			keys := benchKeys(different)
			for b.Loop() {
				c := NewCombiner(fold, 0, 1<<30, nil)
				for _, key := range keys {
					c.Add(key, 1)
				}
				c.Drain(func([]byte, *int) {})
				c.Close()
			}
			perRow(b)
		})
	}
}

func BenchmarkProbe(b *testing.B) {
	keys, index := benchKeys(100_000), NewIndex[int](0)
	for i, key := range keys[:100_000] {
		index.Add(key, i)
	}
	index.Seal()
	probe := NewProbe(index, func(*int, Match) {})
	for b.Loop() {
		for i, key := range keys {
			probe.Add(key, i)
		}
	}
	perRow(b)
}

func BenchmarkSorter(b *testing.B) {
	keys, value := benchKeys(1<<40), make([]byte, 90)
	for _, memory := range []int64{256 << 20, 16 << 20} {
		b.Run(fmt.Sprint(memory>>20, " MiB"), func(b *testing.B) {
			for b.Loop() {
				scratch := newScratch(b.TempDir(), memory, S2)
				sorter := scratch.Sorter(memory)
				for _, key := range keys {
					sorter.Add(key, value)
				}
				for records, more := must(sorter.Sorted()), true; more; {
					_, _, more = records.Next()
				}
				sorter.Close()
				scratch.Close()
			}
			perRow(b)
		})
	}
}

func BenchmarkWriter(b *testing.B) {
	keys, value := benchKeys(1000), make([]byte, 8)
	for how, name := range compressionNames {
		b.Run(name, func(b *testing.B) {
			store := NewStore(b.TempDir(), NewPool(1<<30))
			for b.Loop() {
				w := store.Create(testBlock, WriteOptions{Compression: Compression(how), Memory: 32 << 20})
				for _, key := range keys {
					w.AddRecord(Partition(key, 32), key, value)
				}
				must(0, store.Drop(must(w.Close()).ID.Stage))
			}
			perRow(b)
		})
	}
}
