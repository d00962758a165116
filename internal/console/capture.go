package console

import (
	"errors"
	"io"
	"os"
	"os/exec"
	"syscall"
	"time"

	"golang.org/x/sys/unix"
)

// drainTimeout bounds the wait for a pipe that a job's own child still holds.
const drainTimeout = time.Second

// capture turns what is written to some descriptors aside, through a pipe.
type capture struct {
	saved   map[int]int // a copy of each descriptor as it was
	drained chan struct{}

	// If the process exits with text in the pipe, as after a message and os.Exit,
	// the heir prints it. It waits for the end of its input to learn of that.
	heir *exec.Cmd
}

func startCapture(descriptors []int, to io.Writer) (*capture, error) {
	r, w, err := os.Pipe()
	if err != nil {
		return nil, err
	}
	defer w.Close()
	c := &capture{saved: map[int]int{}, drained: make(chan struct{})}
	c.startHeir(r)
	go func() {
		defer close(c.drained)
		defer r.Close()
		_ = forward(to, r) // With the terminal gone, writers get the error.
	}()
	for _, fd := range descriptors {
		saved, err := duplicate(fd)
		if err == nil {
			c.saved[fd] = saved
			err = redirect(fd, int(w.Fd()))
		}
		if err != nil {
			c.stop()
			return nil, err
		}
	}
	return c, nil
}

// startHeir does without one where there is no shell.
func (c *capture) startHeir(pipe *os.File) {
	heir := exec.Command("/bin/sh", "-c", `read -r line; printf '\033[J'; exec cat <&3`)
	// In a group of its own, it outlives Ctrl-C.
	heir.Stdout, heir.ExtraFiles, heir.SysProcAttr = os.Stderr, []*os.File{pipe}, &syscall.SysProcAttr{Setpgid: true}
	if _, err := heir.StdinPipe(); err == nil && heir.Start() == nil {
		c.heir = heir
	}
}

// stop gives the descriptors back, and returns when the pipe is empty.
func (c *capture) stop() {
	for fd, saved := range c.saved {
		_ = errors.Join(redirect(fd, saved), unix.Close(saved)) // There is nowhere left to report it.
	}
	select {
	case <-c.drained:
	case <-time.After(drainTimeout):
	}
	if c.heir != nil {
		_ = errors.Join(c.heir.Process.Kill(), c.heir.Wait()) // It ends by that signal.
	}
}

func duplicate(fd int) (int, error) { return unix.FcntlInt(uintptr(fd), unix.F_DUPFD_CLOEXEC, 3) }

// redirect makes a descriptor lead where another does.
func redirect(fd, to int) error {
	syscall.ForkLock.RLock()
	defer syscall.ForkLock.RUnlock()
	err := unix.Dup2(to, fd)
	if fd > unix.Stderr {
		unix.CloseOnExec(fd)
	}
	return err
}
