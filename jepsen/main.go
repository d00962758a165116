// Jepsen runs Gamelan's real processes under seeded faults, and checks what came of it. docs/faults.md describes
// the suite. It must be run inside the repository, from which it builds what it tests.
package main

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"os/signal"
	"path/filepath"
	"slices"
	"syscall"

	"github.com/alecthomas/kong"

	"github.com/gamelan-dataflow/gamelan/jepsen/trial"
	"github.com/gamelan-dataflow/gamelan/jepsen/workload"
)

const historyFile = "history.json"

func main() {
	var commands struct {
		Run     runCommand     `cmd:"" default:"withargs" help:"Run seeds, and count the faults by kind."`
		Planted plantedCommand `cmd:"" help:"Show that the suite catches each of some planted bugs."`
		Trial   trialCommand   `cmd:"" hidden:""`
	}
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	parsed := kong.Parse(&commands, kong.BindTo(ctx, (*context.Context)(nil)))
	err := parsed.Run()
	stop()
	parsed.FatalIfErrorf(err)
}

type runCommand struct {
	Seeds     int             `default:"100" help:"How many seeds to run."`
	First     int64           `default:"1" help:"The first seed."`
	Parallel  int             `default:"4" help:"Seeds at once."`
	Loopback  bool            `help:"Use no namespaces, and so no faults of the network or full disks, as without root."`
	Faults    []string        `help:"Only these kinds of fault."`
	Workloads []workload.Kind `help:"Only these kinds of job; or stream, which is no part of the default."`
	Keep      bool            `help:"Keep the histories, logs and timelines of the seeds that pass too."`
}

func (c *runCommand) Run(ctx context.Context) error {
	s, err := newSuite(ctx, os.Stdout, c.Loopback, nil, c.Workloads)
	if err != nil {
		return err
	}
	defer s.close()
	s.config.Faults, s.config.Workloads, s.keepPassed, s.keepFailed = c.Faults, c.Workloads, c.Keep, true
	verdicts := s.run(ctx, c.First, c.Seeds, c.Parallel, func(verdict) bool { return false })
	if ctx.Err() != nil {
		return errors.New("interrupted")
	}
	summarise(os.Stdout, verdicts)
	var failed []int64
	for _, v := range verdicts {
		if !v.passed() {
			failed = append(failed, v.seed)
		}
	}
	if len(failed) > 0 {
		target := "jepsen"
		if slices.Contains(c.Workloads, workload.Stream) {
			target = "jepsen-stream"
		}
		return fmt.Errorf("the seeds %v failed; run one again with: make %s SEEDS=1 FIRST=%d", failed, target, failed[0])
	}
	return nil
}

// trialCommand is the process of one seed.
type trialCommand struct {
	Config string `arg:""`
}

func (c *trialCommand) Run(ctx context.Context) error {
	var config trial.Config
	if err := json.Unmarshal([]byte(c.Config), &config); err != nil {
		return err
	}
	h, err := trial.Run(ctx, config)
	text, encodeErr := json.MarshalIndent(h, "", " ")
	return errors.Join(err, encodeErr, os.WriteFile(filepath.Join(config.Dir, historyFile), text, 0o600))
}
