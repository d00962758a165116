package statestore

import (
	"bytes"
	"encoding/binary"
	"fmt"
	"maps"
	"math/rand/v2"
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/gamelan-dataflow/gamelan/internal/storage"
	"github.com/gamelan-dataflow/gamelan/lineage"
	"github.com/gamelan-dataflow/gamelan/shuffle"
)

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

type fixture struct {
	*testing.T
	files  *storage.Files
	folder *Folder
	table  Table
}

func newFixture(t *testing.T) *fixture {
	f := &fixture{T: t, files: storage.NewFiles("/")}
	f.folder = Open(f.files, t.TempDir())
	t.Cleanup(must(f.folder.Lock(t.Context(), Owner{}, nil)))
	return f
}

// write applies changes in some number of segments.
func (f *fixture) write(changes map[string]Entry, tasks int) {
	store := shuffle.NewStore(f.TempDir(), nil)
	defer store.Close()
	kept, keys := f.table.Kept(), slices.Sorted(maps.Keys(changes))
	var run Run
	for p := range tasks {
		within := RangeOf(p, tasks)
		old := f.table[kept:].Read(f.Context(), f.files, within)
		w := NewWriter(func() (Draft, error) { return f.folder.Create(f.Context(), 1) }, store.Scratch(lineage.BlockID{}, 1<<20, 0).Sorter(1<<20))
		for _, key := range keys {
			if within.Holds([]byte(key)) {
				old.Before([]byte(key), w.Add)
				w.Add([]byte(key), changes[key].Append(nil))
			}
		}
		old.Before(nil, w.Add)
		run = append(run, must(w.Finish())...)
		must(0, old.Close())
	}
	f.table = f.table.Replace(kept, run)
	must(0, f.folder.Locate(f.table))
}

func keyOf(i int) string { return string(AppendKey(nil, fmt.Append(nil, i))) }

func same(x, y Entry) bool { return x.Live == y.Live && x.Due == y.Due && bytes.Equal(x.Row, y.Row) }

func TestATableIsAMap(t *testing.T) {
	const keys = 6000
	f, model, dice := newFixture(t), map[string]Entry{}, rand.New(rand.NewPCG(1, 2))
	for round := range 40 {
		changes := map[string]Entry{}
		for range 1 << dice.IntN(13) {
			e := Entry{true, Never, bytes.Repeat([]byte{byte(round)}, 1<<dice.IntN(9))}
			if kind := dice.IntN(4); kind == 0 {
				e = Entry{}
			} else if kind == 1 {
				e.Due = int64(dice.IntN(20) - 10)
			}
			changes[keyOf(dice.IntN(keys))] = e
		}
		f.write(changes, 1+dice.IntN(4))
		maps.Copy(model, changes)

		tasks := 1 + dice.IntN(3)
		within, after := RangeOf(dice.IntN(tasks), tasks), int64(dice.IntN(20)-10)
		scanned, due := map[string]Entry{}, map[string]bool{}
		scan := f.table.Read(t.Context(), f.files, within)
		scan.Before(nil, func(key, value []byte) { scanned[string(key)] = ParseEntry(bytes.Clone(value)) })
		must(0, scan.Close())
		must(0, f.table.Due(t.Context(), f.files, within, after, after+3, func(key []byte) { due[string(key)] = true }))
		finder, stride := f.table.Read(t.Context(), f.files, within), 1<<dice.IntN(10)
		var all []string
		for i := range keys {
			all = append(all, keyOf(i))
		}
		for i, key := range slices.Sorted(slices.Values(all)) {
			want := model[key]
			if !within.Holds([]byte(key)) {
				want = Entry{}
			} else if i%stride == 0 && !same(must(finder.Find([]byte(key))), want) {
				t.Fatalf("round %d: key %q is not found as %v", round, key, want)
			}
			if !same(scanned[key], want) || want.Live && want.Due > after && want.Due <= after+3 && !due[key] {
				t.Fatalf("round %d: key %q is scanned as %v and due: %v; want %v", round, key, scanned[key], due[key], want)
			}
		}
		must(0, finder.Close())
	}
}

func TestRangesAreThoseOfAShuffle(t *testing.T) {
	for _, n := range []int{1, 2, 3, 7, 64, 1000} {
		for i := range 2000 {
			key := []byte(keyOf(i))
			if p := shuffle.Partition(Canonical(key), n); !RangeOf(p, n).Holds(key) {
				t.Fatalf("%d is shuffled to partition %d of %d, whose range is %v", binary.BigEndian.Uint64(key), p, n, RangeOf(p, n))
			}
		}
	}
}

func TestMergingIsLogarithmic(t *testing.T) {
	const base, change, batches = 500 << 20, 256 << 10, 10_000
	table, written, mostRuns := Table{{{Size: base}}}, int64(0), 0
	for range batches {
		kept := table.Kept()
		size := change + table[kept:].Size()
		table, written = table.Replace(kept, Run{{Size: size}}), written+size
		mostRuns = max(mostRuns, len(table))
	}
	if times := written / (change * batches); times > 8 || mostRuns > 24 {
		t.Errorf("each change was written %d times, in up to %d runs", times, mostRuns)
	}
}

func TestDamageIsReported(t *testing.T) {
	f, changes := newFixture(t), map[string]Entry{}
	for i := range 500 {
		changes[keyOf(i)] = Entry{true, Never, []byte("some value")}
	}
	f.write(changes, 1)
	path := f.table[0][0].File.Path
	sound := must(os.ReadFile(path))
	for at := len(header); at < len(sound); at += 37 {
		harmed := bytes.Clone(sound)
		harmed[at] ^= 4
		must(0, os.WriteFile(path, harmed, 0o666))
		must(0, f.folder.Locate(f.table))
		r := f.table.Read(t.Context(), f.files, Everything)
		r.Before(nil, func(_, _ []byte) {})
		if err := r.Close(); err == nil || !strings.Contains(err.Error(), path+" is damaged") {
			t.Fatalf("with byte %d changed: %v", at, err)
		}
	}

	text := must(Record{Batch: 17}.encode())
	if _, err := parseRecord("r", bytes.Replace(text, []byte(`:17`), []byte(`:18`), 1)); err == nil {
		t.Error("a changed record is believed")
	}
	if _, err := parseRecord("r", bytes.Replace(text, []byte(`stream":1`), []byte(`stream":2`), 1)); err == nil || !strings.Contains(err.Error(), "upgrade") {
		t.Errorf("a later version: %v", err)
	}
}
