package e2e

import (
	"encoding/binary"
	"os"
	"testing"
)

// frameHeader is the size of a frame's header, whose second field, at offset 8,
// is that of its payload. Package shuffle has the format.
const frameHeader = 21

func TestDamagedShuffleFileIsRebuilt(t *testing.T) {
	t.Parallel()
	damages := map[string]func(file []byte) []byte{
		"flipped byte": func(file []byte) []byte {
			file[frameHeader] ^= 1
			return file
		},
		"flipped byte in the index": func(file []byte) []byte {
			file[len(file)-20] ^= 1
			return file
		},
		"empty":                   func([]byte) []byte { return nil },
		"cut at a frame boundary": func(file []byte) []byte { return file[:frameHeader+binary.LittleEndian.Uint32(file[8:])] },
	}
	// With one slot in all, the reducer has to give it up for the map task.
	for name, workers := range map[string]int{"one slot in all": 1, "two workers": 2} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			c := startCluster(t, 1, workers)
			try := func(t *testing.T, damage func([]byte) []byte, flags ...string) {
				u := newUser(t, c)
				u.close("reduce", 0)
				r := u.job("sums", flags...)
				u.await(r, "reduce", 0, workers)
				maps := len(u.visits("map"))
				for _, path := range c.blocks(c.holder()) {
					file, err := os.ReadFile(path)
					check(t, err)
					check(t, os.WriteFile(path, damage(file), 0o600))
				}
				u.open("reduce")
				if counted := result[int](r); counted != defaultRows {
					t.Errorf("the counter is %d, want %d", counted, defaultRows)
				}
				u.wroteSums(defaultRows)
				if len(u.visits("map")) == maps {
					t.Error("no map output was rebuilt")
				}
				c.isIdle()
			}
			for name, damage := range damages {
				t.Run(name, func(t *testing.T) { try(t, damage) })
			}
			t.Run("and the job wraps the failure", func(t *testing.T) { try(t, damages["empty"], "--variant", "wrap") })
		})
	}
}
