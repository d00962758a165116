package transport

import (
	"errors"
	"io"
	"net"

	"google.golang.org/grpc"
	"google.golang.org/grpc/mem"
)

// NewConn returns a connection whose bytes travel as a stream of wire.Chunk in
// each direction. What was written before Close is still delivered. It calls
// done once the server has ended the stream.
func NewConn(stream grpc.ClientStream, done func()) net.Conn {
	// A pipe supplies deadlines, and has no buffer that would defeat flow control.
	conn, inner := net.Pipe()
	go func() {
		for w := NewChunkWriter(stream); ; {
			if w.sendOneRead(inner) != nil {
				_ = stream.CloseSend() // The receiving half learns of any failure.
				return
			}
		}
	}()
	go func() {
		defer done()
		defer inner.Close()
		r := NewChunkReader(stream)
		if _, err := io.CopyBuffer(inner, r, make([]byte, chunkSize/2)); err != nil {
			_, _ = io.Copy(io.Discard, r) // Ending the stream now would drop what is still to be sent.
		}
	}()
	return conn
}

// sendOneRead sends what one call of Read gives.
func (w *ChunkWriter) sendOneRead(r io.Reader) error {
	room, err := w.room()
	if err != nil {
		return err
	}
	n, err := r.Read(room)
	if w.filled(n); n == 0 {
		return err
	}
	return errors.Join(err, w.Flush())
}

// Forward passes on chunks as they come, until their stream ends.
func Forward(to Sender, from Receiver) error {
	for {
		var chunk incoming
		if err := from.RecvMsg(&chunk); errors.Is(err, io.EOF) {
			return nil
		} else if err != nil {
			return err
		}
		var data mem.Buffer
		if size, pool := chunk.data.Remaining(), mem.DefaultBufferPool(); mem.IsBelowBufferPoolingThreshold(size) {
			data = make(mem.SliceBuffer, size)
		} else {
			data = mem.NewBuffer(pool.Get(size), pool)
		}
		if _, err := io.ReadFull(chunk.data, data.ReadOnlyData()); err != nil {
			return err
		}
		if err := to.SendMsg(outgoing{data}); err != nil {
			return err
		}
	}
}
