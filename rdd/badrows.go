package rdd

import (
	"cmp"
	"fmt"
	"strconv"
	"strings"

	"github.com/gamelan-dataflow/gamelan/internal/graph"
	"github.com/gamelan-dataflow/gamelan/internal/records"
)

// BadRowsCounter names the counter of the rows that reads have skipped. A row
// counts once, however many actions read it.
const BadRowsCounter = "bad_rows"

// BadRow is a row of a file that could not be read.
type BadRow struct {
	File   string `json:"file"`
	Line   int64  `json:"line"`   // on which it starts, from 1; 0 in a format without lines
	Column string `json:"column"` // the one at fault; "" if it is the row as a whole
	Reason string `json:"reason"`
	Text   string `json:"text"` // the row as the file has it, with U+FFFD for bytes that are not text
}

// String gives the place and the reason, as an error message would.
func (b BadRow) String() string {
	place := b.File
	if b.Line > 0 {
		place += ":" + strconv.FormatInt(b.Line, 10)
	}
	if b.Column != "" {
		place += ": column " + strconv.Quote(b.Column)
	}
	return place + ": " + b.Reason
}

// BadRowsDir makes every read of a run skip its bad rows. The call that describes
// a read first goes through its files, and writes their bad rows as JSON Lines of
// [BadRow] to a folder of its own under dir: read-001, read-002 and so on.
func BadRowsDir(dir string) RunOption { return runOption(func(o *runOptions) { o.badRowsDir = dir }) }

func writeBadRows(r *fileRead) error {
	r.c.reads++
	dir := fmt.Sprintf("%s/read-%03d", strings.TrimSuffix(r.c.setup.BadRowsDir, "/"), r.c.reads)
	return WriteJSONLines(badRowsOf(r), dir, Partitions(1), Named("bad rows"))
}

// badRowsOf reads the files again for the rows that a read skips, which costs
// less than storing all the good ones.
func badRowsOf(r *fileRead) Dataset[BadRow] {
	op, eachPiece := r.describe(r.count != nil, true)
	rows := made(r.c, graph.New[BadRow](&r.c.graph, op), r.o)
	rows.n.Compute = func(t *graph.Task, p int, emit func(BadRow)) {
		eachPiece(t, p, &badRowSink{skip: true, keep: emit}, r.check)
	}
	return rows
}

// badRowsWarning tells of the rows that the run has skipped, if any.
func (c *Context) badRowsWarning() string {
	n, what := c.counters[BadRowsCounter], "bad rows were"
	switch n {
	case 0:
		return ""
	case 1:
		what = "bad row was"
	}
	if dir := c.setup.BadRowsDir; dir != "" {
		return fmt.Sprintf("%d %s skipped; see %s", n, what, dir)
	}
	return fmt.Sprintf("%d %s skipped; --bad-rows-dir DIR writes where and why", n, what)
}

// badRowSink is what becomes of one partition's bad rows.
type badRowSink struct {
	skip    bool
	keep    func(BadRow) // nil if skipped rows are only counted
	skipped int64
}

// Reject reports a row that cannot be read; its File may be left empty. If the
// read skips bad rows it returns nil, and the decoder goes on with the next.
// Otherwise the decoder returns the error. Call it from Decode's goroutine.
func (p *Piece) Reject(row BadRow) error {
	p.task.task.Poll()
	if row.File = cmp.Or(row.File, p.Path); !p.bad.skip {
		return fmt.Errorf("%v; fix the row or pass --bad-rows=skip", row)
	}
	if p.bad.skipped++; p.bad.keep != nil {
		row.Text = strings.ToValidUTF8(row.Text, "\ufffd")
		p.bad.keep(row)
	}
	return nil
}

// rejecter passes a text's flaws to Reject. It finds their lines only if anyone
// will see them.
func (p *Piece) rejecter(text *records.Text) func(records.Flaw) error {
	return func(f records.Flaw) (err error) {
		row := BadRow{Column: f.Column, Text: f.Text}
		if !p.bad.skip || p.bad.keep != nil {
			row.Reason = f.Err.Error()
			if row.Line, err = text.Line(f.Offset); err != nil {
				return err
			}
		}
		return p.Reject(row)
	}
}
