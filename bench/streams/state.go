package main

import (
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"time"

	"github.com/dustin/go-humanize"
)

type stateCommand struct {
	Keys    int    `default:"20000000"`
	Rows    int    `default:"10000" help:"In a batch."`
	Batches int    `default:"2200" help:"The default is enough for the whole state to be merged once."`
	Memory  string `default:"256MiB"`
}

func (c *stateCommand) Run(ctx context.Context, s site) error {
	const perFile = 1_000_000
	for first := 0; first < c.Keys; first += perFile {
		if _, err := s.put(first/perFile, lines(min(perFile, c.Keys-first), func(i int) int { return first + i })); err != nil {
			return err
		}
	}
	began := time.Now()
	if err := s.self("afresh", "--memory", c.Memory).Run(); err != nil {
		return err
	}
	asJob := time.Since(began)
	if err := s.runner("--memory", c.Memory).Run(); err != nil {
		return err
	}
	asStream, r := time.Since(began)-asJob, s.record(ctx)
	base := r.States["counts"].Table.Size()

	p, err := start(s.runner("--memory", c.Memory, "--follow"))
	if err != nil {
		return err
	}
	defer p.stop()
	if err := s.published(ctx, p, r.Batch+1); err != nil {
		return err
	}
	dice, mostRuns, wholeMerges := rand.New(rand.NewPCG(1, 1)), 0, 0
	var written, least int64
	times, err := s.follow(ctx, p, c.Batches, func(int) []byte { return lines(c.Rows, func(int) int { return dice.IntN(c.Keys) }) }, func(i int) error {
		table := s.record(ctx).States["counts"].Table
		size := table[len(table)-1:].Size()
		if written, mostRuns = written+size, max(mostRuns, len(table)); i == 0 {
			least = size
		}
		if len(table) == 1 {
			wholeMerges++
		}
		return nil
	})
	_, memory, memoryErr := resident(p.cmd.Process.Pid)
	if err := errors.Join(err, memoryErr); err != nil {
		return err
	}
	if err := s.check(ctx, c.Keys+c.Batches*c.Rows); err != nil {
		return err
	}

	var mean time.Duration
	for _, took := range times {
		mean += took / time.Duration(len(times))
	}
	share := mean.Seconds() / min(asJob, asStream).Seconds()
	fmt.Printf("%d keys (%s) afresh: %.2f s as a batch job, %.2f s as a stream\n", c.Keys, humanize.Bytes(uint64(base)), asJob.Seconds(), asStream.Seconds())
	fmt.Printf("%d batches of %d rows: mean %v, median %v, 99th percentile %v, longest %v; %d merged the whole state\n",
		c.Batches, c.Rows, mean.Round(time.Millisecond), quantile(times, 0.5), quantile(times, 0.99), quantile(times, 1), wholeMerges)
	fmt.Printf("state written: %s by the first batch, %s a batch with merging; at most %d runs and %s of memory\n",
		humanize.Bytes(uint64(least)), humanize.Bytes(uint64(written)/uint64(c.Batches)), mostRuns, humanize.IBytes(memory))
	fmt.Printf("a batch takes %.1f%% of the faster way afresh; the target is under 10%%\n", 100*share)
	if share >= 0.1 {
		return errors.New("the target is missed")
	}
	return nil
}
