// Backfill computes streamcount's totals as a batch job, with the same function.
package main

import (
	"github.com/gamelan-dataflow/gamelan/examples/streamcount/words"
	"github.com/gamelan-dataflow/gamelan/rdd"
)

// Args are the job's flags.
type Args struct {
	In  string `required:"" help:"File, folder or glob to read."`
	Out string `required:"" help:"Folder to write."`
}

var backfill = rdd.Define("backfill", func(c *rdd.Context, a Args) (rdd.None, error) {
	return rdd.None{}, rdd.WriteText(words.Format(words.Count(rdd.ReadText(c, a.In))), a.Out)
})

func main() { rdd.Main(backfill) }
