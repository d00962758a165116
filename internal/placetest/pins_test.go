package placetest

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	"github.com/gamelan-dataflow/gamelan/crossplan"
	"github.com/gamelan-dataflow/gamelan/e2e/gate"
	"github.com/gamelan-dataflow/gamelan/internal/clustertest"
	"github.com/gamelan-dataflow/gamelan/rdd"
	"github.com/gamelan-dataflow/gamelan/rdd/rddtest"
)

type pinArgs struct {
	Gates        gate.Dir
	Subtree, One string
	Other        string // of a second subtree, which shares an operator with the first
}

var pinned = rdd.Define("pinned", func(c *rdd.Context, a pinArgs) (int64, error) {
	first := visiting(numbers(c, 100, 4), a.Gates, "first")
	d := visiting(first, a.Gates, "second").Pin(a.Subtree)
	if a.Other != "" {
		d = d.Union(first.Pin(a.Other))
	}
	return total(visiting(d, a.Gates, "third", rdd.On(a.One)))
})

func TestPinsCutAFusedChain(t *testing.T) {
	cluster := startCluster(t, 2, 1)
	for _, on := range crossplan.Engines {
		gates := gate.Dir(t.TempDir())
		sum, r := run(t, pinned, pinArgs{Gates: gates, Subtree: string(on), One: string(on.Other())}, cluster)
		if sum != 4950 || len(r.Platforms) != 2 {
			t.Errorf("got %d on %v, want 4950 on both engines", sum, r.Platforms)
		}
		for name, want := range map[string]crossplan.Platform{"first": on, "second": on, "third": on.Other()} {
			var ran crossplan.Each[int]
			ran.Local, ran.Cluster = visitors(t, gates, name)
			if reported := named(t, r, name).Platform; *ran.On(want) != 4 || *ran.On(want.Other()) != 0 || reported != want {
				t.Errorf("%s ran %+v and is reported on %s, want all 4 tasks on %s", name, ran, reported, want)
			}
		}
	}
}

func TestPinsThatCannotBeMet(t *testing.T) {
	absent := rdd.Cluster(t.TempDir() + "/cluster.json")
	for _, c := range []struct {
		args pinArgs
		opts []rdd.RunOption
		says string
	}{
		{pinArgs{Subtree: "cluster", One: "local"}, nil, "the pin to cluster cannot be met: no cluster is given"},
		{pinArgs{Subtree: "local", One: "cluster"}, []rdd.RunOption{absent, rdd.Platform("local")}, "cannot be met: the platform is set to local"},
		{pinArgs{Subtree: "local", One: "cluster"}, []rdd.RunOption{absent}, "cluster.json"},
		{pinArgs{Subtree: "local", One: "sql"}, nil, "Go functions run only on local or cluster"},
		{pinArgs{Subtree: "moon", One: "local"}, nil, `unknown platform "moon"`},
		{pinArgs{Subtree: "local", One: "local", Other: "cluster"}, []rdd.RunOption{absent}, "is also under the pin to cluster"},
	} {
		_, err := pinned.Run(t.Context(), c.args, c.opts...)
		if err == nil || !strings.Contains(err.Error(), c.says) || !strings.Contains(err.Error(), "_test.go:") {
			t.Errorf("%+v: got %v, want the pin's line and %q", c.args, err, c.says)
		}
	}
}

func TestAuditPassesOverPins(t *testing.T) {
	if sum := rddtest.Run(t, pinned, pinArgs{Subtree: "cluster", One: "local"}); sum != 4950 {
		t.Errorf("got %d, want 4950", sum)
	}
}

type lossArgs struct {
	Gates gate.Dir
	Then  string
}

var loss = rdd.Define("loss", func(c *rdd.Context, a lossArgs) (int64, error) {
	source := visiting(numbers(c, 100_000, 8), a.Gates, "source").Pin("local")
	cached := visiting(source, a.Gates, "cached", rdd.On("cluster")).Cache(rdd.On("cluster"))
	if _, err := visiting(cached, "", "filler", rdd.On("cluster")).Count(); err != nil {
		return 0, err
	}
	if _, err := rdd.Once(c, func(context.Context) (rdd.None, error) {
		visits, err := a.Gates.Visits("cached")
		if err == nil {
			err = syscall.Kill(visits[0].Parent, syscall.SIGKILL) // a worker that holds a block
		}
		return rdd.None{}, err
	}); err != nil {
		return 0, err
	}
	return total(visiting(cached, a.Gates, "reader", rdd.On(a.Then)))
})

func TestPinsHoldThroughTheLossOfAWorker(t *testing.T) {
	for _, then := range []string{"cluster", "local"} {
		t.Run("read on "+then, func(t *testing.T) {
			cluster, gates := clustertest.Start(t, clustertest.Options{Workers: 2, Slots: 1}), gate.Dir(t.TempDir())
			sum, _ := run(t, loss, lossArgs{gates, then}, rdd.Cluster(cluster.File))
			if want := int64(100_000 * 99_999 / 2); sum != want {
				t.Errorf("got %d, want %d", sum, want)
			}
			if here, there := visitors(t, gates, "source"); here != 8 || there != 0 {
				t.Errorf("what is pinned to local ran %d times here and %d on the cluster, want 8 and 0", here, there)
			}
			if here, there := visitors(t, gates, "cached"); here != 0 || there <= 8 {
				t.Errorf("what is pinned to the cluster ran %d times here and %d there, want 0 and some reruns beyond 8", here, there)
			}
		})
	}
}

var stayer = rdd.Define("stayer", func(c *rdd.Context, dir string) (rdd.None, error) {
	lines := rdd.Map(rdd.Range(c, 3, rdd.Partitions(1)), func(i int64) string { return fmt.Sprint(i) })
	return rdd.None{}, rdd.WriteText(lines.Checkpoint().Pin("local"), dir, rdd.On("local"))
})

func TestACheckpointThatIsPinnedHereNeedsNoCluster(t *testing.T) {
	out := filepath.Join(t.TempDir(), "out")
	run(t, stayer, out, rdd.Cluster(t.TempDir()+"/absent.json"), rdd.Platform("cluster"), rdd.CheckpointDir(t.TempDir()))
	files, _ := filepath.Glob(out + "/part-*")
	if len(files) != 1 {
		t.Fatalf("it wrote %q, want one part", files)
	}
	if text, err := os.ReadFile(files[0]); string(text) != "0\n1\n2\n" {
		t.Errorf("it wrote %q, want 0 to 2: %v", text, err)
	}
}
