package shuffle

import (
	"encoding/binary"
	"errors"
	"fmt"
	"io"
)

// Reader reads the frames of a span, from a block or from a stream.
type Reader struct {
	frameQueue

	stream      io.Reader
	bytes, rows int64 // that the stream has promised and not yet given

	packed, raw []byte
	lent        []*[]byte
}

// ReadStream reads one span from a stream that [Store.Send] wrote, and leaves
// the stream at the start of the next.
func ReadStream(stream io.Reader) (*Reader, error) {
	var header [streamHeader]byte
	if _, err := io.ReadFull(stream, header[:]); err != nil {
		return nil, cutShort(err)
	}
	return &Reader{
		stream: stream,
		bytes:  int64(binary.LittleEndian.Uint64(header[:])),
		rows:   int64(binary.LittleEndian.Uint64(header[8:])),
	}, nil
}

// CutStream splits the first span from streams that are back to back. It leaves
// checking the span to [ReadStream].
func CutStream(streams []byte) (first, rest []byte, err error) {
	if len(streams) < streamHeader || binary.LittleEndian.Uint64(streams) > uint64(len(streams)-streamHeader) {
		return nil, nil, cutShort(io.EOF)
	}
	end := streamHeader + binary.LittleEndian.Uint64(streams)
	return streams[:end], streams[end:], nil
}

func cutShort(err error) error {
	if errors.Is(err, io.EOF) || errors.Is(err, io.ErrUnexpectedEOF) {
		return fmt.Errorf("%w: its stream is cut short", ErrDamaged)
	}
	return err
}

// Next returns the next frame's rows and their number, or io.EOF after the
// last. They never change if keep is set, and otherwise last until the next
// call.
func (r *Reader) Next(keep bool) (data []byte, rows int, err error) {
	frame, owned, err := r.nextFrame()
	if err != nil {
		r.release()
		return nil, 0, err
	}
	switch data = frame[frameHeader:]; {
	case compressed(frame) && keep:
		data, err = decompress(nil, frame)
	case compressed(frame):
		r.raw, err = decompress(r.borrow(r.raw), frame)
		data = r.raw
	case keep && owned:
		data = append([]byte(nil), data...)
	}
	return data, frameRows(frame), err
}

// nextFrame returns a sound frame, and whether it is in the reader's buffer.
func (r *Reader) nextFrame() (frame []byte, owned bool, err error) {
	switch {
	case r.stream != nil:
		return r.nextStreamed()
	case len(r.entries) == 0:
		return nil, false, io.EOF
	}
	if r.block.path == "" {
		frame, err = r.pop(nil)
		return frame, false, err
	}
	if r.packed, err = r.pop(r.borrow(r.packed)); err != nil {
		return nil, false, err
	}
	return r.packed, true, verify(r.packed)
}

func (r *Reader) nextStreamed() (frame []byte, owned bool, err error) {
	if r.bytes == 0 && r.rows == 0 {
		return nil, false, io.EOF
	}
	var header [frameHeader]byte
	if r.bytes < frameHeader {
		return nil, false, fmt.Errorf("%w: its rows do not add up", ErrDamaged)
	}
	if _, err := io.ReadFull(r.stream, header[:]); err != nil {
		return nil, false, cutShort(err)
	}
	size := storedSize(header[:])
	if r.bytes -= size; r.bytes < 0 {
		return nil, false, fmt.Errorf("%w: a frame is longer than its span", ErrDamaged)
	}
	r.packed = sized(r.borrow(r.packed), int(size))
	copy(r.packed, header[:])
	if _, err := io.ReadFull(r.stream, r.packed[frameHeader:]); err != nil {
		return nil, false, cutShort(err)
	}
	r.rows -= int64(frameRows(r.packed))
	return r.packed, true, verify(r.packed)
}

// borrow returns buf, or a pooled buffer in place of none.
func (r *Reader) borrow(buf []byte) []byte {
	if buf != nil {
		return buf
	}
	lent := buffers.Get().(*[]byte)
	r.lent = append(r.lent, lent)
	return *lent
}

func (r *Reader) release() {
	for _, lent := range r.lent {
		buffers.Put(lent)
	}
	r.packed, r.raw, r.lent = nil, nil, nil
}
