package shuffle

import (
	"bytes"
	"fmt"
	"maps"
	"math"
	"slices"
	"strconv"
	"testing"

	"pgregory.net/rapid"

	"github.com/gamelan-dataflow/gamelan/internal/codec"
)

// listing gathers a key's values in order, so it shows any that is lost or moved.
func listing() Fold[string, []string] {
	return Fold[string, []string]{
		First:  func(v string) []string { return []string{v} },
		Add:    func(acc []string, v string) []string { return append(acc, v) },
		Values: must(codec.For[string]()), Accumulators: must(codec.For[[]string]()), Slots: new(Slots[[]string]),
	}
}

func valuesByKey(records []record) map[string][]string {
	all := map[string][]string{}
	for _, r := range records {
		all[r.key] = append(all[r.key], r.value)
	}
	return all
}

func TestCombinerFoldsInOrderAndDrainsAlikeEveryTime(t *testing.T) {
	fold := listing()
	rapid.Check(t, func(t *rapid.T) {
		records, memory := drawRecords(t), rapid.SampledFrom([]int64{1 << 30, 64 << 10, 0}).Draw(t, "memory")
		var orders [2][]string
		for attempt := range orders {
			got := map[string][]string{}
			take := func(key []byte, acc *[]string) {
				got[string(key)], orders[attempt] = append(got[string(key)], *acc...), append(orders[attempt], string(key))
			}
			c := NewCombiner(fold, 7, memory, take)
			for _, r := range records {
				c.Add([]byte(r.key), r.value)
			}
			c.Drain(take)
			c.Close()
			if !maps.EqualFunc(got, valuesByKey(records), slices.Equal) || c.Err() != nil {
				t.Fatalf("the values differ, or there is an error: %v", c.Err())
			}
			if !c.Overflowed() && len(orders[attempt]) != len(got) || c.Overflowed() && memory == 1<<30 {
				t.Fatalf("%d keys came out in %d parts; overflowed: %v", len(got), len(orders[attempt]), c.Overflowed())
			}
		}
		if !slices.Equal(orders[0], orders[1]) {
			t.Fatal("a second attempt gave the keys in another order")
		}
	})
}

func TestCombinerNoticesAccumulatorsThatGrow(t *testing.T) {
	const memory, size = 256 << 10, 100
	most := 0
	c := NewCombiner(listing(), 0, memory, func(_ []byte, acc *[]string) { most = max(most, len(*acc)) })
	defer c.Close()
	for range 20 * memory / size {
		c.Add([]byte("one key"), string(make([]byte, size)))
	}
	if most == 0 || most*size > memory {
		t.Errorf("the accumulator grew to %d values of %d bytes", most, size)
	}
}

func TestIndexGivesEachProbeItsMatchesInOrder(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		records := drawRecords(t)
		built := records[:len(records)/2]
		index, want := NewIndex[string](3), valuesByKey(built)
		defer index.Close()
		for _, r := range built {
			index.Add([]byte(r.key), r.value)
		}
		index.Seal()
		check := func(key string, m Match) {
			var got []string
			for m != 0 {
				var value *string
				value, m = index.Row(m)
				got = append(got, *value)
			}
			if !slices.Equal(got, want[key]) {
				t.Fatalf("%q matches %d rows, want %d, or others", key, len(got), len(want[key]))
			}
		}

		var visited []record
		probe := NewProbe(index, func(r *record, m Match) {
			if visited = append(visited, *r); len(visited)%8 == 1 {
				check(r.key, m)
			}
		})
		for _, r := range records {
			probe.Add([]byte(r.key), r)
		}
		probe.Flush()
		wantRecords(t, records)(visited, nil)

		keys := 0
		if index.Each(func(key []byte, m Match) { keys++; check(string(key), m) }); keys != len(want) {
			t.Fatalf("the index has %d keys, want %d", keys, len(want))
		}
	})
}

// Long keys are the only ones that a table knows by their hash. Here that has
// two bits, and equals the first word of some short keys too.
func TestLongKeysThatCollideStayApart(t *testing.T) {
	const keys = 1000
	table, batch := newTable(new(Slots[int]), 0), new(keyBatch)
	keyOf := func(i int) []byte {
		if i < 4 {
			return []byte{byte(i)}
		}
		return fmt.Appendf(nil, "a key that is too long for a slot: %d", i)
	}
	for round, insert := range []bool{false, true, true, false} {
		for i := range keys {
			if key := keyOf(i); len(key) > maxShortKey {
				batch.keys[0], batch.n = batch.addLong(key, uint64(i%4)), 1
			} else {
				batch.add(key)
			}
			table.lookUp(batch, insert)
			value := &table.slots[batch.slots[0]].value
			if round == 1 {
				*value = i
			}
			if batch.found[0] != (round > 1) || round > 1 && *value != i {
				t.Fatalf("round %d: key %d is found: %v, with the value %d", round, i, batch.found[0], *value)
			}
			batch.reset()
		}
	}
	table.each(func(key []byte, i *int) {
		if !bytes.Equal(key, keyOf(*i)) {
			t.Errorf("value %d is under the key %q", *i, key)
		}
	})
}

func TestKeyEncoderAgreesWithTheCodec(t *testing.T) {
	type name string
	agree(t, name(""), "a\x00b")
	agree(t, math.MinInt64, -1, 0, math.MaxInt64)
	agree[uint64](t, 0, 1<<63, math.MaxUint64)
	agree(t, record{"a", "b"}, record{})
}

func agree[K comparable](t *testing.T, keys ...K) {
	t.Helper()
	c := must(codec.KeyFor[K]())
	encoder := NewKeyEncoder(c)
	for _, key := range keys {
		if got, want := encoder.Encode(key), c.Append(nil, &key); !bytes.Equal(got, want) {
			t.Errorf("%#v is %x, want %x", key, got, want)
		}
	}
}

func TestKeeperCopiesOutliveTheirSource(t *testing.T) {
	var keeper Keeper
	var kept [][]byte
	var buf []byte
	for i := range 10_000 {
		buf = strconv.AppendInt(buf[:0], int64(i), 10)
		kept = append(kept, keeper.Keep(buf))
	}
	for i, b := range kept {
		if string(b) != strconv.Itoa(i) || cap(b) != len(b) {
			t.Fatalf("copy %d is %q, with room for %d", i, b, cap(b))
		}
	}
}
