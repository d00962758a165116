package keyed

import (
	"math"
	"math/rand/v2"
	"slices"
	"strconv"
	"testing"

	"github.com/gamelan-dataflow/gamelan/internal/batch"
	"github.com/gamelan-dataflow/gamelan/internal/rel"
)

func ints(values ...int64) batch.Batch {
	return batch.Batch{Len: len(values), Columns: []*batch.Vector{{Type: rel.Int64.Type(), Len: len(values), Ints: values}}}
}

// Among so many keys, some agree in the bits of hash that a table keeps.
func TestTableTellsCollidingKeysApart(t *testing.T) {
	random, types := rand.New(rand.NewPCG(1, 2)), []rel.Type{rel.Int64.Type(), rel.Text.Type()}
	table, numbers, collisions := NewTable(types), map[int64]int32{}, 0
	var l Lookup
	for range 150 {
		b := batch.NewBuilder(types)
		var drawn []int64
		for range batch.Rows {
			n := random.Int64N(600_000)
			drawn = append(drawn, n)
			b.AddValues([]rel.Value{rel.IntValue(n % 700), rel.TextValue(strconv.FormatInt(n/700, 2))})
		}
		for i, id := range table.Find(&l, b.Batch) {
			if want, known := numbers[drawn[i]]; known && id != want || !known && id != -1 {
				t.Fatalf("key %d is found as %d; it is known (%v) as %d", drawn[i], id, known, want)
			}
		}
		for i, id := range table.Insert(&l, b.Batch) {
			if want, known := numbers[drawn[i]]; known && id != want {
				t.Fatalf("key %d has numbers %d and %d", drawn[i], want, id)
			}
			numbers[drawn[i]] = id
		}
		if collisions += len(l.wrong); table.Len() != len(numbers) {
			t.Fatalf("the table has %d keys, want %d", table.Len(), len(numbers))
		}
	}
	if collisions == 0 {
		t.Error("no keys collided")
	}
}

func TestIndexOfIntegersAtTheEnds(t *testing.T) {
	probes := []int64{math.MinInt64, math.MinInt64 + 1, -1, 0, 63, 64, math.MaxInt64 - 1, math.MaxInt64}
	for _, keys := range [][]int64{{math.MaxInt64, math.MaxInt64 - 1}, {math.MinInt64}, {math.MinInt64, math.MaxInt64}, {64, 0, 64, -1}, {}} {
		x := NewIndex(ints(keys...), []bool{false}, 1<<20)
		for i, id := range x.Find(&Lookup{}, ints(probes...)) {
			var got, want []int32
			for row, key := range keys {
				if key == probes[i] {
					want = append(want, int32(row))
				}
			}
			if id >= 0 {
				got = x.Rows(id)
			}
			if !slices.Equal(got, want) {
				t.Errorf("%d is in rows %v of %v", probes[i], got, keys)
			}
		}
	}
}

func TestHashSpreadsRegularKeys(t *testing.T) {
	const parts, keys = 16, 1 << 16
	for _, stride := range []int64{1, 32, 1000, 1 << 32} {
		values := make([]int64, keys)
		for i := range values {
			values[i] = int64(i) * stride
		}
		// A spill divides what one part of a shuffle was given.
		var counts [parts * parts]int
		first, second := new(Hasher).Hash(ints(values...)), (&Hasher{Seed: 1}).Hash(ints(values...))
		for i := range values {
			counts[Part(first[i], parts)*parts+Part(second[i], parts)]++
		}
		if most := slices.Max(counts[:]); most > 2*keys/len(counts) {
			t.Errorf("with stride %d, one of %d parts has %d of %d keys", stride, len(counts), most, keys)
		}
	}
}
