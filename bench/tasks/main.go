// Tasks runs a stage of empty tasks twice, and prints the time of each pass as Spark's job of the same name does.
package main

import (
	"context"
	"fmt"
	"iter"
	"time"

	"github.com/gamelan-dataflow/gamelan/rdd"
)

type args struct {
	Tasks int `required:"" help:"Tasks in each pass."`
}

var tasks = rdd.Define("tasks", func(c *rdd.Context, a args) (rdd.None, error) {
	for range 2 {
		began, err := rdd.Once(c, func(context.Context) (time.Time, error) { return time.Now(), nil })
		if err != nil {
			return rdd.None{}, err
		}
		empty := rdd.Range(c, 0, rdd.Partitions(a.Tasks))
		if err := empty.ForEachPartition(func(*rdd.Task, iter.Seq[int64]) error { return nil }); err != nil {
			return rdd.None{}, err
		}
		if _, err := rdd.Once(c, func(context.Context) (int, error) {
			return fmt.Printf("job_seconds %.4f\n", time.Since(began).Seconds())
		}); err != nil {
			return rdd.None{}, err
		}
	}
	return rdd.None{}, nil
})

func main() { rdd.Main(tasks) }
