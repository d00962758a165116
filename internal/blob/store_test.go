package blob_test

import (
	"encoding/hex"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/gamelan-dataflow/gamelan/internal/blob"
)

func put(t *testing.T, store *blob.Store, content string) []byte {
	t.Helper()
	sum, err := store.Put(strings.NewReader(content))
	if err != nil {
		t.Fatal(err)
	}
	return sum
}

func TestStore(t *testing.T) {
	dir := t.TempDir()
	store, err := blob.OpenDurable(dir)
	if err != nil {
		t.Fatal(err)
	}
	kept, old, recent := put(t, store, "abc"), put(t, store, "old"), put(t, store, "recent")
	if got := hex.EncodeToString(kept); got != "ba7816bf8f01cfea414140de5dae2223b00361a396177a9cb410ff61f20015ad" {
		t.Errorf("abc is named %s", got)
	}
	if path := store.Path([]byte("../../x")); filepath.Dir(path) != dir {
		t.Errorf("a name from the wire leads to %s", path)
	}

	for _, sum := range [][]byte{kept, old} {
		if err := os.Chtimes(store.Path(sum), time.Time{}, time.Now().Add(-2*time.Hour)); err != nil {
			t.Fatal(err)
		}
	}
	if err := store.Sweep([][]byte{kept}, time.Now().Add(-time.Hour)); err != nil {
		t.Fatal(err)
	}
	if data, err := store.Read(kept); string(data) != "abc" || err != nil || !store.Has(recent) || store.Has(old) {
		t.Errorf("after a sweep: kept is %q (%v), recent present %t, old present %t", data, err, store.Has(recent), store.Has(old))
	}

	if err := os.WriteFile(store.Path(kept), []byte("abd"), 0o600); err != nil {
		t.Fatal(err)
	}
	if _, err := store.Read(kept); err == nil || !strings.Contains(err.Error(), "damaged") {
		t.Errorf("a changed blob gave %v", err)
	}
}
