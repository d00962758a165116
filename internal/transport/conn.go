package transport

import (
	"bytes"
	"errors"
	"io"
	"net"

	"google.golang.org/grpc"
	"google.golang.org/grpc/mem"
)

// piecePool has many sizes, because a pool clears the whole of each buffer.
var piecePool = mem.NewTieredBufferPool(4<<10, 16<<10, 32<<10, 64<<10, 128<<10, chunkSize)

// NewConn returns a connection whose bytes travel as a stream of wire.Chunk in
// each direction. What was written before Close is still delivered. It calls
// done once the server has ended the stream.
func NewConn(stream grpc.ClientStream, done func()) net.Conn {
	// A pipe supplies deadlines, and has no buffer that would defeat flow control.
	conn, inner := net.Pipe()
	go func() {
		for piece := make([]byte, chunkSize); ; {
			n, err := inner.Read(piece)
			if err != nil || sendPiece(stream, bytes.NewReader(piece), n) != nil {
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

// Forward passes on chunks as they come, until their stream ends.
func Forward(to Sender, from Receiver) error {
	for {
		var chunk incoming
		if err := from.RecvMsg(&chunk); errors.Is(err, io.EOF) {
			return nil
		} else if err != nil {
			return err
		}
		if err := sendPiece(to, chunk.data, chunk.data.Remaining()); err != nil {
			return err
		}
	}
}

// sendPiece sends the next size bytes of r as one chunk.
func sendPiece(to Sender, r io.Reader, size int) error {
	var data mem.Buffer
	if mem.IsBelowBufferPoolingThreshold(size) {
		data = make(mem.SliceBuffer, size)
	} else {
		data = mem.NewBuffer(piecePool.Get(size), piecePool)
	}
	if _, err := io.ReadFull(r, data.ReadOnlyData()); err != nil {
		return err
	}
	return to.SendMsg(outgoing{data})
}
