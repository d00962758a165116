package database

import (
	"encoding/binary"
	"errors"
	"fmt"
	"io"

	"github.com/gamelan-dataflow/gamelan/table/dialect"
)

// Between a driver and an executor, rows travel as frames: a byte for the kind,
// a length of four bytes, and the contents. The last frame is not a batch.
const (
	frameBatch = iota
	frameEnd
	frameFatal     // an error's text
	frameTransient // likewise
)

func writeFrame(w io.Writer, kind byte, contents []byte) error {
	if _, err := w.Write(binary.BigEndian.AppendUint32([]byte{kind}, uint32(len(contents)))); err != nil || len(contents) == 0 {
		return err
	}
	_, err := w.Write(contents)
	return err
}

// endStream says how a stream ended.
func endStream(w io.Writer, outcome error) error {
	switch {
	case outcome == nil:
		return writeFrame(w, frameEnd, nil)
	case errors.Is(outcome, dialect.ErrTransient):
		return writeFrame(w, frameTransient, []byte(outcome.Error()))
	}
	return writeFrame(w, frameFatal, []byte(outcome.Error()))
}

// readStream passes on each packed batch, and returns how the stream ended.
func readStream(r io.Reader, take func(packed []byte) error) error {
	for {
		var head [5]byte
		var contents []byte
		_, err := io.ReadFull(r, head[:])
		if err == nil {
			contents = make([]byte, binary.BigEndian.Uint32(head[1:]))
			_, err = io.ReadFull(r, contents)
		}
		switch {
		case err != nil:
			return dialect.Transient(fmt.Errorf("the rows between the driver and an executor broke off: %w", err))
		case head[0] == frameEnd:
			return nil
		case head[0] == frameTransient:
			return dialect.Transient(errors.New(string(contents)))
		case head[0] != frameBatch:
			return errors.New(string(contents))
		}
		if err := take(contents); err != nil {
			return err
		}
	}
}
