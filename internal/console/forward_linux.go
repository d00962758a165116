package console

import (
	"errors"
	"io"
	"os"

	"golang.org/x/sys/unix"
)

// forward copies a pipe, and takes bytes out of it only once they are written. If
// the process exits in between, the heir still finds them.
func forward(to io.Writer, pipe *os.File) error {
	peeked, peek, err := os.Pipe()
	if err != nil {
		_, err = io.Copy(to, pipe)
		return err
	}
	defer peeked.Close()
	defer peek.Close()
	buf := make([]byte, 32<<10)
	for from, into := int(pipe.Fd()), int(peek.Fd()); ; {
		n, err := unix.Tee(from, into, len(buf), 0)
		switch {
		case errors.Is(err, unix.EINTR):
			continue
		case err != nil: // A sandbox may forbid the call.
			_, err = io.Copy(to, pipe)
			return err
		case n == 0:
			return nil
		}
		if _, err := io.ReadFull(peeked, buf[:n]); err != nil {
			return err
		}
		if _, err := to.Write(buf[:n]); err != nil {
			return err
		}
		if _, err := io.ReadFull(pipe, buf[:n]); err != nil {
			return err
		}
	}
}
