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
)

const (
	pollEvery    = 50 * time.Millisecond
	readyTimeout = 3 * time.Minute
	stopTimeout  = 30 * time.Second
	// stderrTail is how many bytes of a failed process's last words its error quotes.
	stderrTail = 4 << 10
)

// A launcher starts processes in a scratch folder, which also takes what they print.
type launcher struct {
	scratch string
	env     []string
}

// A process leads a group of its own. Whoever starts one calls stop.
type process struct {
	cmd            *exec.Cmd
	stdout, stderr string // files
	exited         chan struct{}
	err            error // set, like elapsed, before exited is closed
	elapsed        time.Duration
}

func (l launcher) start(args ...string) (*process, error) {
	dir, err := os.MkdirTemp(l.scratch, "log")
	if err != nil {
		return nil, err
	}
	stdout, err := os.Create(filepath.Join(dir, "stdout"))
	if err != nil {
		return nil, err
	}
	defer stdout.Close()
	stderr, err := os.Create(filepath.Join(dir, "stderr"))
	if err != nil {
		return nil, err
	}
	defer stderr.Close()

	cmd := exec.Command(args[0], args[1:]...)
	cmd.Dir, cmd.Env, cmd.Stdout, cmd.Stderr = l.scratch, l.env, stdout, stderr
	cmd.SysProcAttr = &syscall.SysProcAttr{Setpgid: true}
	p := &process{cmd: cmd, stdout: stdout.Name(), stderr: stderr.Name(), exited: make(chan struct{})}
	began := time.Now()
	if err := cmd.Start(); err != nil {
		return nil, err
	}
	go func() {
		defer close(p.exited)
		p.err = cmd.Wait()
		p.elapsed = time.Since(began)
	}()
	return p, nil
}

// output runs a command to its end and returns its standard output, trimmed.
func (l launcher) output(ctx context.Context, args ...string) (string, error) {
	p, err := l.start(args...)
	if err != nil {
		return "", err
	}
	defer p.stop()
	if err := p.wait(ctx); err != nil {
		return "", err
	}
	b, err := os.ReadFile(p.stdout)
	return strings.TrimSpace(string(b)), err
}

func (p *process) pid() int { return p.cmd.Process.Pid }

func (p *process) wait(ctx context.Context) error {
	select {
	case <-ctx.Done():
		return context.Cause(ctx)
	case <-p.exited:
	}
	if p.err != nil {
		return p.failure(p.err)
	}
	return nil
}

// awaitReady waits until the process has printed a line that starts with "ready".
func (p *process) awaitReady(ctx context.Context) error {
	timeout := time.After(readyTimeout)
	for {
		b, err := os.ReadFile(p.stdout)
		if err != nil || strings.Contains("\n"+string(b), "\nready") {
			return err
		}
		select {
		case <-ctx.Done():
			return context.Cause(ctx)
		case <-p.exited:
			return p.failure(errors.Join(errors.New("ended before it was ready"), p.err))
		case <-timeout:
			return p.failure(fmt.Errorf("not ready after %v", readyTimeout))
		case <-time.After(pollEvery):
		}
	}
}

func (p *process) failure(cause error) error {
	b, _ := os.ReadFile(p.stderr) // without it the cause still stands
	return fmt.Errorf("%v: %w\n%s", p.cmd, cause, b[max(len(b)-stderrTail, 0):])
}

// stop asks the process's group to end, and waits for all its descendants, in other groups too. Those that outlast
// stopTimeout are killed. A signal fails only if its target is already gone.
func (p *process) stop() {
	var family []procStat
	select {
	case <-p.exited:
		family = readProcs().group(p.pid())
	default:
		family = readProcs().trees(p.pid())
	}
	if len(family) > 0 {
		_ = syscall.Kill(-p.pid(), syscall.SIGTERM)
	}
	deadline := time.Now().Add(stopTimeout)
	for _, member := range family {
		for member.alive() && time.Now().Before(deadline) {
			time.Sleep(pollEvery)
		}
		if member.alive() {
			_ = syscall.Kill(member.pid, syscall.SIGKILL)
		}
	}
	<-p.exited
}
