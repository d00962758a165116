package shuffle

import (
	"flag"
	"fmt"
	"io/fs"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"testing"

	"pgregory.net/rapid"
)

// TestMain fixes the seed of the properties; -rapid.seed overrides it.
func TestMain(m *testing.M) {
	for name, value := range map[string]string{"rapid.seed": "1", "rapid.nofailfile": "true"} {
		if err := flag.Set(name, value); err != nil {
			fmt.Fprintln(os.Stderr, err)
			os.Exit(1)
		}
	}
	m.Run()
}

type record struct{ key, value string }

func byKey(a, b record) int { return strings.Compare(a.key, b.key) }

func stablySorted(records []record) []record {
	return slices.SortedStableFunc(slices.Values(records), byKey)
}

// drawRecords returns records whose values number them. Their keys tie for
// about as long as a prefix, a slot or a mark, end in the bytes that pad a
// prefix or mark a finished run, and are often prefixes of one another.
func drawRecords(t *rapid.T) []record {
	n := rapid.SampledFrom([]int{3000, 300, 25, 2, 1, 0}).Draw(t, "records")
	common := rapid.SampledFrom([]int{0, 6, 8, 13, 126, maxMark - 2}).Draw(t, "common")
	longest := rapid.SampledFrom([]int{3, 20, 0}).Draw(t, "longest")
	alphabet := rapid.SampledFrom([]string{"\x00a\xff", "\x00", "\xff", "abcdefghijklmnopqrstuvwxyz"}).Draw(t, "alphabet")
	rng := rand.New(rand.NewPCG(rapid.Uint64().Draw(t, "seed"), 0))
	records := make([]record, n)
	for i := range records {
		key := []byte(strings.Repeat(alphabet[len(alphabet)-1:], common))
		for range rng.IntN(longest + 1) {
			key = append(key, alphabet[rng.IntN(len(alphabet))])
		}
		records[i] = record{string(key), strconv.Itoa(i)}
	}
	if n > 0 && rng.IntN(8) == 0 {
		records[n/2].value = strings.Repeat("larger than a chunk ", chunkSize/19)
	}
	return records
}

func drawCompression(t *rapid.T) Compression {
	return rapid.SampledFrom([]Compression{S2, Zstd, Uncompressed}).Draw(t, "compression")
}

func collect(records Records) (all []record, _ error) {
	for key, value, ok := records.Next(); ok; key, value, ok = records.Next() {
		all = append(all, record{string(key), string(value)})
	}
	return all, records.Err()
}

// wantRecords returns a check of what a read gave.
func wantRecords(t rapid.TB, want []record) func([]record, error) {
	return func(got []record, err error) {
		t.Helper()
		if err != nil {
			t.Fatal(err)
		}
		for i := range min(len(got), len(want)) {
			if got[i] != want[i] {
				t.Fatalf("record %d is %.600q, want %.600q", i, got[i], want[i])
			}
		}
		if len(got) != len(want) {
			t.Fatalf("there are %d records, want %d", len(got), len(want))
		}
	}
}

func filesUnder(dir string) (files []string) {
	_ = filepath.WalkDir(dir, func(path string, entry fs.DirEntry, err error) error {
		if err == nil && !entry.IsDir() {
			files = append(files, path)
		}
		return nil
	})
	return files
}
