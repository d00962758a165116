package remote_test

import (
	"syscall"
	"testing"

	"github.com/gamelan-dataflow/gamelan/internal/clustertest"
)

// BenchmarkFailover times from a leader's end until a job has finished its next
// step, on new executors.
func BenchmarkFailover(b *testing.B) {
	for name, signal := range map[string]syscall.Signal{"killed": syscall.SIGKILL, "frozen": syscall.SIGSTOP} {
		b.Run(name, func(b *testing.B) {
			c := clustertest.Deploy(b, 3, 2)
			d := open(b, c.File, nil)
			for b.Loop() {
				b.StopTimer()
				d.blocks(d.stage("empty", 2))
				leader := leaderOf(c.Await("all agree", clustertest.Agree))
				b.StartTimer()
				c.Signal(leader.PID, signal)
				d.blocks(d.stage("empty", 2))
				b.StopTimer()
				c.Kill(leader.ID)
				c.Run(leader.ID)
				b.StartTimer()
			}
		})
	}
}
