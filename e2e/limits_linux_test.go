package e2e

import (
	"slices"
	"strconv"
	"strings"
	"testing"

	"golang.org/x/sys/unix"
)

func TestRowsLargerThanAMessage(t *testing.T) {
	t.Parallel()
	const size = 5 << 20
	startCluster(t, 1, 2).onBoth(t, "5 MiB", func(t *testing.T, u *user) {
		u.job("wide-rows", "--rows", strconv.Itoa(size), "--parts", "3", "--compression", "none").succeeds()
		sameLines(t, u.output(), []string{strings.Repeat("x", size), strings.Repeat("y", size), strings.Repeat("z", size)})
	})
}

func TestMorePartitionsThanOpenFiles(t *testing.T) {
	t.Parallel()
	c := startCluster(t, 1, 2)
	for _, w := range c.workers {
		check(t, unix.Prlimit(w.PID, unix.RLIMIT_NOFILE, &unix.Rlimit{Cur: 1024, Max: 1024}, nil))
	}
	c.onBoth(t, "2000", func(_ *testing.T, u *user) {
		// Each of the 100 keys is in every map output, and the budget sends those to disk.
		const rows = 2000 * 100
		limited := []string{"sh", "-c", `ulimit -n 1024 && exec "$@"`, "sh", program(u.t, "e2e/jobs")}
		job := []string{"sums", "--parts", "2000", "--rows", strconv.Itoa(rows), "--memory", "1MiB"}
		u.start(slices.Concat(limited, job, u.common())...).succeeds()
		u.wroteSums(rows)
	})
}
