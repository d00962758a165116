package main

import (
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"os"
	"os/exec"
	"slices"
	"strconv"
	"strings"
	"text/tabwriter"
	"time"

	"github.com/gamelan-dataflow/gamelan/internal/remote"
)

type flatCommand struct {
	Batches  int    `default:"5000"`
	Platform string `default:"cluster" enum:"auto,cluster" help:"Where the detached follower's batches run. With auto, they stay in its driver."`
	Tool     string `default:"bin/gamelan" type:"existingfile" help:"The gamelan program."`
}

// gauge is something that must not grow. slack is what it may differ by for no reason.
type gauge struct {
	name   string
	slack  float64
	read   func() (float64, error)
	values []float64
}

func memoryOf(pid int) func() (float64, error) {
	return func() (float64, error) {
		now, _, err := resident(pid)
		return float64(now) / (1 << 20), err
	}
}

func entriesOf(dir string) func() (float64, error) {
	return func() (float64, error) {
		entries, err := os.ReadDir(dir)
		return float64(len(entries)), err
	}
}

func (c *flatCommand) Run(ctx context.Context, s site) error {
	file := s.path("cluster", "cluster.json")
	cluster, err := start(exec.Command(c.Tool, "cluster", "up", "--dir", s.path("cluster")))
	if err != nil {
		return err
	}
	defer cluster.stop()
	if err := cluster.await(ctx, func() bool { _, err := os.Stat(file); return err == nil }); err != nil {
		return err
	}
	client, err := remote.Dial(file)
	if err != nil {
		return err
	}
	defer client.Close()
	runner := s.runner("--follow", "--platform", c.Platform)
	if err := client.Submit(ctx, remote.Submission{ID: "flat", Name: "count", Binary: runner.Path, Args: runner.Args[1:], Dir: s.Dir}); err != nil {
		return err
	}
	if err := s.published(ctx, cluster, 1); err != nil {
		return err
	}
	gauges, err := c.gauges(ctx, s, client)
	if err != nil {
		return err
	}

	const rows, keys, samples = 100, 10_000, 100
	dice := rand.New(rand.NewPCG(1, 1))
	took := &gauge{name: "time for a batch, ms", slack: 1}
	for i := range c.Batches {
		t, err := s.feed(ctx, cluster, lines(rows, func(int) int { return dice.IntN(keys) }))
		took.values = append(took.values, float64(t)/float64(time.Millisecond))
		if i%max(1, c.Batches/samples) == 0 {
			for _, g := range gauges {
				value, readErr := g.read()
				g.values, err = append(g.values, value), errors.Join(err, readErr)
			}
		}
		if err != nil {
			return err
		}
	}
	return errors.Join(s.check(ctx, c.Batches*rows), judge(append([]*gauge{took}, gauges...)))
}

func (c *flatCommand) gauges(ctx context.Context, s site, client *remote.Client) ([]*gauge, error) {
	var pid int
	lock, err := os.ReadFile(s.path("state", "_lock"))
	_, process, _ := strings.Cut(string(lock), `"process `)
	_, scanErr := fmt.Sscan(process, &pid)
	status, statusErr := client.Status(ctx)
	if err := errors.Join(err, scanErr, statusErr); err != nil {
		return nil, err
	}
	master, worker := status.Masters[0].PID, status.Workers[0].PID
	files := func(pid int) func() (float64, error) { return entriesOf("/proc/" + strconv.Itoa(pid) + "/fd") }
	return []*gauge{
		{name: "runner's memory, MiB", slack: 8, read: memoryOf(pid)},
		{name: "runner's open files", slack: 4, read: files(pid)},
		{name: "files of state", slack: 6, read: entriesOf(s.path("state", "segments"))},
		{name: "master's memory, MiB", slack: 16, read: memoryOf(master)},
		{name: "master's open files", slack: 4, read: files(master)},
		{name: "jobs in the master's state", slack: 2, read: func() (float64, error) {
			jobs, err := client.Jobs(ctx)
			return float64(len(jobs)), err
		}},
		{name: "a worker's memory, MiB", slack: 8, read: memoryOf(worker)},
		{name: "a worker's open files", slack: 4, read: files(worker)},
	}, nil
}

// judge prints each gauge's median in each fifth of the batches. The last is held to the second: in the first,
// caches fill, and so does the masters' list of the last 1,000 runs.
func judge(gauges []*gauge) (err error) {
	const fifths, growth = 5, 1.25
	table := tabwriter.NewWriter(os.Stdout, 0, 0, 2, ' ', 0)
	fmt.Fprintln(table, "MEDIAN IN FIFTH\t1\t2\t3\t4\t5")
	for _, g := range gauges {
		var medians [fifths]float64
		fmt.Fprint(table, g.name)
		for i := range medians {
			part := slices.Sorted(slices.Values(g.values[i*len(g.values)/fifths : (i*len(g.values)+len(g.values)+fifths-1)/fifths]))
			medians[i] = part[len(part)/2]
			fmt.Fprintf(table, "\t%.1f", medians[i])
		}
		if fmt.Fprintln(table); medians[fifths-1] > growth*medians[1]+g.slack {
			err = errors.Join(err, fmt.Errorf("%s grows", g.name))
		}
	}
	return errors.Join(table.Flush(), err)
}
