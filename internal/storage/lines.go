package storage

import (
	"bytes"
	"fmt"
	"io"
	"strings"
	"unsafe"
)

const (
	// MaxLine is the most bytes that a line may have.
	MaxLine = 64 << 20
	// blockSize is how much text is read at once: it stays in the processor's cache.
	blockSize = 256 << 10
)

// Lines calls emit with each line that starts in the piece, without its "\n" or
// "\r\n". Lines are substrings of large blocks that never change.
func (p Piece) Lines(file io.ReaderAt, emit func(string)) error {
	// Starting a byte early shows whether a line starts just at the boundary.
	at, skipping := max(0, p.Start-1), p.Start > 0
	var rest string // a line's beginning, which is at offset at
	for at < p.End {
		read := at + int64(len(rest))
		block := make([]byte, int64(len(rest))+min(max(min(blockSize, p.End-read+512), int64(len(rest)), 512), p.Size-read))
		if _, err := file.ReadAt(block[copy(block, rest):], read); err != nil {
			return err
		}
		// Nothing writes to block after this, so it can be a string without a copy.
		text, last := unsafe.String(&block[0], len(block)), at+int64(len(block)) == p.Size
		if skipping {
			end := strings.IndexByte(text, '\n')
			if skipping = end < 0; skipping {
				end = len(text) - 1
			}
			text, at = text[end+1:], at+int64(end+1)
		}
		for at < p.End {
			end := strings.IndexByte(text, '\n')
			if end > MaxLine || end < 0 && len(text) > MaxLine {
				return p.tooLong(file, at)
			} else if end < 0 && !last {
				break
			} else if end < 0 {
				end = len(text)
			}
			line := strings.TrimSuffix(text[:end], "\r")
			if at == 0 {
				line = strings.TrimPrefix(line, "\ufeff")
			}
			emit(line)
			text, at = text[min(end+1, len(text)):], at+int64(end+1)
		}
		rest = text
	}
	return nil
}

func (p Piece) tooLong(file io.ReaderAt, at int64) error {
	line, buf := 1, make([]byte, blockSize)
	for before := io.NewSectionReader(file, 0, at); ; {
		n, err := before.Read(buf)
		if line += bytes.Count(buf[:n], []byte("\n")); err != nil {
			return fmt.Errorf("%s:%d: the line is longer than the limit of %d MiB", p.Path, line, MaxLine>>20)
		}
	}
}
