package shuffle

import (
	"bytes"
	"errors"
	"os"
	"path/filepath"
	"slices"
	"testing"
)

func TestShelfGivesBackInAnyOrder(t *testing.T) {
	dir := t.TempDir()
	scratch := &Scratch{prefix: filepath.Join(dir, "task")}
	defer scratch.Close()
	shelf, items := scratch.Shelf(), [][]byte{[]byte("short"), {}, bytes.Repeat([]byte("packs well "), 20_000)}
	var places []Place
	for _, item := range items {
		place, err := shelf.Put(item)
		if err != nil {
			t.Fatal(err)
		}
		places = append(places, place)
		for i, place := range slices.Backward(places) {
			if got, err := shelf.Get(place); err != nil || !bytes.Equal(got, items[i]) {
				t.Fatalf("item %d has %d bytes, want %d: %v", i, len(got), len(items[i]), err)
			}
		}
	}
	if _, err := shelf.w.file.WriteAt([]byte("S"), frameHeader); err != nil {
		t.Fatal(err)
	}
	if _, err := shelf.Get(places[0]); !errors.Is(err, ErrDamaged) {
		t.Errorf("reading a changed file gave %v", err)
	}
	shelf.Close()
	if left, err := os.ReadDir(dir); err != nil || len(left) > 0 {
		t.Errorf("the folder still has %v: %v", left, err)
	}
}

func TestDigestIgnoresHowPiecesAreCut(t *testing.T) {
	digest := func(pieces ...[]uint64) *Writer {
		w := &Writer{opts: WriteOptions{Digest: true}}
		for _, hashes := range pieces {
			w.AddPiece(0, []byte{byte(len(hashes))}, len(hashes), hashes)
		}
		return w
	}
	want := digest([]uint64{1, 2, 3}).digest
	if got := digest([]uint64{1}, []uint64{2, 3}).digest; got != want || got.Rows != 3 {
		t.Errorf("the same rows give %v and %v", got, want)
	}
	if got := digest([]uint64{3, 1, 2}).digest; !got.SameRows(want) || got == want {
		t.Errorf("rows in another order give %v, against %v", got, want)
	}
	if got := digest([]uint64{1, 2, 4}).digest; got.SameRows(want) {
		t.Error("other rows give the same digest")
	}
}
