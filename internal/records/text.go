// Package records cuts a piece of a text file into lines or CSV records, which
// are the same wherever the file was cut. It knows nothing of what the records
// are read into, and reads only through a [Source].
//
// It is an engine part, not offered to users: it may change in any release.
package records

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"io"
	"math"
	"strings"
	"unicode/utf8"

	"golang.org/x/text/encoding"
	"golang.org/x/text/encoding/htmlindex"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/encoding/unicode/utf32"
	"golang.org/x/text/transform"
)

// Source is a piece of a file. A record belongs to the piece that holds its
// first byte.
type Source struct {
	Path             string
	Size, Start, End int64

	// Compressed marks a file that is one piece, and whose content is not Size long.
	Compressed bool

	// Open returns the content from one offset up to another, or to its end.
	// A compressed file is only ever opened at zero.
	Open func(from, to int64) (io.ReadCloser, error)

	// Before is what the counting pass found up to Start, if there was one.
	Before Position
}

const (
	// DefaultLimit is the most bytes that a record may have, unless told otherwise.
	DefaultLimit = 64 << 20
	// MaxLimit is the highest that the limit may be.
	MaxLimit = 1 << 30

	headSize = 4 << 10
	bom      = "\ufeff"
)

// Options is how to take a file's bytes as text.
type Options struct {
	Encoding encoding.Encoding // of a file without a byte order mark; nil if not stated
	Limit    int               // on the bytes of a record; DefaultLimit if zero

	// Bytes lets bytes that are not UTF-8 through, unless an encoding is stated.
	Bytes bool
}

// FindEncoding returns the encoding of a name that the WHATWG's standard knows.
func FindEncoding(name string) (encoding.Encoding, error) {
	e, err := htmlindex.Get(name)
	if err != nil || e == encoding.Replacement {
		return nil, fmt.Errorf(`unknown encoding %q; use a name such as "utf-8", "utf-16le", "windows-1252" or "shift_jis"`, name)
	}
	return e, nil
}

// Cuttable reports whether a file can be read in pieces, as far as the options tell.
func (o Options) Cuttable() bool { return o.Encoding == nil || o.Encoding == unicode.UTF8 }

// Text is a piece of a file as UTF-8. Its offsets are the file's own, unless
// that is compressed or in another encoding: then the first piece has it all.
type Text struct {
	source     Source
	start, end int64
	first      int64             // where the text begins, after any byte order mark
	size       int64             // math.MaxInt64 if it is not known
	head       string            // the first bytes as stored
	decode     encoding.Encoding // nil for UTF-8
	stated     bool              // by a mark or an option
	checked    bool              // whether records must be valid
	lossy      bool              // whether U+FFFD stands for bytes that did not decode
	limit      int
	newline    byte
	lines      lineCounter
	reading    *window // the one that was made last
}

// The longer marks come first, since UTF-32's begins like UTF-16's.
var marks = []struct {
	bytes    string
	encoding encoding.Encoding
}{
	{"\xff\xfe\x00\x00", utf32.UTF32(utf32.LittleEndian, utf32.ExpectBOM)},
	{"\x00\x00\xfe\xff", utf32.UTF32(utf32.BigEndian, utf32.ExpectBOM)},
	{"\xff\xfe", unicode.UTF16(unicode.LittleEndian, unicode.ExpectBOM)},
	{"\xfe\xff", unicode.UTF16(unicode.BigEndian, unicode.ExpectBOM)},
	{bom, unicode.UTF8},
}

// Open looks at how a file begins. The caller closes the text.
func Open(source Source, o Options) (*Text, error) {
	t := &Text{
		source: source, start: source.Start, end: source.End, size: source.Size,
		decode: o.Encoding, checked: !o.Bytes || o.Encoding != nil, limit: cmp.Or(o.Limit, DefaultLimit), newline: '\n',
	}
	if source.Compressed {
		t.end, t.size = math.MaxInt64, math.MaxInt64
	}
	r, err := source.Open(0, min(headSize, t.size))
	if err != nil {
		return nil, err
	}
	head := make([]byte, min(headSize, t.size))
	n, err := fill(r, head)
	if err = cmp.Or(err, r.Close()); err != nil {
		return nil, err
	}
	t.head, t.lossy = string(head[:n]), !o.Cuttable()
	for _, mark := range marks {
		if strings.HasPrefix(t.head, mark.bytes) {
			t.decode, t.lossy = mark.encoding, false
			break
		}
	}
	if t.stated = t.decode != nil; t.decode == unicode.UTF8 {
		t.decode = nil
	}
	switch {
	case t.decode != nil && t.start > 0:
		t.end = t.start
	case t.decode != nil:
		t.end, t.size = math.MaxInt64, math.MaxInt64
	case strings.HasPrefix(t.head, bom):
		t.first = int64(len(bom))
	}
	if !t.stated {
		for _, s := range signatures {
			if strings.HasPrefix(t.head, s.bytes) {
				return nil, fmt.Errorf("%s is not text but %s", source.Path, s.what)
			}
		}
	}
	return t, nil
}

var signatures = []struct{ bytes, what string }{
	{"\x1f\x8b\x08", "gzip data; end its name in .gz"},
	{"\x28\xb5\x2f\xfd", "zstd data; end its name in .zst"},
	{"PK\x03\x04", "a zip archive, or a workbook such as .xlsx; unpack it, or save it as CSV"},
	{"\xd0\xcf\x11\xe0\xa1\xb1", "an Office file such as .xls; save it as CSV"},
	{"PAR1\x15", "Parquet; read it with the package rdd/parquet"},
}

// refuseWide fails if the file has the NUL bytes of UTF-16 and nothing says so.
func (t *Text) refuseWide() error {
	var nuls [2]int
	for i := range len(t.head) {
		if t.head[i] == 0 {
			nuls[i%2]++
		}
	}
	for odd, name := range []string{"utf-16be", "utf-16le"} {
		if !t.stated && nuls[odd] >= max(2, len(t.head)/8) && nuls[1-odd] <= nuls[odd]/8 {
			return fmt.Errorf("%s:1: every other byte is NUL, as in UTF-16 without a byte order mark; use rdd.Encoding(%q)", t.source.Path, name)
		}
	}
	return nil
}

// Close frees what [Text.Line] has opened.
func (t *Text) Close() error { return t.lines.close() }

// open returns the text from one offset up to another.
func (t *Text) open(from, to int64) (io.ReadCloser, error) {
	if t.size != math.MaxInt64 {
		if head := int64(len(t.head)); min(to, t.size) <= head {
			return io.NopCloser(strings.NewReader(t.head[min(from, head):min(to, head)])), nil
		}
		return t.source.Open(from, min(to, t.size))
	}
	raw, err := t.source.Open(0, t.source.Size)
	if err != nil {
		return nil, err
	}
	r := io.Reader(raw)
	if t.decode != nil {
		r = transform.NewReader(raw, t.decode.NewDecoder())
	}
	if _, err := io.CopyN(io.Discard, r, from); err != nil && !errors.Is(err, io.EOF) {
		raw.Close()
		return nil, err
	}
	return struct {
		io.Reader
		io.Closer
	}{io.LimitReader(r, to-from), raw}, nil
}

// fill reads until buf is full or the content ends, which is no error.
func fill(r io.Reader, buf []byte) (n int, err error) {
	for n < len(buf) && err == nil {
		var more int
		more, err = r.Read(buf[n:])
		n += more
	}
	if errors.Is(err, io.EOF) {
		return n, nil
	}
	return n, err
}

// valid reports whether some text is free of bytes that do not decode.
func (t *Text) valid(text string) bool {
	if t.decode != nil {
		return !t.lossy || !strings.Contains(text, "\ufffd")
	}
	return !t.checked || utf8.ValidString(text)
}

// whyInvalid explains a text that is not valid.
func (t *Text) whyInvalid(text string) error {
	if t.decode != nil {
		return errors.New("some bytes are not of the encoding that rdd.Encoding names")
	}
	at := 0
	for r, n := utf8.DecodeRuneInString(text); r != utf8.RuneError || n > 1; r, n = utf8.DecodeRuneInString(text[at:]) {
		at += n
	}
	return fmt.Errorf(`the byte 0x%02X is not UTF-8 (name the file's encoding, as in rdd.Encoding("windows-1252"))`, text[at])
}

// Line returns the number of the line that holds an offset, which is in the
// piece or after it. It reads the text again, so that reading records need not
// count; offsets that do not fall cost one pass in all.
func (t *Text) Line(offset int64) (int64, error) {
	c := &t.lines
	if c.r == nil || offset < c.at {
		if err := c.close(); err != nil {
			return 0, err
		}
		if before := t.source.Before; before.Counted && offset >= t.start {
			c.at, c.lines = t.start, before.Lines
		}
		r, err := t.open(c.at, t.size)
		if err != nil {
			return 0, err
		}
		c.r, c.buf = r, make([]byte, min(64<<10, t.size))
	}
	for c.at < offset {
		if len(c.unread) == 0 {
			n, err := fill(c.r, c.buf)
			if c.unread = c.buf[:n]; err != nil || n == 0 {
				return c.lines + 1, err
			}
		}
		n := min(int64(len(c.unread)), offset-c.at)
		c.lines += int64(bytes.Count(c.unread[:n], []byte{t.newline}))
		c.unread, c.at = c.unread[n:], c.at+n
	}
	return c.lines + 1, nil
}

type lineCounter struct {
	r           io.ReadCloser
	buf, unread []byte
	at, lines   int64
}

func (c *lineCounter) close() (err error) {
	if c.r != nil {
		err = c.r.Close()
	}
	*c = lineCounter{}
	return err
}

// Errorf returns an error that starts with the file, and the line of an offset.
func (t *Text) Errorf(offset int64, format string, args ...any) error {
	line, err := t.Line(offset)
	if err != nil {
		return err
	}
	return fmt.Errorf("%s:%d: %w", t.source.Path, line, fmt.Errorf(format, args...))
}

// Flaw is what is wrong with one record. The records after it can still be read.
type Flaw struct {
	Offset int64  // of the record
	Text   string // the record
	Column string // the name of the column at fault, if one is
	Err    error
}
