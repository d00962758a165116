package rdd

import (
	"cmp"
	"context"
	"io"
	"sync"

	"github.com/gamelan-dataflow/gamelan/internal/records"
	"github.com/gamelan-dataflow/gamelan/internal/storage"
)

// Decoder is a file format for rows of type T, for [ReadFiles]. Many tasks use
// it at once.
type Decoder[T any] interface {
	// Check says why the decoder cannot be used, if it cannot. It is called when
	// the read is described, before Decode.
	Check() error
	// Decode emits the rows that start in a piece, in order, on the calling
	// goroutine. However a file is cut, its pieces must give each row once. An
	// error should name the file and wrap that of a failed read, so that a
	// passing fault is tried again.
	Decode(piece *Piece, emit func(T)) error
}

// Piece is a range of a file's bytes, for the length of one call of Decode. A
// compressed file is always one piece, and so is one of no bytes.
type Piece struct {
	Path       string // absolute, or a URL
	Size       int64  // of the whole file, as it is stored
	Start, End int64  // the piece is from Start up to, but not including, End

	task   *Task
	files  *storage.Files
	file   storage.File
	open   func() (storage.Reader, error)
	opened storage.Reader
	before records.Position
	bad    *badRowSink
}

// withPiece calls use, and then makes sure that the file has not changed.
func withPiece(c *Context, t *Task, of storage.Piece, use func(*Piece) error) (err error) {
	p := &Piece{Path: of.Path, Size: of.Size, Start: of.Start, End: of.End, task: t, files: c.files, file: of.File}
	p.open = sync.OnceValues(func() (storage.Reader, error) {
		r, err := c.files.Open(t.Context(), of.File)
		if err == nil {
			p.opened = r
		}
		return r, err
	})
	defer func() {
		// A change explains whatever else went wrong.
		if p.opened != nil {
			err = cmp.Or(p.opened.Close(), err)
		}
	}()
	return use(p)
}

// Task returns the task that reads the piece.
func (p *Piece) Task() *Task { return p.task }

// ReadAt reads anywhere in the file as it is stored, in or out of the piece. It
// is safe for concurrent use. For a remote file each call is one request.
func (p *Piece) ReadAt(buf []byte, offset int64) (int, error) {
	r, err := p.open()
	if err != nil {
		return 0, err
	}
	return r.ReadAt(buf, offset)
}

// Content returns the whole file from its start, decompressed if its name ends
// in .gz, .zst or .bz2. The caller closes it. It goes with the option [Uncut].
func (p *Piece) Content() (io.ReadCloser, error) {
	r, err := p.files.Stream(p.task.Context(), p.file)
	if err != nil {
		return nil, err
	}
	return cancellable{r, p.task.Context()}, nil
}

// source describes the piece to the readers of text.
func (p *Piece) source() records.Source {
	s := records.Source{Path: p.Path, Size: p.Size, Start: p.Start, End: p.End, Compressed: p.file.Compressed(), Before: p.before}
	s.Open = func(from, to int64) (io.ReadCloser, error) {
		if s.Compressed {
			return p.Content()
		}
		r, err := p.open()
		if err != nil {
			return nil, err
		}
		return cancellable{r.Section(from, to), p.task.Context()}, nil
	}
	return s
}

// cancellable ends a long read that emits no row.
type cancellable struct {
	io.ReadCloser
	ctx context.Context
}

func (r cancellable) Read(buf []byte) (int, error) {
	if err := r.ctx.Err(); err != nil {
		return 0, err
	}
	return r.ReadCloser.Read(buf)
}
