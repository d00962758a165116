package transport

import (
	"bufio"
	"io"
	"sync"

	"google.golang.org/protobuf/encoding/protodelim"
	"google.golang.org/protobuf/proto"
)

// Pipe carries length-delimited messages between a worker and an executor or a
// detached driver.
type Pipe struct {
	in *bufio.Reader

	mu  sync.Mutex
	out *bufio.Writer
}

// NewPipe wraps one end of their socket.
func NewPipe(socket io.ReadWriter) *Pipe {
	return &Pipe{in: bufio.NewReaderSize(socket, 64<<10), out: bufio.NewWriterSize(socket, 64<<10)}
}

// Send writes messages together. Several goroutines may call it.
func (p *Pipe) Send(messages ...proto.Message) error {
	p.mu.Lock()
	defer p.mu.Unlock()
	for _, m := range messages {
		if _, err := protodelim.MarshalTo(p.out, m); err != nil {
			return err
		}
	}
	return p.out.Flush()
}

// Receive reads the next message.
func (p *Pipe) Receive(m proto.Message) error {
	return protodelim.UnmarshalOptions{MaxSize: 1 << 30}.UnmarshalFrom(p.in, m)
}
