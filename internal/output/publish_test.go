package output

import (
	"errors"
	"os"
	"path/filepath"
	"testing"
)

// The lock that keeps a job's commit away also mends what a killed one has left.
func TestAStreamAppendsUnderTheOutputsLock(t *testing.T) {
	dir := t.TempDir()
	held := Held{
		Path: filepath.Join(dir, "out"), Writer: "stream", Mode: Append, Waiting: filepath.Join(dir, "waiting"),
		Parts: []Part{{Name: "part-new", Staged: "staged"}},
	}
	for _, file := range []string{filepath.Join(Spec{Path: held.Path}.beside(setAside), "part-old"), filepath.Join(held.Waiting, "staged")} {
		if err := errors.Join(os.Mkdir(filepath.Dir(file), 0o777), os.WriteFile(file, nil, 0o666)); err != nil {
			t.Fatal(err)
		}
	}
	if err := New(nil).Publish(t.Context(), held); err != nil {
		t.Fatal(err)
	}
	for _, name := range []string{"part-old", "part-new"} {
		if _, err := os.Stat(filepath.Join(held.Path, name)); err != nil {
			t.Error(err)
		}
	}
}
