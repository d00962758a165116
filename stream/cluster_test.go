package stream_test

import (
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/gamelan-dataflow/gamelan/internal/clustertest"
	"github.com/gamelan-dataflow/gamelan/internal/remote"
	"github.com/gamelan-dataflow/gamelan/rdd"
)

func TestBatchesOnACluster(t *testing.T) {
	s, cluster := newSite(t), clustertest.Start(t, clustertest.Options{Workers: 2, Slots: 2})
	s.put("1", "a", "b", "a")
	must(s.count(rdd.Cluster(cluster.File), rdd.Platform("cluster"), rdd.SplitSize(2)))
	s.expect("totals", "a=2", "b=1")

	client := must(remote.Dial(cluster.File))
	defer client.Close()
	flags := []string{"--dir", s.dir, "--state", s.path("state"), "--follow", "--platform=cluster"}
	must(0, client.Submit(t.Context(), remote.Submission{ID: "follower", Name: "counting", Binary: must(os.Executable()), Args: flags, Dir: s.dir}))
	s.put("2", "c")
	s.await("a=2", "b=1", "c=1")
	s.put("3", "c")
	s.await("a=2", "b=1", "c=2")
	expectError(t, second(s.count()), "is in use by another runner (job follower)")
	runs := slices.DeleteFunc(must(client.Jobs(t.Context())), func(j remote.JobStatus) bool { return !strings.HasPrefix(string(j.ID), "follower.run-") })
	if len(runs) < 2 {
		t.Errorf("the follower's batches are the runs %v", runs)
	}
	must(client.Cancel(t.Context(), "follower"))
	clustertest.Eventually(t, "the state to be free", func() bool { return second(s.count()) == nil })
	s.expect("log", "a", "a", "b", "c", "c")
}
