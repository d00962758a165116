package main

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"sync"
	"syscall"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/gamelan-dataflow/gamelan/jepsen/history"
	"github.com/gamelan-dataflow/gamelan/jepsen/netns"
	"github.com/gamelan-dataflow/gamelan/jepsen/trial"
	"github.com/gamelan-dataflow/gamelan/jepsen/workload"
)

const (
	module = "github.com/gamelan-dataflow/gamelan"

	// trialTimeout is for a trial that hangs in spite of its own time-outs.
	trialTimeout = 10 * time.Minute
)

// suite is one build of the product, and a folder for its trials.
type suite struct {
	out                    io.Writer
	dir                    string
	config                 trial.Config
	keepPassed, keepFailed bool
}

// newSuite builds the product, with a bug planted in it unless that is nil.
func newSuite(ctx context.Context, out io.Writer, loopback bool, planted *bug, workloads []workload.Kind) (*suite, error) {
	dir, err := os.MkdirTemp("", "jepsen-")
	if err != nil {
		return nil, err
	}
	s := &suite{out: out, dir: dir}
	s.config = trial.Config{Tool: filepath.Join(s.bin(), "gamelan"), Job: filepath.Join(s.bin(), "job"), Follower: filepath.Join(s.bin(), "follower"), Isolated: !loopback}
	if err := netns.Available(); err != nil && !loopback {
		fmt.Fprintf(out, "running on loopback, without faults of the network or full disks: %v\n", err)
		s.config.Isolated = false
	}
	program := module + "/jepsen/job"
	if slices.Contains(workloads, workload.Stream) {
		program = module + "/jepsen/follower"
	}
	if err := s.build(ctx, planted, program); err != nil {
		s.close()
		return nil, err
	}
	return s, nil
}

func (s *suite) bin() string { return filepath.Join(s.dir, "bin") }

func (s *suite) build(ctx context.Context, planted *bug, program string) error {
	if err := os.Mkdir(s.bin(), 0o700); err != nil {
		return err
	}
	// Every node copies and hashes the job, so it had better be small.
	cmd := exec.CommandContext(ctx, "go", "build", "-ldflags=-s -w", "-o", s.bin())
	if planted != nil {
		overlay, err := planted.overlay(ctx, s.bin())
		if err != nil {
			return err
		}
		cmd.Args = append(cmd.Args, "-overlay", overlay)
	}
	cmd.Args, cmd.Env = append(cmd.Args, module+"/cmd/gamelan", program), append(cmd.Environ(), "CGO_ENABLED=0")
	if out, err := cmd.CombinedOutput(); err != nil {
		return fmt.Errorf("%s: %w\n%s", cmd, err, out)
	}
	return nil
}

// close leaves only the folders of seeds that were kept.
func (s *suite) close() {
	os.RemoveAll(s.bin())
	os.Remove(s.dir)
}

// verdict is what came of one seed.
type verdict struct {
	seed       int64
	history    history.History
	violations []history.Violation
	err        error // the trial could not be carried out
	wall, cpu  time.Duration
}

func (v verdict) passed() bool { return v.err == nil && len(v.violations) == 0 }

// run returns the verdicts in order of seed. It ends early after one that is enough.
func (s *suite) run(ctx context.Context, first int64, seeds, parallel int, enough func(verdict) bool) (verdicts []verdict) {
	ctx, stop := context.WithCancel(ctx)
	defer stop()
	var mu sync.Mutex
	var trials errgroup.Group
	trials.SetLimit(max(1, parallel))
	for seed := first; seed < first+int64(seeds) && ctx.Err() == nil; seed++ {
		trials.Go(func() error {
			dir := filepath.Join(s.dir, fmt.Sprint("seed-", seed))
			v := s.try(ctx, seed, dir)
			kept := ctx.Err() == nil && (v.passed() && s.keepPassed || !v.passed() && s.keepFailed)
			if !kept {
				os.RemoveAll(dir)
			}
			mu.Lock()
			defer mu.Unlock()
			if ctx.Err() != nil {
				return nil
			}
			if v.print(s.out); kept {
				fmt.Fprintf(s.out, "  its history, logs and timeline.svg are in %s\n", dir)
			}
			if verdicts = append(verdicts, v); enough(v) {
				stop()
			}
			return nil
		})
	}
	_ = trials.Wait() // Failures are in the verdicts.
	slices.SortFunc(verdicts, func(a, b verdict) int { return cmp.Compare(a.seed, b.seed) })
	return verdicts
}

func (s *suite) try(ctx context.Context, seed int64, dir string) verdict {
	v, config, began := verdict{seed: seed}, s.config, time.Now()
	config.Seed, config.Dir = seed, dir
	if v.cpu, v.err = runTrial(ctx, config); v.err != nil {
		return v
	}
	v.wall = time.Since(began)
	text, err := os.ReadFile(filepath.Join(dir, historyFile))
	if v.err = cmp.Or(err, json.Unmarshal(text, &v.history)); v.err == nil {
		v.violations = v.history.Check()
		v.err = os.WriteFile(filepath.Join(dir, "timeline.svg"), v.history.Timeline(v.violations), 0o600)
	}
	return v
}

// runTrial starts this program again, to run one trial.
func runTrial(ctx context.Context, config trial.Config) (cpu time.Duration, err error) {
	self, selfErr := os.Executable()
	argument, err := json.Marshal(config)
	if err := cmp.Or(selfErr, err, os.Mkdir(config.Dir, 0o700)); err != nil {
		return 0, err
	}
	ctx, cancel := context.WithTimeout(ctx, trialTimeout)
	defer cancel()
	cmd := exec.CommandContext(ctx, self, "trial", string(argument))
	cmd.Cancel, cmd.WaitDelay = func() error { return cmd.Process.Signal(syscall.SIGTERM) }, 10*time.Second
	if config.Isolated {
		trial.Isolate(cmd)
	} else {
		trial.DieWithParent(cmd)
	}
	if out, err := cmd.CombinedOutput(); err != nil {
		return 0, fmt.Errorf("%w: %s", err, bytes.TrimSpace(out))
	}
	return cmd.ProcessState.UserTime() + cmd.ProcessState.SystemTime(), nil
}
