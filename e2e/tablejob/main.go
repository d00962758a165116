// Tablejob is the job on tables that the end-to-end tests run. It is apart from
// the other jobs, so that those link no more than package rdd.
//
// It joins each id to the one before it, sums those by their last digit, and
// writes them out. Tasks pass the gate "map" on the way into the table, and the
// gate "joined" between the join and the aggregate.
package main

import (
	"iter"

	"github.com/gamelan-dataflow/gamelan/e2e/gate"
	"github.com/gamelan-dataflow/gamelan/rdd"
	"github.com/gamelan-dataflow/gamelan/table"
)

type args struct {
	Out   string
	Gates gate.Dir
	Rows  int64
}

type row struct{ ID int64 }

func gated(d rdd.Dataset[row], gates gate.Dir, name string) table.Table {
	return table.FromDataset(rdd.MapPartitions(d, func(t *rdd.Task, rows iter.Seq[row], emit func(row)) error {
		if err := gates.Pass(t.Context(), name, t.Partition()); err != nil {
			return err
		}
		for r := range rows {
			emit(r)
		}
		return nil
	}, rdd.Partitions(8)))
}

var job = rdd.Define("tablejob", func(c *rdd.Context, a args) (rdd.None, error) {
	ids := gated(rdd.Map(rdd.Range(c, a.Rows, rdd.Partitions(8)), func(id int64) row { return row{id} }), a.Gates, "map")
	joined := table.SQL(c, "select b.id from ids a join ids b on a.id = b.id + 1", table.Tables{"ids": ids})
	sums := table.SQL(c, "select id % 10 as digit, count(distinct id) as ids, sum(id) from joined group by 1 order by 1",
		table.Tables{"joined": gated(table.ToDataset[row](joined), a.Gates, "joined")})
	return rdd.None{}, sums.WriteJSONLines(a.Out)
})

func main() { rdd.Main(job) }
