package netns

import (
	"errors"
	"os"
	"os/exec"
	"runtime"
	"sync"
)

var errClosed = errors.New("the network is closed")

// namespace is a network namespace, kept alive by one thread of this process that does all the work in it.
type namespace struct {
	thread int
	work   chan func()
	closed chan struct{}
	close  func()
}

// newNamespace calls enter on the thread that it takes.
func newNamespace(enter func() error) (*namespace, error) {
	s := &namespace{work: make(chan func()), closed: make(chan struct{})}
	s.close = sync.OnceFunc(func() { close(s.closed) })
	entered := make(chan error)
	go s.serve(enter, entered, func() {})
	if err := <-entered; err != nil {
		return nil, err
	}
	return s, nil
}

// serve never unlocks its thread, so that the thread ends with the goroutine.
func (s *namespace) serve(enter func() error, entered chan<- error, locked func()) {
	runtime.LockOSThread()
	locked()
	if threadID() == os.Getpid() {
		// The main thread cannot end, and stands for the process in /proc: hold it until another is taken.
		taken := make(chan struct{})
		go s.serve(enter, entered, func() { close(taken) })
		<-taken
		runtime.UnlockOSThread()
		return
	}
	s.thread = threadID()
	err := enter()
	entered <- err
	if err != nil {
		return
	}
	for {
		select {
		case fn := <-s.work:
			fn()
		case <-s.closed:
			return
		}
	}
}

func (s *namespace) do(fn func() error) error {
	done := make(chan error, 1)
	select {
	case s.work <- func() { done <- fn() }:
		return <-done
	case <-s.closed:
		return errClosed
	}
}

func (s *namespace) start(cmd *exec.Cmd) error {
	dieWithThread(cmd)
	return s.do(cmd.Start)
}
