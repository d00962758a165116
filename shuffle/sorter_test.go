package shuffle

import (
	"bytes"
	"encoding/binary"
	"errors"
	"math/rand/v2"
	"os"
	"slices"
	"testing"

	"pgregory.net/rapid"

	"github.com/gamelan-dataflow/gamelan/lineage"
)

func newScratch(dir string, memory int64, how Compression) *Scratch {
	return NewStore(dir, nil).Scratch(testBlock, memory, how)
}

// listed reads records from a slice, and then ends with err.
type listed struct {
	records []record
	err     error
}

func (l *listed) Next() (key, value []byte, ok bool) {
	if len(l.records) == 0 {
		return nil, nil, false
	}
	r := l.records[0]
	l.records = l.records[1:]
	return []byte(r.key), []byte(r.value), true
}

func (l *listed) Err() error { return l.err }

func runOf(records []record, err error) Run { return func() Records { return &listed{records, err} } }

func TestSorterSortsStablyInAnyMemory(t *testing.T) {
	dir := t.TempDir()
	rapid.Check(t, func(t *rapid.T) {
		records, memory := drawRecords(t), rapid.SampledFrom([]int64{1 << 30, 64 << 10, 16 << 10}).Draw(t, "memory")
		scratch := newScratch(dir, memory, drawCompression(t))
		defer scratch.Close()
		sorter := scratch.Sorter(memory)
		defer sorter.Close()
		var size int64
		for _, r := range records {
			sorter.Add([]byte(r.key), []byte(r.value))
			size += int64(len(r.key) + len(r.value))
		}
		wantRecords(t, stablySorted(records))(collect(must(sorter.Sorted())))
		if spilled := scratch.Spilled() > 0; size > memory && !spilled || memory == 1<<30 && spilled || len(filesUnder(dir)) > 0 {
			t.Fatalf("%d bytes in a memory of %d spilled %d, and left %v", size, memory, scratch.Spilled(), filesUnder(dir))
		}
	})
}

func TestADamagedSpillIsAnError(t *testing.T) {
	dir := t.TempDir()
	scratch := newScratch(dir, 1<<20, S2)
	sorter := scratch.Sorter(1000)
	defer sorter.Close()
	for i := range 100 {
		sorter.Add([]byte{byte(i)}, nil)
	}
	if err := os.Truncate(filesUnder(dir)[1], 0); err != nil {
		t.Fatal(err)
	}
	records, err := sorter.Sorted()
	if err == nil {
		_, err = collect(records)
	}
	if scratch.Close(); !errors.Is(err, ErrDamaged) || len(filesUnder(dir)) > 0 {
		t.Errorf("got %v, and left %v", err, filesUnder(dir))
	}
}

func TestMergePrefersEarlierRunsAtAnyWidth(t *testing.T) {
	dir := t.TempDir()
	rapid.Check(t, func(t *rapid.T) {
		records, n := drawRecords(t), rapid.SampledFrom([]int{1, 2, 3, 8, 9, 17, 70}).Draw(t, "runs")
		var runs []Run
		for i := range n {
			runs = append(runs, runOf(stablySorted(records[i*len(records)/n:(i+1)*len(records)/n]), nil))
		}
		scratch := newScratch(dir, rapid.SampledFrom([]int64{1, 1 << 30}).Draw(t, "memory"), S2)
		defer scratch.Close()
		wantRecords(t, stablySorted(records))(collect(must(scratch.Merge(runs, 0))))
	})
}

func TestMergeStopsAtARunsError(t *testing.T) {
	broken := errors.New("broken")
	merged := mergeRuns([]Run{runOf([]record{{"a", ""}, {"z", ""}}, nil), runOf([]record{{"b", ""}}, broken)})
	if got, err := collect(merged); len(got) != 2 || !errors.Is(err, broken) {
		t.Errorf("got %v, %v; want a and b, and then the error", got, err)
	}
}

func TestGroupsMayBeLeftPartlyRead(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		records, most := stablySorted(drawRecords(t)), rapid.SampledFrom([]int{0, 1, 2, 1 << 20}).Draw(t, "read")
		var want, got []record
		seen := map[string]int{}
		for _, r := range records {
			if seen[r.key]++; seen[r.key] == 1 {
				want = append(want, record{r.key, "starts"})
			}
			if seen[r.key] <= most {
				want = append(want, r)
			}
		}
		groups := ReadGroups(&listed{records: records}, nil)
		for group, ok := groups.NextGroup(); ok; group, ok = groups.NextGroup() {
			got = append(got, record{string(group), "starts"})
			for range most {
				key, value, ok := groups.Next()
				if !ok {
					break
				}
				got = append(got, record{string(key), string(value)})
			}
		}
		wantRecords(t, want)(got, groups.Err())
	})
}

func TestASpoolIsReadManyTimesAndReused(t *testing.T) {
	dir := t.TempDir()
	rapid.Check(t, func(t *rapid.T) {
		scratch := newScratch(dir, 0, drawCompression(t))
		defer scratch.Close()
		spool := scratch.Spool(rapid.SampledFrom([]int64{0, 500, 1 << 30}).Draw(t, "memory"))
		for range 2 {
			var want []record
			for _, r := range drawRecords(t) {
				spool.Add([]byte(r.key))
				want = append(want, record{key: r.key})
			}
			for range rapid.IntRange(0, 2).Draw(t, "reads") {
				var got []record
				err := spool.Each(func(row []byte) { got = append(got, record{key: string(row)}) })
				wantRecords(t, want)(got, err)
			}
			if spool.Reset(); len(filesUnder(dir)) > 0 {
				t.Fatalf("Reset left %v", filesUnder(dir))
			}
		}
	})
}

// sortIntoRanges takes records through all three stages of a sort.
func sortIntoRanges(dir string, records []record, maps, n int, memory int64) (ranges [][]record) {
	store := NewStore(dir, NewPool(1<<30))
	defer store.Close()
	scratch := store.Scratch(testBlock, 1<<30, S2)
	read := func(id lineage.BlockID, from, to int) Records {
		return ReadRecords(must(store.Read(lineage.Span{Block: id, From: from, To: to})))
	}
	var blocks []lineage.BlockID
	var marks []record
	for i := range maps {
		id := lineage.BlockID{Partition: i}
		w := store.Create(id, WriteOptions{})
		runs := NewRunWriter(w, memory, maps, n)
		for _, r := range records[i*len(records)/maps : (i+1)*len(records)/maps] {
			runs.Add([]byte(r.key), []byte(r.value))
		}
		runs.Close()
		must(w.Close())
		blocks, marks = append(blocks, id), append(marks, must(collect(read(id, 0, 1)))...)
	}

	keys := []Range{{}}
	must(0, ChooseBounds(scratch, &listed{records: marks}, n, func(bound []byte) {
		bound = bytes.Clone(bound)
		keys[len(keys)-1].High, keys[len(keys)-1].Bounded = bound, true
		keys = append(keys, Range{Low: bound})
	}))
	for _, r := range keys {
		var runs []Run
		for _, id := range blocks {
			for _, span := range must(r.Overlaps(id, read(id, 0, 1))) {
				runs = append(runs, func() Records { return r.Clip(read(id, span.From, span.To)) })
			}
		}
		ranges = append(ranges, must(collect(must(scratch.Merge(runs, 0)))))
	}
	return ranges
}

func TestRangesAreATotalOrderThatKeepsEqualKeysTogether(t *testing.T) {
	dir := t.TempDir()
	rapid.Check(t, func(t *rapid.T) {
		records, n := drawRecords(t), rapid.SampledFrom([]int{7, 2, 1, 40}).Draw(t, "ranges")
		ranges := sortIntoRanges(dir, records, rapid.IntRange(1, 5).Draw(t, "maps"), n, rapid.SampledFrom([]int64{32 << 10, 1 << 30}).Draw(t, "memory"))
		wantRecords(t, stablySorted(records))(slices.Concat(ranges...), nil)
		if len(records) > 0 && len(ranges) != n {
			t.Fatalf("there are %d ranges, want %d", len(ranges), n)
		}
		ranges = slices.DeleteFunc(ranges, func(r []record) bool { return len(r) == 0 })
		for i := 1; i < len(ranges); i++ {
			if before := ranges[i-1]; before[len(before)-1].key == ranges[i][0].key {
				t.Fatalf("the key %q is in two ranges", ranges[i][0].key)
			}
		}
	})
}

func TestRangesAreAboutEven(t *testing.T) {
	const rows, n = 40_000, 10
	rng := rand.New(rand.NewPCG(1, 2))
	for name, key := range map[string]func(i int) uint64{
		"random":    func(int) uint64 { return rng.Uint64() },
		"ascending": func(i int) uint64 { return uint64(i) },
		"skewed":    func(int) uint64 { return uint64(rng.ExpFloat64() * 1e6) },
	} {
		records := make([]record, rows)
		for i := range records {
			records[i].key = string(binary.BigEndian.AppendUint64(nil, key(i)))
		}
		for _, maps := range []int{1, 4, 50} {
			for i, r := range sortIntoRanges(t.TempDir(), records, maps, n, 256<<10) {
				if len(r) < rows/n*3/4 || len(r) > rows/n*5/4 {
					t.Errorf("%s keys from %d maps: range %d has %d rows, of %d in %d", name, maps, i, len(r), rows, n)
				}
			}
		}
	}
}
