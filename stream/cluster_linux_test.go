package stream_test

import (
	"fmt"
	"os"
	"testing"

	"golang.org/x/sys/unix"

	"github.com/gamelan-dataflow/gamelan/internal/clustertest"
	"github.com/gamelan-dataflow/gamelan/internal/remote"
	"github.com/gamelan-dataflow/gamelan/rdd"
)

// private returns the site under a path that leads nowhere in any other process.
func (s site) private() site {
	const unused = 900
	dir := must(os.Open(s.dir))
	defer dir.Close()
	fd := must(unix.FcntlInt(dir.Fd(), unix.F_DUPFD_CLOEXEC, unused))
	s.Cleanup(func() { unix.Close(fd) })
	return site{s.T, fmt.Sprint("/proc/self/fd/", fd)}
}

func TestWorkersThatDoNotSeeTheState(t *testing.T) {
	s, cluster := newSite(t).private(), clustertest.Start(t, clustertest.Options{Workers: 2, Slots: 1})
	// The fifth batch merges the runs of the first four, if no earlier one has.
	const batches, keys = 5, 3000
	var want []string
	for batch := range batches {
		var lines []string
		for key := range keys {
			if lines = append(lines, fmt.Sprint(key)); batch == 0 {
				want = append(want, fmt.Sprint(key, "=", batches))
			}
		}
		s.put(fmt.Sprint(batch), lines...)
		must(s.count(rdd.Cluster(cluster.File), rdd.Platform("cluster"), rdd.SplitSize(4000)))
	}
	s.expect("totals", want...)
	client := must(remote.Dial(cluster.File))
	defer client.Close()
	if runs := must(client.Jobs(t.Context())); len(runs) != batches {
		t.Errorf("the cluster has had the runs %v", runs)
	}
	if without := must(client.Unshared(t.Context(), s.path("state/_commit.json"))); len(without) != 2 {
		t.Errorf("only the workers %v do not see the state", without)
	}
	must(s.count())
	s.expect("totals", want...)
}
