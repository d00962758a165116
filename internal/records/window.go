package records

import (
	"fmt"
	"io"
	"strings"
	"unsafe"

	"github.com/dustin/go-humanize"
)

const (
	// blockSize is how much text is read at once: it stays in the processor's cache.
	blockSize = 256 << 10
	// overrun is how far past a piece's end its last record is first looked for.
	overrun = 512
)

// window moves over a text in blocks that never change, so that records can be
// substrings of them.
type window struct {
	of     *Text
	text   string // read and not yet taken
	at     int64  // the offset of text
	last   bool   // nothing follows text
	sound  bool   // no whole record in text has invalid bytes
	wanted int64  // the offset up to which reading is sure to be of use

	r     io.ReadCloser
	until int64 // where r ends
}

func (t *Text) window(from, wanted int64) *window {
	t.reading = &window{of: t, at: from, wanted: wanted, last: from >= t.size}
	return t.reading
}

// Place returns the file and line of the record that is being passed on, or ""
// if that cannot be found.
func (t *Text) Place() string {
	if t.reading == nil {
		return ""
	}
	line, err := t.Line(t.reading.at)
	if err != nil {
		return ""
	}
	return fmt.Sprintf("%s:%d", t.source.Path, line)
}

func (w *window) take(n int) { w.text, w.at = w.text[n:], w.at+int64(n) }

// extend reads more. A long record grows fourfold, but not far past the limit,
// which keeps both the copying and the memory in bounds.
func (w *window) extend() error {
	t, kept := w.of, len(w.text)
	from := w.at + int64(kept)
	more := max(min(blockSize-overrun, w.wanted-from)+overrun, min(3*int64(kept), int64(t.limit-kept)+overrun), overrun)
	if kept+int(more) > t.limit/2 && kept > blockSize {
		more = max(more, int64(t.limit-kept)+overrun)
	}
	if t.source.Compressed && from <= t.first {
		more = min(more, 8*t.source.Size+overrun) // a small file needs no large block
	}
	block := make([]byte, int64(kept)+min(more, t.size-from))
	for n := copy(block, w.text); n < len(block); {
		if err := w.reach(w.at+int64(n), w.at+int64(len(block))); err != nil {
			return err
		}
		part := block[n:min(int64(len(block)), w.until-w.at)]
		read, err := fill(w.r, part)
		if err != nil {
			return err
		}
		if n += read; read < len(part) {
			block, w.last = block[:n], true
		}
	}
	// Nothing writes to block after this, so it can be a string without a copy.
	w.text = unsafe.String(unsafe.SliceData(block), len(block))
	w.last = w.last || w.at+int64(len(block)) == t.size
	if w.sound = !t.checked; t.checked {
		w.sound = t.valid(wholeRunes(w.text, w.last))
	}
	return nil
}

// reach makes sure of a reader at an offset. A remote file is asked for the
// piece in one request, and then only for what its last record needs.
func (w *window) reach(from, to int64) (err error) {
	if w.r != nil && from < w.until {
		return nil
	}
	if err := w.close(); err != nil {
		return err
	}
	if w.until = w.of.size; w.of.decode == nil && !w.of.source.Compressed {
		w.until = min(w.until, max(to, min(w.wanted, w.until)+overrun))
	}
	w.r, err = w.of.open(from, w.until)
	return err
}

// wholeRunes leaves out the character that a block may have cut in two.
func wholeRunes(text string, last bool) string {
	for i := len(text) - 1; !last && i >= max(0, len(text)-3) && text[i] >= 0x80; i-- {
		if text[i] >= 0xc0 {
			return text[:i]
		}
	}
	return text
}

func (w *window) close() (err error) {
	if w.r != nil {
		err, w.r = w.r.Close(), nil
	}
	return err
}

// tooLong is the error of the record at the window's start.
func (w *window) tooLong(advice string) error {
	limit := strings.Replace(humanize.IBytes(uint64(w.of.limit)), ".0 ", " ", 1)
	return w.of.Errorf(w.at, "the record is longer than the limit of %s; %sraise the limit with rdd.RecordLimit", limit, advice)
}
