package remote_test

import (
	"bytes"
	"errors"
	"io"
	"os"
	"testing"

	"github.com/gamelan-dataflow/gamelan/internal/remote"
	"github.com/gamelan-dataflow/gamelan/shuffle"
)

func TestGetIsTheInverseOfPut(t *testing.T) {
	t.Parallel()
	file := inProcess(t, 1, 1)
	d := open(t, file, nil)
	if size := must(os.Stat(must(os.Executable()))).Size(); d.Shipped() != size {
		t.Errorf("the first job shipped %d bytes of a program of %d", d.Shipped(), size)
	}
	if again := open(t, file, nil).Shipped(); again != 0 {
		t.Errorf("the second job shipped %d bytes", again)
	}

	block := d.blocks(d.stage("write 1000000", 1))[0]
	store := shuffle.NewStore(t.TempDir(), nil)
	must(writeNoise(store, block.ID, 1000000))
	var want bytes.Buffer
	must(d, store.Export(&want, block.ID))
	get := func() ([]byte, error) {
		r := must(d.Get(t.Context(), block.Worker, block.ID))
		defer r.Close()
		return io.ReadAll(r)
	}
	if got := must(get()); !bytes.Equal(got, want.Bytes()) {
		t.Errorf("got %d bytes that are not the block's %d", len(got), want.Len())
	}
	block.ID.Attempt++
	if _, err := get(); err == nil || errors.Is(err, remote.ErrUnreachable) {
		t.Errorf("a missing block gave %v", err)
	}
}
