package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"os"
	"time"

	"github.com/dustin/go-humanize"
)

type stateCommand struct {
	Keys    int    `default:"20000000"`
	Rows    int    `default:"10000" help:"In a batch."`
	Batches int    `help:"Stop after so many, which leaves the largest merges out. Default: after the one that merges the whole state."`
	Memory  string `default:"256MiB"`
}

// cycle is the batches from one state in a single run to the next, which have every kind of merge in due proportion.
type cycle struct {
	times          []time.Duration
	total          time.Duration
	first, written int64 // bytes of state
	mostRuns       int
	whole          bool
}

func (c *stateCommand) Run(ctx context.Context, s site) error {
	afresh, err := c.build(ctx, s)
	if err != nil {
		return err
	}
	built := s.record(ctx).Batch
	p, err := start(s.runner("--memory", c.Memory, "--follow"))
	if err != nil {
		return err
	}
	defer p.stop()
	if err := s.published(ctx, p, built+1); err != nil {
		return err
	}
	y, err := c.cycle(ctx, s, p)
	_, memory, memoryErr := resident(p.cmd.Process.Pid)
	if err := errors.Join(err, memoryErr); err != nil {
		return err
	}
	n := len(y.times)
	if err := s.check(ctx, c.Keys+n*c.Rows); err != nil {
		return err
	}

	mean := y.total / time.Duration(n)
	fmt.Printf("%d batches of %d rows: mean %v, median %v, 99th percentile %v, longest %v\n",
		n, c.Rows, mean.Round(10*time.Microsecond), quantile(y.times, 0.5), quantile(y.times, 0.99), quantile(y.times, 1))
	fmt.Printf("state written: %s by the first batch, %s a batch with merging; at most %d runs and %s of memory\n",
		humanize.Bytes(uint64(y.first)), humanize.Bytes(uint64(y.written)/uint64(n)), y.mostRuns, humanize.IBytes(memory))
	share := mean.Seconds() / afresh.Seconds()
	switch fmt.Printf("a batch takes %.1f%% of the faster way afresh; the target is under 10%%\n", 100*share); {
	case !y.whole:
		return errors.New("no batch merged the whole state, so the figure is too low")
	case share >= 0.1:
		return errors.New("the target is missed")
	}
	return nil
}

// build computes the counts as a batch job and as a stream's state, and returns the shorter time.
func (c *stateCommand) build(ctx context.Context, s site) (time.Duration, error) {
	const perFile = 1_000_000
	for first := 0; first < c.Keys; first += perFile {
		if _, err := s.put(first/perFile, lines(min(perFile, c.Keys-first), func(i int) int { return first + i })); err != nil {
			return 0, err
		}
	}
	began := time.Now()
	if err := s.self("afresh", "--memory", c.Memory).Run(); err != nil {
		return 0, err
	}
	asJob := time.Since(began)
	if err := s.runner("--memory", c.Memory).Run(); err != nil {
		return 0, err
	}
	asStream, size := time.Since(began)-asJob, s.record(ctx).States["counts"].Table.Size()
	fmt.Printf("%d keys (%s) afresh: %.2f s as a batch job, %.2f s as a stream\n", c.Keys, humanize.Bytes(uint64(size)), asJob.Seconds(), asStream.Seconds())
	return min(asJob, asStream), os.RemoveAll(s.path("afresh"))
}

// cycle draws each batch's keys evenly from all, which is the worst for a look-up.
func (c *stateCommand) cycle(ctx context.Context, s site, p *process) (y cycle, err error) {
	dice := rand.New(rand.NewPCG(1, 1))
	for !y.whole && (c.Batches == 0 || len(y.times) < c.Batches) {
		took, err := s.feed(ctx, p, lines(c.Rows, func(int) int { return dice.IntN(c.Keys) }))
		if err != nil {
			return y, err
		}
		table := s.record(ctx).States["counts"].Table
		size := table[len(table)-1:].Size()
		y.times, y.total = append(y.times, took), y.total+took
		y.first, y.written = cmp.Or(y.first, size), y.written+size
		y.mostRuns, y.whole = max(y.mostRuns, len(table)), len(table) == 1
	}
	return y, nil
}
