package stream_test

import (
	"context"
	"fmt"
	"testing"

	"github.com/gamelan-dataflow/gamelan/rdd"
	"github.com/gamelan-dataflow/gamelan/stream"
)

// numbers is a log of the numbers below its length.
type numbers int

func (n numbers) Next(_ context.Context, from int, limit int64) (span stream.Span[int, int], _ error) {
	for span.To = from; span.To < int(n) && span.Bytes < limit; span.To++ {
		span.Splits, span.Bytes = append(span.Splits, span.To), span.Bytes+1
	}
	span.More = span.To < int(n)
	return span, nil
}

func (numbers) Read(_ *rdd.Task, split int, emit func(string)) error {
	emit(fmt.Sprint(split))
	return nil
}

func TestASourceGoesOnFromItsPosition(t *testing.T) {
	s := newSite(t)
	job := stream.Define("counting", func(b *stream.Batch, n int) error {
		return rdd.WriteText(stream.ReadSource(b, "lines", numbers(n)), s.path("log"))
	})
	for _, n := range []int{3, 3, 6} {
		must(job.Run(t.Context(), n, stream.Config{State: s.path("state"), BatchSize: 2}))
	}
	s.expect("log", "0", "1", "2", "3", "4", "5")
	expectError(t, second(s.count()), "is a source with positions int64, and this program has it as files")
}
