package e2e

import (
	"bytes"
	"net"
	"os"
	"runtime"
	"slices"
	"sync/atomic"
	"testing"

	"github.com/gamelan-dataflow/gamelan/crossplan"
)

func needTwoCores(t testing.TB) {
	if runtime.NumCPU() < 2 {
		t.Skip("workers that share one core with the driver are never the faster platform")
	}
}

// sparseLines is the number of lines in a sparseInput.
const sparseLines = 400

// sparseInput writes a file of 400 MB that takes little room, and returns its path.
func sparseInput(t *testing.T) string {
	f, err := os.CreateTemp(t.TempDir(), "sparse")
	check(t, err)
	for line := range int64(sparseLines) {
		_, err := f.WriteAt([]byte("\n"), (line+1)*1e6-1)
		check(t, err)
	}
	check(t, f.Close())
	return f.Name()
}

// impostor listens where a cluster's file says that its master does.
type impostor struct {
	file, address string
	calls         atomic.Int64
}

// newImpostor returns one that hangs up at once, or else never answers.
func newImpostor(t *testing.T, c *cluster, hangUp bool) *impostor {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	check(t, err)
	i := &impostor{file: t.TempDir() + "/cluster.json", address: listener.Addr().String()}
	text, err := os.ReadFile(c.File)
	check(t, err)
	check(t, os.WriteFile(i.file, bytes.ReplaceAll(text, []byte(c.Status().Masters[0].Address), []byte(i.address)), 0o600))

	done := make(chan struct{})
	go func() {
		defer close(done)
		for {
			conn, err := listener.Accept()
			if err != nil {
				return
			}
			defer conn.Close()
			if i.calls.Add(1); hangUp {
				conn.Close()
			}
		}
	}()
	t.Cleanup(func() {
		listener.Close()
		<-done
	})
	return i
}

func TestPlacement(t *testing.T) {
	t.Parallel()
	c, large := startCluster(t, 1, 2), sparseInput(t)

	t.Run("a small input opens no connection", func(t *testing.T) {
		u, master := newUser(t, nil), newImpostor(t, c, true)
		in := u.generate("text", "1M", "in")
		u.example("wordcount", "--in", in, "--cluster", master.file, "--slots", "1", "--explain").exits(0, "ran on local", "too little")
		if u.ranOn(crossplan.Local); master.calls.Load() > 0 {
			t.Errorf("the job opened %d connections", master.calls.Load())
		}
	})

	t.Run("a large input goes to more slots", func(t *testing.T) {
		needTwoCores(t)
		u := newUser(t, nil)
		// The driver may begin while the job is being opened, so it is held until a worker has too.
		u.close("read", 0)
		r := u.job("count", "--in", large, "--cluster", c.File, "--slots", "1")
		u.await(r, "read", 0, 2)
		u.open("read")
		if lines := result[int](r); lines != sparseLines {
			t.Errorf("counted %d lines, want %d", lines, sparseLines)
		}
		if got := u.report(); !slices.Contains(got.Platforms, crossplan.Cluster) || got.Actions[0].EstimatedSeconds[crossplan.Cluster] == 0 {
			t.Errorf("the job ran on %v, and its first plan says %q; want the cluster priced and used", got.Platforms, got.Actions[0].Reason)
		}
	})

	t.Run("an unreachable cluster", func(t *testing.T) {
		// All four wait for their time-outs together.
		var checks []func()
		for _, hangUp := range []bool{true, false} {
			master, auto, pinned := newImpostor(t, c, hangUp), newUser(t, nil), newUser(t, nil)
			flags := []string{"--in", large, "--cluster", master.file, "--slots", "1"}
			fallsBack, fails := auto.job("count", flags...), pinned.job("count", append(flags, "--platform", "cluster")...)
			checks = append(checks, func() {
				fails.exits(1, master.address)
				if lines := result[int](fallsBack.exits(0, "warning", master.address, "running locally")); lines != sparseLines {
					t.Errorf("counted %d lines, want %d", lines, sparseLines)
				}
				if auto.ranOn(crossplan.Local); master.calls.Load() == 0 {
					t.Error("no job called the master")
				}
			})
		}
		for _, check := range checks {
			check()
		}
	})
}
