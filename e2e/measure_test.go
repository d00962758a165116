package e2e

import (
	"flag"
	"fmt"
	"os"
	"syscall"
	"testing"
	"time"

	"github.com/gamelan-dataflow/gamelan/bench/answers"
	"github.com/gamelan-dataflow/gamelan/internal/clustertest"
)

var scale = flag.Float64("scale", 1, "the benchmarks' sizes, as a fraction of the full ones")

// records generates a scaled number of bytes to sort.
func (u *user) records(bytes float64) string {
	return u.generate("records", fmt.Sprintf("%.0f", bytes**scale), "in")
}

// timeSort returns the seconds that the sort example takes, and checks its
// answer. meanwhile runs beside it.
func (u *user) timeSort(in string, meanwhile func(*run), flags ...string) float64 {
	program(u.t, "examples/sort")
	start := time.Now()
	r := u.example("sort", append(flags, "--in", in)...)
	meanwhile(r)
	r.succeeds()
	seconds := time.Since(start).Seconds()
	check(u.t, answers.Check("sort", u.out, in))
	check(u.t, os.RemoveAll(u.out))
	return seconds
}

func undisturbed(*run) {}

// BenchmarkSortOfTenTimesTheInput compares sorts of 5 GB and 0.5 GB in 256 MiB.
func BenchmarkSortOfTenTimesTheInput(b *testing.B) {
	small, large := newUser(b, nil), newUser(b, nil)
	smallIn, largeIn := small.records(5e8), large.records(5e9)
	syscall.Sync()
	var smallSeconds, largeSeconds float64
	for b.Loop() {
		smallSeconds += small.timeSort(smallIn, undisturbed, "--memory", "256MiB")
		largeSeconds += large.timeSort(largeIn, undisturbed, "--memory", "256MiB")
	}
	b.ReportMetric(0, "ns/op")
	b.ReportMetric(smallSeconds/float64(b.N), "s-small")
	b.ReportMetric(largeSeconds/float64(b.N), "s-large")
	b.ReportMetric(largeSeconds/smallSeconds, "ratio")
}

// BenchmarkLateRounds compares the last hundred of 1,000 cached rounds on a
// cluster with the first hundred. The very first, which ships the program and
// starts executors, is one more and is left out.
func BenchmarkLateRounds(b *testing.B) {
	u := newUser(b, startCluster(b, 1, 2))
	u.gates = ""
	rounds := max(10, int(1000**scale))
	tenth := rounds / 10
	var first, last time.Duration
	for b.Loop() {
		started := result[roundsResult](u.job("rounds", "--variant", "uncache", "--rounds", fmt.Sprint(rounds+2))).Started[1:]
		first += started[tenth].Sub(started[0])
		last += started[rounds].Sub(started[rounds-tenth])
	}
	b.ReportMetric(0, "ns/op")
	b.ReportMetric(first.Seconds()*1e3/float64(b.N*tenth), "ms/early-round")
	b.ReportMetric(last.Seconds()*1e3/float64(b.N*tenth), "ms/late-round")
	b.ReportMetric(last.Seconds()/first.Seconds(), "ratio")
}

// BenchmarkLeaderLoss kills the leader of three masters when half of a 1 GB
// sort's map outputs exist, and compares that run with an undisturbed one.
func BenchmarkLeaderLoss(b *testing.B) {
	in := newUser(b, nil).records(1e9)
	syscall.Sync()
	var calm, disturbed float64
	var reruns int
	for b.Loop() {
		c := startCluster(b, 3, 2)
		u := newUser(b, c)
		u.timeSort(in, undisturbed) // ships the program, which neither run should pay for
		calm += u.timeSort(in, undisturbed)
		maps, leader := u.report().Stages[0].Partitions, c.leader()
		c.isIdle()
		disturbed += u.timeSort(in, func(*run) {
			clustertest.Eventually(b, "half of the map outputs exist", func() bool {
				return len(c.blocks(c.workers[0]))+len(c.blocks(c.workers[1])) >= maps/2
			})
			c.kill(leader)
		})
		reruns += u.report().TasksRerun
		c.Stop()
	}
	b.ReportMetric(0, "ns/op")
	b.ReportMetric(calm/float64(b.N), "s-undisturbed")
	b.ReportMetric((disturbed-calm)/float64(b.N), "s-delay")
	b.ReportMetric(float64(reruns)/float64(b.N), "tasks-rerun")
}
