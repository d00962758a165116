package adapttest

import (
	"context"
	"encoding/json"
	"os"
	"path/filepath"
	"syscall"
	"testing"

	"github.com/gamelan-dataflow/gamelan/internal/remote"
	"github.com/gamelan-dataflow/gamelan/rdd"
)

type resumedArgs struct{ Mark string }

// resumed caches a merged stage and a split one. If there is a mark to make, its
// first driver then dies, and the next must find their partitions.
var resumed = rdd.Define("resumed", func(c *rdd.Context, a resumedArgs) ([]pair, error) {
	split := join("inner", numbered(c, hotRows, 8, hotKey), numbered(c, coldRows, 8, coldKey), rdd.Partitions(8))
	both := split.Filter(func(p pair) bool { return p.Key%1000 == 0 }).Cache().Union(rdd.ReduceByKey(numbered(c, tinyRows, 40, tinyKey), plus).Cache())
	if _, err := both.Count(); err != nil {
		return nil, err
	}
	if _, err := rdd.Once(c, func(context.Context) (rdd.None, error) {
		if a.Mark != "" && os.Mkdir(a.Mark, 0o700) == nil {
			return rdd.None{}, syscall.Kill(os.Getpid(), syscall.SIGKILL)
		}
		return rdd.None{}, nil
	}); err != nil {
		return nil, err
	}
	return both.Sample(0.5, 1).Collect()
})

func TestALaterDriverReadsMergedAndSplitStages(t *testing.T) {
	want, r := run(t, "local", resumed, resumedArgs{})
	wantNote(t, r, "merged", true)
	wantNote(t, r, "skewed", true)

	client, err := remote.Dial(clusterFile(t))
	if err != nil {
		t.Fatal(err)
	}
	defer client.Close()
	dir := t.TempDir()
	job := remote.Submission{ID: "resumed", Name: "resumed", Binary: os.Args[0], Dir: dir, Args: []string{"--mark", filepath.Join(dir, "mark")}}
	if err := client.Submit(t.Context(), job); err != nil {
		t.Fatal(err)
	}
	status, result, err := client.Wait(t.Context(), job.ID)
	if err != nil || status.State != remote.Succeeded || status.Starts != 2 {
		t.Fatalf("the job ended as %+v, %v; want it to succeed under its second driver", status, err)
	}
	var got []pair
	if err := json.Unmarshal(result, &got); err != nil {
		t.Fatal(err)
	}
	wantRows(t, "under the second driver", got, want)
}
