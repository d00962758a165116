package storage

import (
	"bufio"
	"compress/bzip2"
	"context"
	"errors"
	"fmt"
	"io"
	"path"
	"strings"

	"github.com/klauspost/compress/gzip"
	"github.com/klauspost/compress/zstd"
)

// maxWindow is the most memory that a zstd file may ask for: what `zstd --long` uses.
const maxWindow = 128 << 20

// decompressors holds, by extension, how to read each kind of compressed file.
var decompressors = map[string]func(io.Reader) (io.ReadCloser, error){
	".gz":  func(r io.Reader) (io.ReadCloser, error) { return gzip.NewReader(r) },
	".bz2": func(r io.Reader) (io.ReadCloser, error) { return io.NopCloser(bzip2.NewReader(r)), nil },
	".zst": func(r io.Reader) (io.ReadCloser, error) {
		d, err := zstd.NewReader(r, zstd.WithDecoderConcurrency(1), zstd.WithDecoderMaxWindow(maxWindow))
		if err != nil {
			return nil, err
		}
		return d.IOReadCloser(), nil
	},
}

func (f File) extension() string { return strings.ToLower(path.Ext(f.Path)) }

// Compressed reports whether the file's name ends in .gz, .zst or .bz2.
func (f File) Compressed() bool { return decompressors[f.extension()] != nil }

// Stream returns a file's whole content, decompressed if its extension says
// so. A file of no bytes has no content, whatever its extension.
func (s *Files) Stream(ctx context.Context, f File) (io.ReadCloser, error) {
	file, err := s.Open(ctx, f)
	if err != nil {
		return nil, err
	}
	r := &stream{path: f.Path, file: file, raw: watched{ReadCloser: file.Section(0, f.Size)}}
	r.content = io.NopCloser(&r.raw)
	if f.Compressed() && f.Size > 0 {
		content, err := decompressors[f.extension()](bufio.NewReaderSize(&r.raw, int(min(f.Size, 64<<10))))
		if err != nil {
			r.Close()
			return nil, r.describe(err)
		}
		r.content = content
	}
	return r, nil
}

type stream struct {
	path    string
	file    Reader
	raw     watched
	content io.ReadCloser
}

func (r *stream) Read(p []byte) (int, error) {
	n, err := r.content.Read(p)
	if err != nil && (!errors.Is(err, io.EOF) || r.raw.err != nil) {
		err = r.describe(err)
	}
	return n, err
}

// describe wraps no error of a decompressor, so that no caller takes a file
// that is cut short for one that has ended.
func (r *stream) describe(err error) error {
	switch {
	case r.raw.err != nil:
		return r.raw.err
	case errors.Is(err, io.ErrUnexpectedEOF):
		return fmt.Errorf("%s: the compressed data is cut short; copy the file again", r.path)
	}
	return fmt.Errorf("%s: cannot decompress it (%s); the file is damaged, or is not what its extension says", r.path, err.Error())
}

func (r *stream) Close() error {
	r.content.Close() // it would only repeat a read's error
	return errors.Join(r.raw.Close(), r.file.Close())
}

// watched remembers a reader's failure, which a decompressor may disguise.
type watched struct {
	io.ReadCloser
	err error
}

func (w *watched) Read(p []byte) (int, error) {
	n, err := w.ReadCloser.Read(p)
	if err != nil && !errors.Is(err, io.EOF) {
		w.err = err
	}
	return n, err
}

// The extensions of the compressions that can be written.
const (
	Gzip = ".gz"
	Zstd = ".zst"
)

// Compressor compresses one file after another, each from Reset to Close. It
// starts no goroutine, so one that is not closed holds nothing.
type Compressor interface {
	io.WriteCloser
	Reset(to io.Writer)
}

// NewCompressor returns the compressor for [Gzip] or [Zstd], and otherwise one
// that passes bytes on as they are.
func NewCompressor(extension string) Compressor {
	switch extension {
	case Gzip:
		return gzip.NewWriter(nil)
	case Zstd:
		w, _ := zstd.NewWriter(nil, zstd.WithEncoderConcurrency(1), zstd.WithWindowSize(2<<20), zstd.WithZeroFrames(true)) // the options are valid
		return w
	}
	return new(plain)
}

type plain struct{ io.Writer }

func (p *plain) Reset(to io.Writer) { p.Writer = to }
func (p *plain) Close() error       { return nil }
