package worker

import (
	"errors"
	"io"
	"os"
	"sync"
	"syscall"
	"time"

	"github.com/gamelan-dataflow/gamelan/internal/secret"
)

const (
	tapBuffer = 64 << 10
	maxPipe   = 1 << 20 // the most that a pipe can hold
)

// tap copies what a child writes to a file, with the secrets blanked.
type tap struct {
	file   *os.File // for the child
	source *os.File
	raw    syscall.RawConn
	copied chan struct{}

	mu     sync.Mutex
	out    *secret.Writer
	buffer []byte
}

// newTap starts copying to a writer that never fails.
func newTap(out io.Writer, secrets secret.Set) (*tap, error) {
	source, file, err := os.Pipe()
	if err != nil {
		return nil, err
	}
	raw, err := source.SyscallConn()
	if err != nil {
		return nil, errors.Join(err, source.Close(), file.Close())
	}
	t := &tap{file: file, source: source, raw: raw, copied: make(chan struct{}), out: secrets.NewWriter(out), buffer: make([]byte, tapBuffer)}
	go t.keepCopying()
	return t, nil
}

func (t *tap) keepCopying() {
	defer close(t.copied)
	for ended := false; !ended; {
		err := t.raw.Read(func(fd uintptr) bool {
			t.mu.Lock()
			defer t.mu.Unlock()
			n, err := t.copyOnce(fd)
			empty := errors.Is(err, syscall.EAGAIN)
			ended = n <= 0 && !empty && !errors.Is(err, syscall.EINTR)
			return !empty
		})
		ended = ended || err != nil
	}
}

func (t *tap) copyOnce(fd uintptr) (int, error) {
	n, err := syscall.Read(int(fd), t.buffer)
	if n > 0 {
		_, _ = t.out.Write(t.buffer[:n])
	}
	return n, err
}

// drain copies all that the child has written so far, and calls then before
// anything more is copied.
func (t *tap) drain(then func()) {
	t.mu.Lock()
	defer t.mu.Unlock()
	_ = t.raw.Control(func(fd uintptr) {
		for range maxPipe / tapBuffer {
			if n, _ := t.copyOnce(fd); n < tapBuffer {
				return
			}
		}
	})
	then()
}

// finish waits for the last bytes of a child that is dead.
func (t *tap) finish() {
	t.file.Close()
	// A process that has left the group may hold the pipe open.
	_ = t.source.SetReadDeadline(time.Now().Add(drainPatience))
	<-t.copied
	t.drain(func() { _ = t.out.Flush() })
	t.source.Close()
}
