package adapttest

import (
	"fmt"
	"iter"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/gamelan-dataflow/gamelan/rdd"
)

const tinyRows, tinyKeys, tinyParts, tinyShuffleParts = 3000, 300, 70, 66

func tinyKey(i int64) int64 { return i * 7 % tinyKeys }
func plus(a, b int64) int64 { return a + b }

type tinyArgs struct {
	Then, Dir string
	Exact     bool // ask for the partitions that there would be anyway, which forbids merging
}

var tiny = rdd.Define("tiny", func(c *rdd.Context, a tinyArgs) ([]pair, error) {
	var opts []rdd.Option
	if a.Exact {
		opts = append(opts, rdd.Partitions(tinyShuffleParts))
	}
	sums := rdd.ReduceByKey(numbered(c, tinyRows, tinyParts, tinyKey), plus, opts...)
	switch a.Then {
	case "partitions":
		return rdd.MapPartitions(sums, func(t *rdd.Task, rows iter.Seq[pair], emit func(pair)) error {
			emit(rdd.KV(int64(-1), int64(t.Partition())))
			rows(func(p pair) bool { emit(p); return true })
			return nil
		}).Collect()
	case "count":
		n, err := sums.Count()
		return []pair{{Value: n}}, err
	case "shuffle":
		return rdd.ReduceByKey(rdd.Map(sums, func(p pair) pair { return rdd.KV(p.Key%5, p.Value) }), plus, rdd.Partitions(3)).Collect()
	case "sort":
		return rdd.SortByKey(numbered(c, tinyRows, tinyParts, tinyKey), opts...).Collect()
	case "cache":
		// Later actions number the cache's rows, and read them by partition.
		kept := sums.Cache()
		if _, err := kept.Count(); err != nil {
			return nil, err
		}
		places := rdd.Map(rdd.ZipWithIndex(kept), func(p rdd.Pair[pair, int64]) pair { return rdd.KV(p.Key.Key, p.Value) })
		return places.Union(rdd.ReduceByKey(kept, plus), kept.Sample(0.5, 1)).Collect()
	case "write":
		return nil, rdd.WriteText(rdd.Map(sums, func(p pair) string { return fmt.Sprint(p) }), a.Dir)
	}
	return sums.Collect()
})

func tinySums() []pair {
	sums := make([]pair, tinyKeys)
	for _, p := range plain(tinyRows, tinyKey) {
		sums[p.Key] = rdd.KV(p.Key, sums[p.Key].Value+p.Value)
	}
	return sums
}

func TestASmallShuffleIsReadByFewTasks(t *testing.T) {
	rows, r := onBoth(t, tiny, tinyArgs{})
	wantRows(t, "sums", sorted(rows), tinySums())
	// Collect computes 64 partitions, and then the rest.
	if got, want := tasks(r), []int{tinyParts, 16, 2}; !slices.Equal(got, want) {
		t.Errorf("the stages have %v tasks, want %v", got, want)
	}
}

func TestMergingMovesNoRow(t *testing.T) {
	for _, then := range []string{"partitions", "count", "shuffle", "sort", "cache"} {
		t.Run(then, func(t *testing.T) {
			got, merged := onBoth(t, tiny, tinyArgs{Then: then})
			want, exact := run(t, "local", tiny, tinyArgs{Then: then, Exact: true})
			wantRows(t, "beside one task a partition", got, want)
			wantNote(t, merged, "merged into 16 tasks", true)
			wantNote(t, exact, "merged", false)
		})
	}
}

func TestAMergedTaskWritesAFileForEachPartition(t *testing.T) {
	write := func(platform string, exact bool) (parts []string) {
		dir := filepath.Join(t.TempDir(), "out")
		_, r := run(t, platform, tiny, tinyArgs{Then: "write", Dir: dir, Exact: exact})
		wantNote(t, r, "merged", !exact)
		files, _ := filepath.Glob(filepath.Join(dir, "part-*"))
		for _, file := range files {
			data, err := os.ReadFile(file)
			if err != nil {
				t.Fatal(err)
			}
			parts = append(parts, string(data))
		}
		return parts
	}
	want := write("local", true)
	if lines := strings.Count(strings.Join(want, ""), "\n"); lines != tinyKeys {
		t.Fatalf("%d lines, want %d", lines, tinyKeys)
	}
	for _, platform := range []string{"local", "cluster"} {
		if got := write(platform, false); !slices.Equal(got, want) {
			t.Errorf("%s: the files hold %q, want %q", platform, got, want)
		}
	}
}
