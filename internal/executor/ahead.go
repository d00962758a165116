package executor

import (
	"bytes"
	"context"
	"errors"
	"io"
	"slices"

	"github.com/gamelan-dataflow/gamelan/internal/remote"
	"github.com/gamelan-dataflow/gamelan/lineage"
	"github.com/gamelan-dataflow/gamelan/shuffle"
)

// aheadSpans bounds the spans that a task asks for before it needs them.
const aheadSpans = 1 << 15

// ahead fetches for a task that computes several partitions of a small shuffle.
// It asks a worker for the later ones with the first, and keeps what comes.
type ahead struct {
	plain    func(context.Context, lineage.WorkerID, []lineage.Span) (io.ReadCloser, error)
	work     lineage.Work
	segments int // to ask of a block at once
	held     map[lineage.Span][]byte
}

// forTask returns the way for one task to read.
func (b *Blocks) forTask(inputs []lineage.Located, work lineage.Work) *Blocks {
	blocks := 1
	for _, in := range inputs {
		blocks += len(in.Blocks)
	}
	if b.Fetch == nil || work.To-work.From < 2 || aheadSpans/blocks < 2 {
		return b
	}
	own := *b
	own.Fetch = (&ahead{plain: b.Fetch, work: work, segments: aheadSpans / blocks, held: map[lineage.Span][]byte{}}).fetch
	return &own
}

func (a *ahead) fetch(ctx context.Context, holder lineage.WorkerID, spans []lineage.Span) (io.ReadCloser, error) {
	if slices.ContainsFunc(spans, func(s lineage.Span) bool { return a.held[s] == nil }) {
		if err := a.load(ctx, holder, spans); errors.Is(err, remote.ErrUnreachable) {
			return nil, err
		} else if err != nil {
			// A reader of the plain stream can tell which block is at fault.
			return a.plain(ctx, holder, spans)
		}
	}
	var stream []byte
	for _, span := range spans {
		stream = append(stream, a.held[span]...)
	}
	return io.NopCloser(bytes.NewReader(stream)), nil
}

// load fetches some spans, and the same of the partitions that follow.
func (a *ahead) load(ctx context.Context, holder lineage.WorkerID, spans []lineage.Span) error {
	var asked []lineage.Span
	for _, span := range spans {
		asked = append(asked, span)
		if span.To == span.From+1 && span.From >= a.work.From {
			for next := span.To; next < min(a.work.To, span.From+a.segments); next++ {
				asked = append(asked, lineage.Span{Block: span.Block, From: next, To: next + 1})
			}
		}
	}
	stream, err := a.plain(ctx, holder, asked)
	if err != nil {
		return err
	}
	defer stream.Close()
	data, err := io.ReadAll(stream)
	if err != nil {
		return err
	}
	if len(a.held) > 2*aheadSpans {
		clear(a.held)
	}
	for _, span := range asked {
		if a.held[span], data, err = shuffle.CutStream(data); err != nil {
			return err
		}
	}
	return nil
}
