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

	"github.com/gamelan-dataflow/gamelan/internal/statestore"
	"github.com/gamelan-dataflow/gamelan/internal/storage"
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

// self returns a command for this program.
func (s site) self(role string, flags ...string) *exec.Cmd {
	path, _ := os.Executable() // an empty one fails to start
	cmd := exec.Command(path, append([]string{role, "--dir", s.Dir, "--state-dir", s.path("history"), "--progress=none"}, flags...)...)
	cmd.Stderr = os.Stderr
	return cmd
}

func (s site) runner(flags ...string) *exec.Cmd {
	return s.self("stream", append(flags, "--state", s.path("state"))...)
}

func (s site) record(ctx context.Context) statestore.Record {
	r, _ := statestore.Open(storage.NewFiles(s.Dir), s.path("state")).Load(ctx) // there is none at first
	return r
}

// published waits until a batch is committed, and its files are in the output.
func (s site) published(ctx context.Context, p *process, batch int64) error {
	var r statestore.Record
	var seen os.FileInfo
	return p.await(ctx, func() bool {
		if now, err := os.Stat(s.path("state", "_commit.json")); err == nil && r.Batch < batch && (seen == nil || !now.ModTime().Equal(seen.ModTime()) || !os.SameFile(now, seen)) {
			r, seen = s.record(ctx), now
		}
		for _, held := range r.Outputs {
			for _, part := range held.Parts {
				if _, err := os.Stat(filepath.Join(held.Path, part.Name)); err != nil {
					return false
				}
			}
		}
		return r.Batch >= batch
	})
}

// follow gives a follower one file after another, and returns how long each took to show in the output.
func (s site) follow(ctx context.Context, p *process, files int, text func(int) []byte, after func(int) error) (times []time.Duration, err error) {
	first := s.record(ctx).Batch + 1
	for i := range files {
		began, err := s.put(1_000_000+i, text(i))
		if err == nil {
			err = s.published(ctx, p, first+int64(i))
		}
		if times = append(times, time.Since(began)); err == nil {
			err = after(i)
		}
		if err != nil {
			return nil, err
		}
	}
	return times, nil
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
