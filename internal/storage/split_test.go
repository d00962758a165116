package storage_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"github.com/gamelan-dataflow/gamelan/internal/storage"
)

func TestSplitsCoverEachByteOnce(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		var files []storage.File
		for i, size := range rapid.SliceOfN(rapid.Int64Range(0, 3000), 0, 8).Draw(t, "sizes") {
			files = append(files, storage.File{Path: fmt.Sprint(i, rapid.SampledFrom([]string{".txt", ".gz"}).Draw(t, "kind")), Size: size})
		}
		rules := rapid.SliceOf(rapid.SampledFrom([]storage.SplitRule{storage.Uncut, storage.WithEmpty})).Draw(t, "rules")
		count := max(0, rapid.IntRange(-20, 20).Draw(t, "count"))
		splits := storage.Split(files, count, rapid.Int64Range(0, 5000).Draw(t, "size"), rules...)
		if splits.Len() < 1 || count > 0 && splits.Len() != count {
			t.Fatalf("%d partitions, for a count of %d", splits.Len(), count)
		}
		var pieces []storage.Piece
		for p := range splits.Len() {
			pieces = slices.AppendSeq(pieces, splits.Pieces(p))
		}
		for _, f := range files {
			n, at := 0, int64(0)
			for ; len(pieces) > 0 && pieces[0].Path == f.Path && pieces[0].Start == at; pieces = pieces[1:] {
				n, at = n+1, pieces[0].End
			}
			switch whole := strings.HasSuffix(f.Path, ".gz") || slices.Contains(rules, storage.Uncut); {
			case at != f.Size, f.Size > 0 && whole && n != 1, f.Size == 0 && (n > 1 || (n == 1) != slices.Contains(rules, storage.WithEmpty)):
				t.Fatalf("%d pieces cover %d bytes of %v", n, at, f)
			}
		}
		if len(pieces) > 0 {
			t.Fatalf("%v are left over", pieces)
		}
	})
}

func TestLargeCompressedFilesTakeAPartitionEach(t *testing.T) {
	splits := storage.Split(slices.Repeat([]storage.File{{Path: "a.zst", Size: 1 << 30}}, 3), 0, 0)
	for p := range max(3, splits.Len()) {
		if pieces := slices.Collect(splits.Pieces(p)); len(pieces) != 1 {
			t.Errorf("partition %d has %d pieces", p, len(pieces))
		}
	}
}
