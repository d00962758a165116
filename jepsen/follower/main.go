// Follower is the stream that the fault suite runs. It adds each line of its input to a folder, and keeps totals
// by key in its state and in a database's table.
package main

import (
	"fmt"
	"iter"
	"time"

	"github.com/gamelan-dataflow/gamelan/jepsen/workload"
	"github.com/gamelan-dataflow/gamelan/rdd"
	"github.com/gamelan-dataflow/gamelan/stream"
	"github.com/gamelan-dataflow/gamelan/table"
	_ "github.com/gamelan-dataflow/gamelan/table/sqlite" // sqlite:
)

type keyed = rdd.Pair[int64, workload.Total]

var follower = stream.Define("jepsen", func(b *stream.Batch, s workload.StreamSpec) error {
	lines := stream.Files(b, "lines", s.In(), rdd.ReadText)
	rows := rdd.MapPartitions(lines, func(_ *rdd.Task, lines iter.Seq[string], emit func(keyed)) error {
		time.Sleep(s.Pause)
		for line := range lines {
			var file int
			total := workload.Total{Rows: 1}
			if _, err := fmt.Sscan(line, &file, &total.Key, &total.Amount); err != nil {
				return err
			}
			total.Files = 1 << file
			emit(rdd.KV(total.Key, total))
		}
		return nil
	})
	totals := stream.Merge(b, "totals", rows, func(x, y workload.Total) workload.Total {
		return workload.Total{Key: x.Key, Files: x.Files + y.Files, Rows: x.Rows + y.Rows, Amount: x.Amount + y.Amount}
	})
	if err := rdd.WriteText(lines, s.Out()); err != nil {
		return err
	}
	db := table.Open(b.Context(), "sqlite:"+s.Database()+"?mode=rwc")
	return stream.Upsert(b, "totals", db, "totals", table.FromDataset(rdd.Values(totals.Changed())), "key")
})

func main() { stream.Main(follower) }
