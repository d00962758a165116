package transport

import (
	"encoding/binary"
	"errors"
	"io"

	"google.golang.org/grpc/encoding"
	protocodec "google.golang.org/grpc/encoding/proto"
	"google.golang.org/grpc/mem"
	"google.golang.org/protobuf/encoding/protowire"
)

const chunkSize = 256 << 10

// chunkTag starts the encoding of a wire.Chunk: field 1, length-delimited.
const chunkTag = 1<<3 | byte(protowire.BytesType)

var chunkPool = mem.NewTieredBufferPool(chunkSize)

// outgoing and incoming stand for a wire.Chunk, and keep its bytes in pooled
// buffers where the generated type would allocate and copy them.
type (
	outgoing struct{ data mem.Buffer }
	incoming struct{ data *mem.Reader }
)

// codec is protobuf's, with a short cut for chunks.
type codec struct{ encoding.CodecV2 }

func newCodec() codec { return codec{encoding.GetCodecV2(protocodec.Name)} }

func (c codec) Marshal(v any) (mem.BufferSlice, error) {
	chunk, ok := v.(outgoing)
	if !ok {
		return c.CodecV2.Marshal(v)
	}
	header := binary.AppendUvarint([]byte{chunkTag}, uint64(chunk.data.Len()))
	return mem.BufferSlice{mem.SliceBuffer(header), chunk.data}, nil
}

func (c codec) Unmarshal(data mem.BufferSlice, v any) error {
	chunk, ok := v.(*incoming)
	if !ok {
		return c.CodecV2.Unmarshal(data, v)
	}
	r := data.Reader()
	if r.Remaining() > 0 {
		tag, _ := r.ReadByte()
		if size, err := binary.ReadUvarint(r); err != nil || tag != chunkTag || size != uint64(r.Remaining()) {
			r.Close()
			return errors.New("malformed chunk")
		}
	}
	chunk.data = r
	return nil
}

// Sender is the sending half of a gRPC stream.
type Sender interface{ SendMsg(any) error }

// Receiver is the receiving half of a gRPC stream.
type Receiver interface{ RecvMsg(any) error }

// ChunkWriter sends bytes over a stream of wire.Chunk.
type ChunkWriter struct {
	stream Sender
	buffer *[]byte
}

// NewChunkWriter returns a writer, which must be flushed.
func NewChunkWriter(stream Sender) *ChunkWriter { return &ChunkWriter{stream: stream} }

// room returns the free part of the buffer, after sending it if it was full.
func (w *ChunkWriter) room() ([]byte, error) {
	if w.buffer != nil && len(*w.buffer) == chunkSize {
		if err := w.Flush(); err != nil {
			return nil, err
		}
	}
	if w.buffer == nil {
		w.buffer = chunkPool.Get(chunkSize)
		*w.buffer = (*w.buffer)[:0]
	}
	return (*w.buffer)[len(*w.buffer):chunkSize], nil
}

func (w *ChunkWriter) filled(n int) { *w.buffer = (*w.buffer)[:len(*w.buffer)+n] }

func (w *ChunkWriter) Write(p []byte) (written int, err error) {
	for written < len(p) {
		room, err := w.room()
		if err != nil {
			return written, err
		}
		n := copy(room, p[written:])
		w.filled(n)
		written += n
	}
	return written, nil
}

// ReadFrom reads straight into the buffers that are sent.
func (w *ChunkWriter) ReadFrom(r io.Reader) (written int64, err error) {
	for {
		room, err := w.room()
		if err != nil {
			return written, err
		}
		n, err := r.Read(room)
		w.filled(n)
		written += int64(n)
		if errors.Is(err, io.EOF) {
			return written, nil
		} else if err != nil {
			return written, err
		}
	}
}

// Flush sends what is buffered.
func (w *ChunkWriter) Flush() error {
	if w.buffer == nil {
		return nil
	}
	buffer := w.buffer
	w.buffer = nil
	if mem.IsBelowBufferPoolingThreshold(len(*buffer)) {
		defer chunkPool.Put(buffer)
		return w.stream.SendMsg(outgoing{append(mem.SliceBuffer(nil), *buffer...)})
	}
	return w.stream.SendMsg(outgoing{mem.NewBuffer(buffer, chunkPool)})
}

// SendAll sends all of r over a stream of wire.Chunk. On a client's stream,
// io.EOF means that the server has ended the call, and the stream says why.
func SendAll(stream Sender, r io.Reader) error {
	w := NewChunkWriter(stream)
	if _, err := w.ReadFrom(r); err != nil {
		return err
	}
	return w.Flush()
}

// ChunkReader reads the bytes of a stream of wire.Chunk.
type ChunkReader struct {
	stream Receiver
	chunk  incoming
	err    error
}

// NewChunkReader returns a reader. It does not end the stream.
func NewChunkReader(stream Receiver) *ChunkReader { return &ChunkReader{stream: stream} }

func (r *ChunkReader) Read(p []byte) (int, error) {
	for r.chunk.data == nil || r.chunk.data.Remaining() == 0 {
		if r.err != nil {
			return 0, r.err
		}
		r.err = r.stream.RecvMsg(&r.chunk)
	}
	return r.chunk.data.Read(p)
}
