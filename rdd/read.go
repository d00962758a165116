package rdd

import (
	"cmp"
	"slices"
	"strings"

	"github.com/bmatcuk/doublestar/v4"

	"github.com/gamelan-dataflow/gamelan/internal/callsite"
	"github.com/gamelan-dataflow/gamelan/internal/graph"
	"github.com/gamelan-dataflow/gamelan/internal/records"
	"github.com/gamelan-dataflow/gamelan/internal/s3"
	"github.com/gamelan-dataflow/gamelan/internal/storage"
	"github.com/gamelan-dataflow/gamelan/lineage"
)

// ReadFiles returns the rows that a decoder finds in a file, in every file under
// a folder, or in the files that a glob matches, in the order of their names.
// Under a folder or a wildcard, names that start with "." or "_" are passed over.
// Large files are cut into pieces, and small ones packed into one partition.
//
// If T is a struct, a string field tagged `gamelan:"file"` is set to each row's
// file, and one tagged `gamelan:"folder=KEY"` to the value of the KEY=value
// folder that the file is under.
//
// The files are listed by this call. One that changes afterwards fails the job.
func ReadFiles[T any](c *Context, path string, decoder Decoder[T], opts ...ReadOption) Dataset[T] {
	o := gather(opts, ReadOption.readOption)
	o.format.unused = slices.DeleteFunc(o.format.unused, func(name string) bool { return strings.HasPrefix(name, customPrefix) })
	o.err = cmp.Or(o.err, decoder.Check())
	return readFiles(c, path, o, fileFormat[T]{decode: decoder.Decode})
}

// fileFormat is a [Decoder], with what only the built-in formats need.
type fileFormat[T any] struct {
	decode func(*Piece, func(T)) error
	uncut  bool
	sound  bool // it has no bad rows

	// count is the counting pass over one piece, which counts lines too if
	// asked. Bad rows that are set aside need it, for their lines.
	count func(p *Piece, lines bool) (records.Summary, error)
	// quoted and numbered say that the rows need that pass too: the one to find
	// where records start, the other for the lines.
	quoted, numbered bool
}

// fileRead is one call of a function that reads files.
type fileRead[T any] struct {
	fileFormat[T]
	c      *Context
	o      options
	paths  []string
	splits *storage.Splits
}

func readFiles[T any](c *Context, path string, o options, format fileFormat[T]) Dataset[T] {
	paths := append([]string{path}, o.read.paths...)
	o = o.with("path", strings.Join(paths, ", "))
	files, err := journal(c, nil, func(callsite.Call) ([]storage.File, error) { return c.list(paths, o.read) })
	c.files.Offer(files)
	origin, originErr := newOrigin[T]()
	o.err = cmp.Or(o.err, originErr, err)

	rules := []storage.SplitRule{storage.WithEmpty}
	if format.uncut || o.read.uncut {
		rules = append(rules, storage.Uncut)
	}
	r := &fileRead[T]{fileFormat: format, c: c, o: o}
	r.splits = storage.Split(files, o.partitions, cmp.Or(o.read.splitSize, c.setup.SplitSize), rules...)
	for _, f := range files {
		r.paths = append(r.paths, f.Path)
	}

	rows, decode := addRead[T](r, format.quoted || format.numbered, format.numbered)
	skip := c.setup.SkipBadRows || c.setup.BadRowsDir != "" || o.read.aside != nil
	rows.n.Compute = func(t *graph.Task, p int, emit func(T)) {
		bad := &badRowSink{skip: skip}
		defer func() { t.CountOnce(BadRowsCounter, rows.n.ID, p, bad.skipped) }()
		decode(t, p, bad, func(f storage.File) (func(T), error) { return origin.emitter(t, f, emit) })
	}
	if o.read.aside != nil {
		*o.read.aside = r.badRows(rows.n.ID)
	}
	if c.setup.BadRowsDir != "" && !format.sound && rows.n.Err == nil {
		c.badRows = append(c.badRows, r.badRows(rows.n.ID))
	}
	return rows
}

// list lists a read's files. A detached job's driver may move to any worker, so
// all of them must see each path, which one of its files stands for.
func (c *Context) list(paths []string, o readOptions) ([]storage.File, error) {
	files, err := c.files.List(c.ctx, paths, o.pruner())
	if err != nil || !c.setup.Detached {
		return files, err
	}
	for _, path := range paths {
		root := storage.Resolve(c.setup.Dir, path)
		if strings.ContainsAny(path, "*?[{") {
			root, _ = doublestar.SplitPattern(root)
		}
		i := slices.IndexFunc(files, func(f storage.File) bool { return storage.Within(f.Path, root) })
		if i >= 0 && !s3.IsURL(path) {
			if err := c.driver.RequireShared(files[i].Path, "the input of a detached job"); err != nil {
				return nil, err
			}
		}
	}
	return files, nil
}

// pruner returns what says whether to list a key=value folder, or nil for all.
func (o readOptions) pruner() func(key, value string) bool {
	if len(o.keep) == 0 {
		return nil
	}
	return func(key, value string) bool {
		if value == storage.NullValue {
			value = ""
		}
		return !slices.ContainsFunc(o.keep, func(keep func(key, value string) bool) bool { return !keep(key, value) })
	}
}

// badRows reads the files again for the rows that the operator of an id skips,
// which costs less than storing all the good ones.
func (r *fileRead[T]) badRows(of lineage.OperatorID) Dataset[BadRow] {
	rows, decode := addRead[BadRow](r, r.count != nil, true)
	rows.n.Compute = func(t *graph.Task, p int, emit func(BadRow)) {
		bad := &badRowSink{skip: true, keep: emit}
		defer func() { t.CountOnce(BadRowsCounter, of, p, bad.skipped) }()
		decode(t, p, bad, func(storage.File) (func(T), error) { return func(T) { t.Poll() }, nil })
	}
	return rows
}

// partitionDecoder decodes the pieces of a partition, each into the function
// that emitter returns for its file.
type partitionDecoder[T any] func(t *graph.Task, p int, bad *badRowSink, emitter func(storage.File) (func(T), error))

// addRead adds an operator that reads the files, after a counting pass if one
// is wanted and a file is cut. The caller sets Compute.
func addRead[U, T any](r *fileRead[T], count, lines bool) (Dataset[U], partitionDecoder[T]) {
	op := r.o.label().Describe(r.splits.Len())
	op.Estimate, op.Paths = r.splits.Bytes(), r.paths
	var carry *graph.Carry[records.Position]
	if count && r.anyCut() {
		carry = r.countingPass(lines)
		op.Edges = []graph.Edge{carry.Edge()}
	}
	d := made(r.c, graph.New[U](&r.c.graph, op), r.o)
	return d, func(t *graph.Task, p int, bad *badRowSink, emitter func(storage.File) (func(T), error)) {
		task := &Task{task: t, partition: p}
		for piece := range r.splits.Pieces(p) {
			t.Poll()
			emit, err := emitter(piece.File)
			t.Check(d.n.Operator, err)
			checkFile(t, d.n.Operator, withPiece(r.c, task, piece, func(open *Piece) error {
				if open.bad = bad; carry != nil && piece.Start > 0 {
					open.before = carry.Before(t, p)
				}
				return r.decode(open, emit)
			}))
		}
	}
}

// startsInside reports whether a partition starts in the middle of a file.
func (r *fileRead[T]) startsInside(partition int) bool {
	for piece := range r.splits.Pieces(partition) {
		return piece.Start > 0
	}
	return false
}

func (r *fileRead[T]) anyCut() bool {
	for p := range min(r.splits.Len(), graph.MaxPartitions) {
		if r.startsInside(p) {
			return true
		}
	}
	return false
}

// countingPass sums up each piece that another follows. Only the last of a
// partition can be such a piece.
func (r *fileRead[T]) countingPass(lines bool) *graph.Carry[records.Position] {
	op := graph.Label{Name: "counting pass", Params: r.o.params}.Describe(r.splits.Len())
	op.Estimate, op.Paths = int64(op.Partitions), r.paths
	summaries := made(r.c, graph.New[records.Summary](&r.c.graph, op), r.o).n
	summaries.Compute = func(t *graph.Task, p int, emit func(records.Summary)) {
		var summary records.Summary
		for piece := range r.splits.Pieces(p) {
			if piece.End < piece.Size {
				checkFile(t, summaries.Operator, withPiece(r.c, &Task{task: t, partition: p}, piece, func(open *Piece) (err error) {
					summary, err = r.count(open, lines)
					return err
				}))
			}
		}
		emit(summary)
	}
	return graph.NewCarry(summaries, r.startsInside, records.Position.After)
}
