package worker

import (
	"errors"
	"io"
	"os"
	"syscall"
	"time"

	"github.com/gamelan-dataflow/gamelan/internal/secret"
)

// capture returns a file for a child to write, whose bytes go to out with the
// secrets blanked. Once the child is dead, finish waits for the last of them.
func capture(out io.Writer, secrets secret.Set) (file *os.File, finish func(), err error) {
	source, file, err := os.Pipe()
	if err != nil {
		return nil, nil, err
	}
	copied := make(chan struct{})
	go func() {
		defer close(copied)
		defer source.Close()
		blanked := secrets.NewWriter(lenient{out})
		if _, err := io.Copy(blanked, source); errors.Is(err, os.ErrDeadlineExceeded) {
			_, _ = blanked.Write(leftIn(source))
		}
		_ = blanked.Flush()
	}()
	return file, func() {
		file.Close()
		// A process that has left the group may hold the pipe open.
		_ = source.SetReadDeadline(time.Now().Add(drainPatience))
		<-copied
	}, nil
}

// leftIn reads what a pipe holds, without waiting for more.
func leftIn(pipe *os.File) (rest []byte) {
	if raw, err := pipe.SyscallConn(); err == nil {
		_ = raw.Control(func(fd uintptr) {
			rest = make([]byte, 1<<20)
			n, _ := syscall.Read(int(fd), rest)
			rest = rest[:max(n, 0)]
		})
	}
	return rest
}

// lenient drops what it cannot write, so that a full disk blocks no child.
type lenient struct{ io.Writer }

func (l lenient) Write(p []byte) (int, error) {
	_, _ = l.Writer.Write(p)
	return len(p), nil
}
