package remote_test

import (
	"syscall"
	"testing"

	"github.com/gamelan-dataflow/gamelan/internal/clustertest"
	"github.com/gamelan-dataflow/gamelan/internal/remote"
)

func TestSilentWorkerIsNotTakenToLackAPath(t *testing.T) {
	t.Parallel()
	c := clustertest.Start(t, clustertest.Options{Workers: 2, Slots: 1})
	client := must(remote.Dial(c.File))
	defer client.Close()
	frozen := c.Status().Workers[0].PID
	c.Signal(frozen, syscall.SIGSTOP)
	defer c.Signal(frozen, syscall.SIGCONT)
	if got := must(client.Unshared(t.Context(), c.Dir)); len(got) != 0 {
		t.Errorf("workers %v are said to lack a folder that all of them have", got)
	}
}
