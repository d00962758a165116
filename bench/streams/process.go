package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"time"

	"github.com/gamelan-dataflow/gamelan/internal/transport"
)

// process is a program that runs until it is stopped.
type process struct {
	cmd   *exec.Cmd
	ended chan struct{}
}

func start(cmd *exec.Cmd) (*process, error) {
	p := &process{cmd, make(chan struct{})}
	if cmd.Stderr == nil {
		cmd.Stderr = os.Stderr
	}
	if err := cmd.Start(); err != nil {
		return nil, err
	}
	go func() {
		_ = cmd.Wait() // ProcessState tells how it ended
		close(p.ended)
	}()
	return p, nil
}

func (p *process) stop() {
	_ = p.cmd.Process.Signal(syscall.SIGTERM) // it may have ended
	<-p.ended
}

// await looks every half millisecond, until a condition holds or the process has ended.
func (p *process) await(ctx context.Context, condition func() bool) error {
	ctx, cancel := context.WithTimeout(ctx, 10*time.Minute)
	defer cancel()
	for !condition() {
		select {
		case <-p.ended:
			return fmt.Errorf("%s ended with %v", filepath.Base(p.cmd.Path), p.cmd.ProcessState)
		default:
		}
		if !transport.Sleep(ctx, 500*time.Microsecond) {
			return ctx.Err()
		}
	}
	return nil
}

// resident returns a process's memory, now and at its most.
func resident(pid int) (now, most uint64, err error) {
	text, err := os.ReadFile(fmt.Sprintf("/proc/%d/status", pid))
	for name, into := range map[string]*uint64{"VmRSS:": &now, "VmHWM:": &most} {
		_, rest, _ := strings.Cut(string(text), name)
		_, scanErr := fmt.Sscan(rest, into)
		*into, err = *into<<10, errors.Join(err, scanErr)
	}
	return now, most, err
}
