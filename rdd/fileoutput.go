package rdd

import (
	"bufio"
	"cmp"
	"context"
	"errors"
	"slices"

	"github.com/zeebo/xxh3"

	"github.com/gamelan-dataflow/gamelan/internal/codec"
	"github.com/gamelan-dataflow/gamelan/internal/driver"
	"github.com/gamelan-dataflow/gamelan/internal/graph"
	"github.com/gamelan-dataflow/gamelan/internal/output"
	"github.com/gamelan-dataflow/gamelan/internal/s3"
	"github.com/gamelan-dataflow/gamelan/internal/storage"
)

// FileOutput describes a write like that of [WriteText], in an encoder's format.
//
// A field of T that is tagged `gamelan:"folder=KEY"` puts each row in a folder
// KEY=value; several nest in the order of their declaration. A partition then
// has a file in each folder for which it has rows.
func FileOutput[T any](d Dataset[T], dir string, encoder Encoder[T], opts ...WriteOption) Output {
	c, o := d.c, gather(opts, WriteOption.writeOption).with("path", dir)
	o.require(dir != "", "the output's path is empty")
	folders, err := newFolderNamer[T]()
	spec := output.Spec{Path: storage.Resolve(c.setup.Dir, dir), Mode: o.write.mode}
	if o.err = cmp.Or(o.err, storage.CheckPath(dir), err, encoder.Check()); o.err == nil {
		spec.Extension = encoder.Extension() + o.write.compression
	}
	o.require(o.write.compression == "" || spec.Extension != ".parquet"+o.write.compression,
		"Parquet files are compressed within, and cannot be as a whole; leave out Gzip or Zstd")
	o.require(spec.Mode != output.ReplaceFolders || len(folders) > 0,
		"ReplaceFolders needs rows with a field tagged `gamelan:\"folder=KEY\"`; to replace the whole output, use Overwrite")
	if spec.Mode == output.Create && c.setup.Overwrite {
		spec.Mode = output.Overwrite
	}

	rows := resize(d.node(), o.partitions)
	receipts := made(c, graph.Narrow[receipt](rows.Operator, o.label()), o)
	op := receipts.n.Operator
	op.SumsUp()
	spec.Writer, spec.Partitions = c.writeID(op), op.Partitions
	if !s3.IsURL(spec.Path) {
		op.Writes = spec.Path
	}
	if len(folders) > 0 {
		op.Holds = 1
	}
	receipts.n.Compute = func(t *graph.Task, p int, emit func(receipt)) {
		w := &partitionWriter[T]{t: t, op: op, encoder: encoder, compression: o.write.compression}
		w.create = func(folder string) (output.PartWriter, error) { return c.outputs.Create(t.Context(), spec, p, folder) }
		defer w.discard()
		if len(folders) > 0 {
			writeFolders(w, rows, p, folders)
		} else {
			w.begin("")
			count := t.Rows(rows.Operator)
			before := *count
			rows.Feed(t, p, func(row T) {
				*count++
				if err := w.rows.Write(row); err != nil {
					w.check(err)
				}
			})
			w.end()
			w.parts[0].Empty = *count == before
		}
		emit(w.receipt())
	}
	return Output{receipts, spec.Path, func() target { return fileTarget{c, spec, c.outputs.Write(spec)} }}
}

// partitionWriter writes the files of one attempt, one after another. It ends
// the task on an error.
type partitionWriter[T any] struct {
	t           *graph.Task
	op          *graph.Operator
	encoder     Encoder[T]
	compression string
	create      func(folder string) (output.PartWriter, error)

	rows       RowWriter[T] // which fills
	buffer     *bufio.Writer
	compressor storage.Compressor
	file       output.PartWriter
	fileErr    error

	sum   *xxh3.Hasher // in an audit
	parts []output.Part
}

// begin ends the open file, if any, and starts one in a folder.
func (w *partitionWriter[T]) begin(folder string) {
	w.end()
	if w.buffer == nil {
		w.buffer, w.compressor = bufio.NewWriterSize(nil, 128<<10), storage.NewCompressor(w.compression)
		if w.t.Audit {
			w.sum = xxh3.New()
		}
	}
	var err error
	w.file, err = w.create(folder)
	w.t.CheckIO(w.op, err)
	if w.sum != nil {
		_, _ = w.sum.WriteString(folder) // a hash takes everything
	}
	w.compressor.Reset(w)
	w.buffer.Reset(w.compressor)
	w.rows, err = w.encoder.Begin(w.buffer)
	w.check(err)
}

// Write passes encoded and compressed bytes to the open file.
func (w *partitionWriter[T]) Write(p []byte) (n int, err error) {
	if w.sum != nil {
		_, _ = w.sum.Write(p)
	}
	if n, err = w.file.Write(p); err != nil {
		w.fileErr = err
	}
	return n, err
}

// check tells a file's fault, which another attempt may be spared, from the encoder's.
func (w *partitionWriter[T]) check(err error) {
	w.t.CheckIO(w.op, w.fileErr)
	w.t.Check(w.op, err)
}

func (w *partitionWriter[T]) end() {
	if w.file == nil {
		return
	}
	w.check(w.rows.Close())
	w.check(errors.Join(w.buffer.Flush(), w.compressor.Close()))
	part, err := w.file.Finish()
	w.t.CheckIO(w.op, err)
	w.file, w.parts = nil, append(w.parts, part)
}

func (w *partitionWriter[T]) discard() {
	if w.file != nil {
		w.file.Discard()
	}
}

func (w *partitionWriter[T]) receipt() (r receipt) {
	w.end()
	if w.sum != nil {
		r.Sum = w.sum.Sum64()
	}
	var err error
	r.Value, err = codec.Marshal(w.parts)
	w.t.Check(w.op, err)
	return r
}

// fileTarget is the driver's side of a folder of files.
type fileTarget struct {
	c     *Context
	spec  output.Spec
	write output.Write
}

func (f fileTarget) check(ctx context.Context, keep output.Kept) (bool, error) {
	return f.write.Check(ctx, keep)
}

func (f fileTarget) begin(ctx context.Context, a *driver.Action) error {
	if err := f.write.Begin(ctx); err != nil || s3.IsURL(f.spec.Path) || !f.c.setup.Detached {
		return err
	}
	return a.RequireShared(f.spec.Staging(), "the output of a detached job")
}

func (f fileTarget) commit(ctx context.Context, receipts []receipt, keep output.Kept) error {
	parts, err := decodeReceipts[[]output.Part](receipts)
	if err != nil {
		return err
	}
	return f.write.Commit(ctx, slices.Concat(parts...), keep)
}

func (f fileTarget) close(ctx context.Context) error { return f.write.Close(ctx) }
