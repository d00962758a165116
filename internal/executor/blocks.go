package executor

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"

	"github.com/gamelan-dataflow/gamelan/internal/graph"
	"github.com/gamelan-dataflow/gamelan/internal/remote"
	"github.com/gamelan-dataflow/gamelan/lineage"
	"github.com/gamelan-dataflow/gamelan/shuffle"
)

// Blocks reads a job's blocks, wherever they are.
type Blocks struct {
	Self        lineage.WorkerID
	Store       *shuffle.Store // holds the blocks of Self
	Checkpoints *Checkpoints

	// Fetch streams spans from another worker. It is nil if there is none.
	Fetch func(ctx context.Context, holder lineage.WorkerID, spans []lineage.Span) (io.ReadCloser, error)
}

// InFlight implements [graph.Blocks].
func (b *Blocks) InFlight() int64 {
	if b.Fetch == nil {
		return 0
	}
	// A stream's window, for the share of a merge's runs that are not here.
	return 256 << 10
}

// Read implements [graph.Blocks].
func (b *Blocks) Read(ctx context.Context, blocks []lineage.Block, from, to int) graph.Frames {
	return &frames{Blocks: b, ctx: ctx, blocks: blocks, from: from, to: to}
}

// fetchWindow is how many blocks ahead a reader asks workers for.
const fetchWindow = 1024

// frames reads blocks in their order, with one stream from each worker.
type frames struct {
	*Blocks
	ctx      context.Context
	blocks   []lineage.Block // the first is being read, if there is a reader
	from, to int
	reader   *shuffle.Reader

	streams map[lineage.WorkerID]io.ReadCloser
	window  int // how many more blocks the streams cover

	download io.ReadCloser // of a checkpoint on S3
}

func (f *frames) Next(keep bool) (data []byte, rows int, err error) {
	for ; len(f.blocks) > 0; f.blocks, f.reader, f.window = f.blocks[1:], nil, f.window-1 {
		if f.blocks[0].Bytes == 0 {
			continue
		}
		if f.reader == nil {
			if f.reader, err = f.open(f.blocks[0]); err != nil {
				return nil, 0, unreadable(f.blocks[0], err)
			}
		}
		if data, rows, err = f.reader.Next(keep); err == nil {
			return data, rows, nil
		} else if !errors.Is(err, io.EOF) {
			return nil, 0, unreadable(f.blocks[0], err)
		}
	}
	f.Close()
	return nil, 0, io.EOF
}

func (f *frames) span(b lineage.Block) lineage.Span {
	return lineage.Span{Block: b.ID, From: f.from, To: f.to}
}

func (f *frames) open(b lineage.Block) (*shuffle.Reader, error) {
	switch {
	case len(b.Inline) > 0:
		return shuffle.ReadStream(bytes.NewReader(b.Inline))
	case b.Worker == "" && f.Checkpoints.folder != nil:
		return f.Checkpoints.folder.Read(f.span(b))
	case b.Worker == "":
		f.endDownload()
		var err error
		if f.download, err = f.Checkpoints.download(f.ctx, b.ID); err != nil {
			return nil, err
		}
		return shuffle.ReadStream(f.download)
	case b.Worker == f.Self:
		return f.Store.Read(f.span(b))
	}
	if f.window <= 0 {
		f.Close()
		f.streams, f.window = map[lineage.WorkerID]io.ReadCloser{}, min(fetchWindow, len(f.blocks))
	}
	if f.streams[b.Worker] == nil {
		var spans []lineage.Span
		for _, next := range f.blocks[:f.window] {
			if next.Worker == b.Worker && next.Bytes > 0 {
				spans = append(spans, f.span(next))
			}
		}
		stream, err := f.Fetch(f.ctx, b.Worker, spans)
		if err != nil {
			return nil, err
		}
		f.streams[b.Worker] = stream
	}
	return shuffle.ReadStream(f.streams[b.Worker])
}

func (f *frames) endDownload() {
	if f.download != nil {
		f.download.Close()
		f.download = nil
	}
}

func (f *frames) Close() {
	f.endDownload()
	for _, stream := range f.streams {
		stream.Close()
	}
	f.streams = nil
}

func unreadable(b lineage.Block, err error) *lineage.Failure {
	f := &lineage.Failure{Kind: lineage.Unreadable, Block: b.ID, Message: fmt.Sprintf("reading block %v: %v", b.ID, err)}
	if errors.Is(err, remote.ErrUnreachable) {
		f.Kind = lineage.Unreachable
	}
	return f
}
