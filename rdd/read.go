package rdd

import (
	"cmp"
	"slices"
	"strings"

	"github.com/bmatcuk/doublestar/v4"

	"github.com/gamelan-dataflow/gamelan/internal/callsite"
	"github.com/gamelan-dataflow/gamelan/internal/graph"
	"github.com/gamelan-dataflow/gamelan/internal/inside"
	"github.com/gamelan-dataflow/gamelan/internal/records"
	"github.com/gamelan-dataflow/gamelan/internal/s3"
	"github.com/gamelan-dataflow/gamelan/internal/storage"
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
	o.takeCustom()
	o.err = cmp.Or(o.err, decoder.Check())
	format := fileFormat[T]{decode: decoder.Decode}
	if d, ok := decoder.(inside.Decoder); ok {
		format.cutting = o.adopt(d.Listing())
	}
	return readFiles(c, path, o, format)
}

// fileFormat is a [Decoder], with what only the built-in formats need.
type fileFormat[T any] struct {
	decode func(*Piece, func(T)) error
	sound  bool // it has no bad rows
	cutting
}

// cutting is how a format's files are read in pieces.
type cutting struct {
	uncut bool

	// count is the counting pass over one piece, which counts lines too if
	// asked. Bad rows that are set aside need it, for their lines.
	count func(p *Piece, lines bool) (records.Summary, error)
	// quoted and numbered say that the rows need that pass too: the one to find
	// where records start, the other for the lines.
	quoted, numbered bool
}

func readFiles[T any](c *Context, path string, o options, format fileFormat[T]) Dataset[T] {
	origin, err := newOrigin[T]()
	o.err = cmp.Or(o.err, err)
	r := &fileRead{c: c, o: o, count: format.count}
	r.check = func(p *Piece) error { return format.decode(p, func(T) { p.task.task.Poll() }) }
	r.plan(path, format.uncut)

	op, eachPiece := r.describe(format.quoted || format.numbered, format.numbered)
	rows := made(c, graph.New[T](&c.graph, op), r.o)
	r.rows = rows.n.Operator
	skip := c.setup.SkipBadRows || c.setup.BadRowsDir != "" || o.read.aside != nil
	rows.n.Compute = func(t *graph.Task, p int, emit func(T)) {
		eachPiece(t, p, &badRowSink{skip: skip}, func(piece *Piece) error {
			emit, err := origin.emitter(t, piece.file, emit)
			if err != nil {
				return err
			}
			return format.decode(piece, emit)
		})
	}
	if o.read.aside != nil {
		o.read.aside(r)
	}
	if c.setup.BadRowsDir != "" && !format.sound && r.rows.Err == nil {
		r.rows.Refuse(writeBadRows(r))
	}
	return rows
}

// fileRead is one call of a function that reads files. It names no type of row,
// or every package that reads would compile that type's operators again.
type fileRead struct {
	c      *Context
	o      options
	paths  []string
	splits *storage.Splits
	rows   *graph.Operator

	check func(*Piece) error // decodes a piece, and drops its rows
	count func(p *Piece, lines bool) (records.Summary, error)
}

// plan lists the files and divides them.
func (r *fileRead) plan(path string, uncut bool) {
	c, o := r.c, &r.o
	paths := append([]string{path}, o.read.paths...)
	*o = o.with("path", strings.Join(paths, ", "))
	files := o.read.files
	if !o.read.listed {
		var err error
		files, err = journal(c, nil, func(callsite.Call) ([]storage.File, error) { return c.list(paths, o.read) })
		c.files.Offer(files)
		o.err = cmp.Or(o.err, err)
	}

	rules := []storage.SplitRule{storage.WithEmpty}
	if uncut || o.read.uncut {
		rules = append(rules, storage.Uncut)
	}
	r.splits = storage.Split(files, o.partitions, cmp.Or(o.read.splitSize, c.setup.SplitSize), rules...)
	for _, f := range files {
		r.paths = append(r.paths, f.Path)
	}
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

// pieceLoop calls decode with each piece of a partition, and counts its bad rows.
type pieceLoop func(t *graph.Task, p int, bad *badRowSink, decode func(*Piece) error)

// describe starts an operator that reads the files, after a counting pass if one
// is wanted and a file is cut.
func (r *fileRead) describe(count, lines bool) (graph.Operator, pieceLoop) {
	op := r.o.label().Describe(r.splits.Len())
	op.Estimate, op.Basis, op.Paths = r.splits.Bytes(), "file size", r.paths
	var carry *graph.Carry[records.Position]
	if count && r.anyCut() {
		carry = countingPass(r, lines)
		op.Edges = []graph.Edge{carry.Edge()}
	}
	return op, func(t *graph.Task, p int, bad *badRowSink, decode func(*Piece) error) {
		defer func() { t.CountOnce(BadRowsCounter, r.rows.ID, p, bad.skipped) }()
		task := &Task{task: t, partition: p}
		for piece := range r.splits.Pieces(p) {
			t.Poll()
			checkFile(t, r.rows, withPiece(r.c, task, piece, func(open *Piece) error {
				if open.bad = bad; carry != nil && piece.Start > 0 {
					open.before = carry.Before(t, p)
				}
				return decode(open)
			}))
		}
	}
}

// startsInside reports whether a partition starts in the middle of a file.
func (r *fileRead) startsInside(partition int) bool {
	for piece := range r.splits.Pieces(partition) {
		return piece.Start > 0
	}
	return false
}

func (r *fileRead) anyCut() bool {
	for p := range min(r.splits.Len(), graph.MaxPartitions) {
		if r.startsInside(p) {
			return true
		}
	}
	return false
}

// countingPass sums up each piece that another follows. Only the last of a
// partition can be such a piece.
func countingPass(r *fileRead, lines bool) *graph.Carry[records.Position] {
	op := graph.Label{Name: "counting pass", Params: r.o.params}.Describe(r.splits.Len())
	op.Estimate, op.Paths = int64(op.Partitions), r.paths
	summaries := graph.New[records.Summary](&r.c.graph, op)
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
