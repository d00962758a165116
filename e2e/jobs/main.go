// Jobs is the program that the end-to-end tests run. It holds many jobs, so that
// it is linked once.
//
//	jobs NAME [flags]
package main

import (
	"context"
	"fmt"
	"iter"
	"log"
	"os"
	"slices"

	"github.com/gamelan-dataflow/gamelan/e2e/gate"
	"github.com/gamelan-dataflow/gamelan/rdd"
)

// args are the flags of most jobs, each of which uses some.
type args struct {
	In      string
	Out     string
	Gates   gate.Dir
	Variant string
	Rows    int64 `default:"10000"`
	Parts   int   `default:"8"`
	Rounds  int   `default:"8"`
}

var mains = map[string]func(){}

func define[A, R any](name string, fn func(*rdd.Context, A) (R, error)) *rdd.Job[A, R] {
	job := rdd.Define(name, fn)
	mains[name] = func() { rdd.Main(job) }
	return job
}

func main() {
	log.SetFlags(0)
	if slices.Equal(os.Args[1:], []string{"without-init"}) {
		runWithoutInit()
		return
	}
	rdd.Init()
	if len(os.Args) < 2 || mains[os.Args[1]] == nil {
		log.Fatal("usage: jobs NAME [flags]")
	}
	run := mains[os.Args[1]]
	os.Args = slices.Delete(os.Args, 1, 2)
	run()
}

// ids is the numbers below --rows, in --parts partitions.
func ids(c *rdd.Context, a args) rdd.Dataset[int64] {
	return rdd.Range(c, a.Rows, rdd.Partitions(a.Parts))
}

// gated has each task pass a gate before it reads its first row.
func gated[T any](d rdd.Dataset[T], a args, name string) rdd.Dataset[T] {
	return rdd.MapPartitions(d, func(t *rdd.Task, rows iter.Seq[T], emit func(T)) error {
		if err := a.Gates.Pass(t.Context(), name, t.Partition()); err != nil {
			return err
		}
		for row := range rows {
			emit(row)
		}
		return nil
	})
}

// pause has the driver pass a gate, between two actions.
func pause(c *rdd.Context, a args, name string) error {
	_, err := rdd.Once(c, func(ctx context.Context) (rdd.None, error) { return rdd.None{}, a.Gates.Pass(ctx, name, 0) })
	return err
}

func add(x, y int64) int64 { return x + y }

func writePairs[V any](d rdd.Dataset[rdd.Pair[int64, V]], out string) error {
	return rdd.WriteText(rdd.Map(d, func(p rdd.Pair[int64, V]) string { return fmt.Sprint(p.Key, " ", p.Value) }), out)
}
