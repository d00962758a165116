package shuffle

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"testing"

	"pgregory.net/rapid"

	"github.com/gamelan-dataflow/gamelan/lineage"
)

var testBlock = lineage.BlockID{Stage: 1, Partition: 2, Attempt: 3}

func whole() lineage.Span { return lineage.Span{Block: testBlock, To: AllSegments} }

// writeBlock writes records to the segments that their positions name.
func writeBlock(t rapid.TB, s *Store, opts WriteOptions, segments ...[]record) lineage.Block {
	t.Helper()
	w := s.Create(testBlock, opts)
	// Segments take turns, as they do in a shuffle.
	for i, more := 0, true; more; i++ {
		more = false
		for segment, records := range segments {
			if i < len(records) {
				w.AddRecord(segment, []byte(records[i].key), []byte(records[i].value))
				more = true
			}
		}
	}
	b, err := w.Close()
	if err != nil {
		t.Fatal(err)
	}
	return b
}

func readAll(r *Reader, err error) ([]record, error) {
	if err != nil {
		return nil, err
	}
	return collect(ReadRecords(r))
}

// sendAndRead reads a span as another process would.
func sendAndRead(s *Store, span lineage.Span) ([]record, error) {
	var stream bytes.Buffer
	if err := s.Send(&stream, span); err != nil {
		return nil, err
	}
	return readAll(ReadStream(&stream))
}

func TestEverySpanComesBackByEveryRoad(t *testing.T) {
	dir := t.TempDir()
	rapid.Check(t, func(t *rapid.T) {
		segments := make([][]record, rapid.IntRange(0, 5).Draw(t, "segments"))
		for i := range segments {
			segments[i] = drawRecords(t)
		}
		room := rapid.SampledFrom([]int64{0, 100 << 10, 1 << 30}).Draw(t, "pool")
		pool := NewPool(room)
		s, other := NewStore(filepath.Join(dir, "a"), pool), NewStore(filepath.Join(dir, "b"), nil)
		defer other.Close()
		defer s.Close()
		b := writeBlock(t, s, WriteOptions{Compression: drawCompression(t), Raw: rapid.Bool().Draw(t, "raw")}, segments...)
		if want := len(slices.Concat(segments...)); b.Digest.Rows != int64(want) {
			t.Fatalf("the block has %d rows, want %d", b.Digest.Rows, want)
		}
		var exported bytes.Buffer
		if err := errors.Join(s.Export(&exported, testBlock), other.Import(testBlock, &exported)); err != nil {
			t.Fatal(err)
		}

		from := rapid.IntRange(0, len(segments)).Draw(t, "from")
		span := lineage.Span{Block: testBlock, From: from, To: rapid.IntRange(from, len(segments)).Draw(t, "to")}
		for _, store := range []*Store{s, other} {
			wantRecords(t, slices.Concat(segments[span.From:span.To]...))(readAll(store.Read(span)))
			wantRecords(t, slices.Concat(segments[span.From:span.To]...))(sendAndRead(store, span))
		}

		if err := s.Drop(testBlock.Stage); err != nil || pool.free.Load() != room || len(filesUnder(s.dir)) > 0 {
			t.Fatalf("after Drop (%v), %d of %d bytes are free, and %v are left", err, pool.free.Load(), room, filesUnder(s.dir))
		}
	})
}

// smallFile writes a block of three frames, and returns its file and where its frames end.
func smallFile(t *testing.T, how Compression) (s *Store, file []byte, ends []int) {
	s = NewStore(t.TempDir(), nil)
	rows := slices.Repeat([]record{{"key", "a value that compresses well"}}, 4)
	writeBlock(t, s, WriteOptions{Compression: how}, rows, rows[:1], rows[:3])
	b, err := s.find(testBlock)
	if err != nil {
		t.Fatal(err)
	}
	for _, e := range b.entries {
		ends = append(ends, int(e.offset)+int(e.size))
	}
	return s, must(os.ReadFile(b.path)), ends
}

// wantDamaged replaces a block's file, and reads it both in a store that has
// never seen it and, if it is the frames that suffered, in one that has its index.
func wantDamaged(t *testing.T, s *Store, file []byte, inFrames bool, what string) {
	t.Helper()
	if err := os.WriteFile(s.path(testBlock), file, 0o600); err != nil {
		t.Fatal(err)
	}
	stores := []*Store{NewStore(s.dir, nil)}
	if inFrames {
		stores = append(stores, s)
	}
	for _, store := range stores {
		_, readErr := readAll(store.Read(whole()))
		_, sendErr := sendAndRead(store, whole())
		if !errors.Is(readErr, ErrDamaged) || !errors.Is(sendErr, ErrDamaged) {
			t.Fatalf("%s: reading gave %v, and sending %v", what, readErr, sendErr)
		}
	}
}

func flipped(data []byte, i int) []byte {
	data = bytes.Clone(data)
	data[i] ^= 0x10
	return data
}

func TestAnyFlippedByteInAFileIsDetected(t *testing.T) {
	for _, how := range []Compression{S2, Zstd, Uncompressed} {
		s, file, ends := smallFile(t, how)
		// The last byte is the format's version.
		for i := range len(file) - 1 {
			wantDamaged(t, s, flipped(file, i), i < ends[2], fmt.Sprintf("%s, byte %d", compressionNames[how], i))
		}
	}
}

func TestAFileOfAnotherVersionIsRefused(t *testing.T) {
	s, file, _ := smallFile(t, S2)
	err := NewStore(s.dir, nil).Import(testBlock, bytes.NewReader(flipped(file, len(file)-1)))
	if err == nil || err.Error() != "the block has format version 17, and this release reads version 1" {
		t.Error(err)
	}
}

// The lengths include zero and the end of each frame.
func TestAFileCutAnywhereIsDetected(t *testing.T) {
	s, file, ends := smallFile(t, S2)
	for n := range file {
		wantDamaged(t, s, file[:n], n < ends[2], fmt.Sprint("cut to ", n))
		other := NewStore(filepath.Join(s.dir, "other"), nil)
		if err := other.Import(testBlock, bytes.NewReader(file[:n])); !errors.Is(err, ErrDamaged) || len(filesUnder(other.dir)) > 0 {
			t.Fatalf("importing %d bytes gave %v, and left %v", n, err, filesUnder(other.dir))
		}
	}
}

func TestAStreamThatIsCutOrChangedIsDetected(t *testing.T) {
	s, _, _ := smallFile(t, S2)
	var stream bytes.Buffer
	if err := s.Send(&stream, whole()); err != nil {
		t.Fatal(err)
	}
	for i := range stream.Len() {
		for _, data := range [][]byte{stream.Bytes()[:i], flipped(stream.Bytes(), i)} {
			if _, err := readAll(ReadStream(bytes.NewReader(data))); !errors.Is(err, ErrDamaged) {
				t.Fatalf("byte %d of %d: %v", i, len(data), err)
			}
		}
	}
}

func TestSpansFollowOneAnotherInAStream(t *testing.T) {
	s, stream := NewStore(t.TempDir(), nil), new(bytes.Buffer)
	segments := [][]record{{{"a", "1"}}, nil, {{"b", "2"}, {"c", "3"}}}
	writeBlock(t, s, WriteOptions{}, segments...)
	for i := range segments {
		if err := s.Send(stream, lineage.Span{Block: testBlock, From: i, To: i + 1}); err != nil {
			t.Fatal(err)
		}
	}
	for _, want := range segments {
		wantRecords(t, want)(readAll(ReadStream(stream)))
	}
}

func TestOnlyASmallBlockIsInline(t *testing.T) {
	s, rows := NewStore(t.TempDir(), nil), []record{{"a", "1"}, {"b", "2"}}
	b := writeBlock(t, s, WriteOptions{Inline: 100}, rows)
	wantRecords(t, rows)(readAll(ReadStream(bytes.NewReader(b.Inline))))
	if files := filesUnder(s.dir); len(files) > 0 {
		t.Errorf("an inline block made %v", files)
	}
	if b = writeBlock(t, s, WriteOptions{Inline: 40}, rows, rows); b.Inline != nil {
		t.Errorf("a block of %d bytes is inline", b.Bytes)
	}
	wantRecords(t, slices.Concat(rows, rows))(readAll(s.Read(whole())))
}

func TestADigestCoversRowsSegmentsAndOrder(t *testing.T) {
	a, b, c := record{"a", "1"}, record{"b", "2"}, record{"a1", ""}
	digest := func(how Compression, segments ...[]record) lineage.Digest {
		return writeBlock(t, NewStore(t.TempDir(), nil), WriteOptions{Digest: true, Compression: how}, segments...).Digest
	}
	want := digest(S2, []record{a, b})
	if got := digest(Zstd, []record{a, b}); got != want {
		t.Error("compression changes the digest")
	}
	if got := digest(S2, []record{b, a}); !got.SameRows(want) || got.Order == want.Order {
		t.Error("another order should change only Order")
	}
	for i, other := range [][][]record{{{a}, {b}}, {{c, b}}, {{a, a}}} {
		if digest(S2, other...).SameRows(want) {
			t.Errorf("block %d has other rows, and the same digest", i)
		}
	}
}

func TestFramesThatAreKeptNeverChange(t *testing.T) {
	for _, how := range []Compression{S2, Uncompressed} {
		s := NewStore(t.TempDir(), nil)
		w := s.Create(testBlock, WriteOptions{Compression: how})
		var want, got []byte
		for i := range 50_000 {
			row := fmt.Appendf(nil, "row %d", i)
			w.Add(0, row)
			want = append(want, row...)
		}
		must(w.Close())
		var kept [][]byte
		for r := must(s.Read(whole())); ; {
			data, _, err := r.Next(true)
			if errors.Is(err, io.EOF) {
				break
			}
			kept = append(kept, must(data, err))
		}
		if got = slices.Concat(kept...); len(kept) < 2 || !bytes.Equal(got, want) {
			t.Errorf("%s: %d frames hold other bytes than were written", compressionNames[how], len(kept))
		}
	}
}

func TestCompressionResumesAfterRowsThatDoNotCompress(t *testing.T) {
	const size = 1 << 20
	w, noise := NewStore(t.TempDir(), nil).Create(testBlock, WriteOptions{}), rand.NewChaCha8([32]byte{})
	for i := range 8 * size / 1024 {
		row := make([]byte, 1024)
		if i < size/1024 {
			must(noise.Read(row))
		}
		w.Add(0, row)
	}
	if b := must(w.Close()); b.Bytes < size || b.Bytes > 3*size {
		t.Errorf("1 MiB of noise and 7 of zeros take %d bytes", b.Bytes)
	}
}

func TestWhatIsRereadIsCompressedOnlyToHalf(t *testing.T) {
	for _, test := range []struct {
		noise            int // bytes in each row of 1,000; the rest are zeros
		reread, compress bool
	}{{700, false, true}, {700, true, false}, {300, true, true}} {
		w, noise := NewStore(t.TempDir(), nil).Create(testBlock, WriteOptions{Reread: test.reread}), rand.NewChaCha8([32]byte{})
		for range 500 {
			row := make([]byte, 1000)
			must(noise.Read(row[:test.noise]))
			w.Add(0, row)
		}
		if b := must(w.Close()); b.Bytes < b.RawBytes != test.compress {
			t.Errorf("%+v: %d bytes are stored as %d", test, b.RawBytes, b.Bytes)
		}
	}
}

func TestABlockThatCannotBeWrittenFreesItsMemory(t *testing.T) {
	notAFolder := filepath.Join(t.TempDir(), "file")
	if err := os.WriteFile(notAFolder, nil, 0o600); err != nil {
		t.Fatal(err)
	}
	pool := NewPool(200 << 10)
	w := NewStore(notAFolder, pool).Create(testBlock, WriteOptions{Compression: Uncompressed})
	for range 1000 {
		w.Add(0, make([]byte, 1000))
	}
	if _, err := w.Close(); err == nil || pool.free.Load() != 200<<10 {
		t.Errorf("Close gave %v, and left %d bytes free", err, pool.free.Load())
	}
}

// Every process, of any release that shares a cluster, must agree on this.
func TestPartitionIsTheTopOfAKeysXXH3(t *testing.T) {
	// The reference implementation hashes no bytes to 0x2d06800538d394c2.
	if got := Partition(nil, 1<<16); got != 0x2d06 {
		t.Errorf("got %#x", got)
	}
}
