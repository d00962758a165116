// Package launch starts, times and stops the processes of the benchmarks. It is not offered to users.
package launch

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
	pollEvery    = 20 * time.Millisecond
	readyTimeout = 3 * time.Minute
	stopTimeout  = 30 * time.Second
	// stderrTail is how many bytes of a failed process's last words its error quotes.
	stderrTail = 4 << 10
)

// A Launcher starts processes in a scratch folder, which also takes what they print.
type Launcher struct {
	Scratch string
	Env     []string
}

// A Process leads a group of its own. Whoever starts one calls Stop.
type Process struct {
	cmd            *exec.Cmd
	Stdout, Stderr string // files
	exited         chan struct{}
	err            error // set, like elapsed, before exited is closed
	elapsed        time.Duration
}

// Start starts a command.
func (l Launcher) Start(args ...string) (*Process, error) {
	dir, err := os.MkdirTemp(l.Scratch, "log")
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
	cmd.Dir, cmd.Env, cmd.Stdout, cmd.Stderr = l.Scratch, l.Env, stdout, stderr
	cmd.SysProcAttr = &syscall.SysProcAttr{Setpgid: true}
	p := &Process{cmd: cmd, Stdout: stdout.Name(), Stderr: stderr.Name(), exited: make(chan struct{})}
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

// Serve starts a server, and returns once it has printed a line that starts with "ready".
func (l Launcher) Serve(ctx context.Context, args ...string) (*Process, error) {
	p, err := l.Start(args...)
	if err != nil {
		return nil, err
	}
	if err := p.awaitReady(ctx); err != nil {
		p.Stop()
		return nil, err
	}
	return p, nil
}

// Output runs a command to its end and returns its standard output, trimmed.
func (l Launcher) Output(ctx context.Context, args ...string) (string, error) {
	p, err := l.Start(args...)
	if err != nil {
		return "", err
	}
	defer p.Stop()
	if err := p.Wait(ctx); err != nil {
		return "", err
	}
	b, err := os.ReadFile(p.Stdout)
	return strings.TrimSpace(string(b)), err
}

// PID is the id of the process and of its group.
func (p *Process) PID() int { return p.cmd.Process.Pid }

// Seconds is the time from start to exit, once Wait has returned nil.
func (p *Process) Seconds() float64 { return p.elapsed.Seconds() }

// Wait waits for the exit. The error of a process that failed quotes its last words.
func (p *Process) Wait(ctx context.Context) error {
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

// hasPrinted reports whether a line of the standard output starts with a prefix.
func (p *Process) hasPrinted(prefix string) bool {
	b, _ := os.ReadFile(p.Stdout) // a file that cannot be read shows nothing yet
	return strings.Contains("\n"+string(b), "\n"+prefix)
}

func (p *Process) awaitReady(ctx context.Context) error {
	timeout := time.After(readyTimeout)
	for !p.hasPrinted("ready") {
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
	return nil
}

func (p *Process) failure(cause error) error {
	b, _ := os.ReadFile(p.Stderr) // without it the cause still stands
	return fmt.Errorf("%v: %w\n%s", p.cmd, cause, b[max(len(b)-stderrTail, 0):])
}

// Stop asks the process's group to end, and waits for all its descendants, in other groups too. Those that outlast
// stopTimeout are killed. A signal fails only if its target is already gone.
func (p *Process) Stop() {
	var family []procStat
	select {
	case <-p.exited:
		family = readProcs().group(p.PID())
	default:
		family = readProcs().trees(p.PID())
	}
	if len(family) > 0 {
		_ = syscall.Kill(-p.PID(), syscall.SIGTERM)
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
