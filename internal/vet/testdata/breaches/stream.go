package breaches

import (
	"time"

	"github.com/gamelan-dataflow/gamelan/rdd"
	"github.com/gamelan-dataflow/gamelan/stream"
)

var _ = stream.Define("stream", func(b *stream.Batch, rows rdd.Dataset[rdd.Pair[string, string]]) error {
	merges := 0
	stream.Files(b, "lines", time.Now().String(), rdd.ReadText) // want reads the clock
	stream.Merge(b, "last", rows, func(_, y string) string {
		merges++     // want captured variable merges
		rows.Count() // want action rdd.Dataset.Count
		return y
	})
	return nil
})

// The runner calls this, and no executor.
func follow() stream.Config {
	var last time.Time
	return stream.Config{Committed: func(stream.Progress) { use(last); last = time.Now() }}
}
