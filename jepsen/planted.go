package main

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"

	"github.com/gamelan-dataflow/gamelan/jepsen/history"
	"github.com/gamelan-dataflow/gamelan/jepsen/workload"
)

// bug is a change to one file of the product, made only in a build's overlay.
type bug struct {
	name          string
	file          string
	sound, broken string

	caughtBy []history.Checker

	// The schedule is narrowed to what can bring the bug out, which only saves time.
	faults    []string
	workloads []workload.Kind
}

var bugs = []bug{{
	// An attempt whose input has since been replaced by other rows runs on, and its block is kept.
	name: "accept-stale-attempt", file: "scheduler/digest.go",
	sound:    "\t\tt.abort()\n",
	broken:   "",
	caughtBy: []history.Checker{history.Outputs},
	faults:   []string{"restart-worker", "pause-executor"}, workloads: []workload.Kind{workload.Scatter},
}, {
	name: "skip-checksum", file: "shuffle/frame.go",
	sound:    " || binary.LittleEndian.Uint64(frame) != xxh3.Hash(frame[8:])",
	broken:   "",
	caughtBy: []history.Checker{history.Outputs},
	faults:   []string{"damage-blocks"},
}, {
	// Every command but a reign's first is taken for logged as soon as Raft has it.
	name: "acknowledge-before-commit", file: "internal/master/log.go",
	sound:    "\tfuture := m.raft.Apply(command, 0)\n",
	broken:   "\tfuture := m.raft.Apply(command, 0)\n\tif epoch != 0 && len(changes) > 0 {\n\t\treturn epoch, nil\n\t}\n",
	caughtBy: []history.Checker{history.Linearizable, history.RunsOnce, history.Outcomes},
	faults:   []string{"isolate-leader", "one-way-partition"},
}}

// overlay writes the broken file into dir, and returns the path for go build's -overlay.
func (b *bug) overlay(ctx context.Context, dir string) (string, error) {
	root, err := exec.CommandContext(ctx, "go", "list", "-m", "-f", "{{.Dir}}", module).Output()
	if err != nil {
		return "", fmt.Errorf("finding the source: %w; run this inside the repository", err)
	}
	original := filepath.Join(strings.TrimSpace(string(root)), b.file)
	source, err := os.ReadFile(original)
	if err != nil {
		return "", err
	}
	if n := strings.Count(string(source), b.sound); n != 1 {
		return "", fmt.Errorf("the bug %s no longer applies: %s has %q %d times, not once; mend jepsen/planted.go", b.name, b.file, b.sound, n)
	}
	planted, overlay := filepath.Join(dir, "planted.go"), filepath.Join(dir, "overlay.json")
	text, err := json.Marshal(map[string]map[string]string{"Replace": {original: planted}})
	return overlay, cmp.Or(err,
		os.WriteFile(planted, []byte(strings.Replace(string(source), b.sound, b.broken, 1)), 0o600),
		os.WriteFile(overlay, text, 0o600))
}

func (b *bug) shownBy(v verdict) bool {
	return slices.ContainsFunc(v.violations, func(found history.Violation) bool { return slices.Contains(b.caughtBy, found.Checker) })
}

type plantedCommand struct {
	Seeds    int      `default:"40" help:"The most seeds to try for each bug."`
	Parallel int      `default:"4" help:"Seeds at once."`
	Wide     bool     `help:"Use every kind of fault and job, not only those that bring the bug out."`
	Keep     bool     `help:"Keep the histories, logs and timelines of the seeds that fail."`
	Names    []string `arg:"" optional:"" enum:"accept-stale-attempt,skip-checksum,acknowledge-before-commit" help:"The bugs to plant; default all."`
}

func (c *plantedCommand) Run(ctx context.Context) (err error) {
	for _, b := range bugs {
		if ctx.Err() == nil && (len(c.Names) == 0 || slices.Contains(c.Names, b.name)) {
			err = errors.Join(err, c.hunt(ctx, &b))
		}
	}
	return err
}

func (c *plantedCommand) hunt(ctx context.Context, b *bug) error {
	fmt.Printf("== %s, planted in %s\n", b.name, b.file)
	s, err := newSuite(ctx, os.Stdout, false, b, nil)
	if err != nil {
		return err
	}
	defer s.close()
	if s.keepFailed = c.Keep; !c.Wide {
		s.config.Faults, s.config.Workloads = b.faults, b.workloads
	}
	verdicts := s.run(ctx, 1, c.Seeds, c.Parallel, b.shownBy)
	i := slices.IndexFunc(verdicts, b.shownBy)
	if i < 0 {
		return fmt.Errorf("%s was not caught by %v in %d seeds", b.name, b.caughtBy, len(verdicts))
	}
	fmt.Printf("%s: caught by seed %d\n\n", b.name, verdicts[i].seed)
	return nil
}
