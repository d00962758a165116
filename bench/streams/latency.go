package main

import (
	"context"
	_ "embed" // Spark's job
	"errors"
	"fmt"
	"math/rand/v2"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"time"

	"github.com/gamelan-dataflow/gamelan/internal/transport"
)

//go:embed Follower.java
var sparkJob []byte

type latencyCommand struct {
	Files  int    `default:"100"`
	WarmUp int    `default:"50" help:"Files before those that are timed, so that the JVM is warm."`
	Peers  string `type:"path" env:"GAMELAN_BENCH_PEERS" default:"${cache}/peers" help:"The folder in which make bench has installed Spark."`
}

const latencyRows, latencyKeys = 100, 1000

func latencyText(file int) []byte {
	dice := rand.New(rand.NewPCG(uint64(file), 1))
	return lines(latencyRows, func(int) int { return dice.IntN(latencyKeys) })
}

// rest lets an engine finish tidying up, so that each file finds it idle.
func rest(ctx context.Context) error {
	transport.Sleep(ctx, 100*time.Millisecond)
	return ctx.Err()
}

func (c *latencyCommand) Run(ctx context.Context, s site) error {
	ours, err := c.gamelan(ctx, s)
	if err != nil {
		return err
	}
	theirs, err := c.spark(ctx, site{s.path("spark")})
	if err != nil {
		return fmt.Errorf("measuring Spark: %w", err)
	}
	ours, theirs = ours[c.WarmUp:], theirs[c.WarmUp:]
	fmt.Printf("Gamelan: median %v, 90th percentile %v\n", quantile(ours, 0.5), quantile(ours, 0.9))
	fmt.Printf("Spark:   median %v, 90th percentile %v\n", quantile(theirs, 0.5), quantile(theirs, 0.9))
	share := quantile(ours, 0.5).Seconds() / quantile(theirs, 0.5).Seconds()
	if fmt.Printf("Gamelan takes %.1f%% of Spark's time; the target is at most 20%%\n", 100*share); share > 0.2 {
		return errors.New("the target is missed")
	}
	return nil
}

func (c *latencyCommand) gamelan(ctx context.Context, s site) ([]time.Duration, error) {
	p, err := start(s.runner("--follow"))
	if err != nil {
		return nil, err
	}
	defer p.stop()
	if err := s.published(ctx, p, 1); err != nil {
		return nil, err
	}
	times := make([]time.Duration, c.WarmUp+c.Files)
	for i := range times {
		if times[i], err = s.feed(ctx, p, latencyText(i)); err != nil {
			return nil, err
		} else if err := rest(ctx); err != nil {
			return nil, err
		}
	}
	return times, c.checkOutput(filepath.Join(s.Dir, "out", "part-*"))
}

// checkOutput holds the greatest count that was written for each word to the input.
func (c *latencyCommand) checkOutput(pattern string) error {
	want, got := map[string]int{}, map[string]int{}
	for file := range c.WarmUp + c.Files {
		for word := range strings.FieldsSeq(string(latencyText(file))) {
			want[word]++
		}
	}
	parts, err := filepath.Glob(pattern)
	for _, part := range parts {
		text, readErr := os.ReadFile(part)
		err = errors.Join(err, readErr)
		for line := range strings.Lines(string(text)) {
			word, count, _ := strings.Cut(strings.TrimSpace(line), "\t")
			n, _ := strconv.Atoi(count) // zero is wrong for every word
			got[word] = max(got[word], n)
		}
	}
	for word, n := range want {
		if got[word] != n {
			return fmt.Errorf("%s counts %s %d times, and the input has it %d times", pattern, word, got[word], n)
		}
	}
	return err
}

func (c *latencyCommand) spark(ctx context.Context, s site) (times []time.Duration, err error) {
	homes, _ := filepath.Glob(filepath.Join(c.Peers, "lib", "python3*", "site-packages", "pyspark")) // the pattern is sound
	if len(homes) == 0 {
		return nil, fmt.Errorf("%s holds no pyspark; see bench/README.md", c.Peers)
	}
	if err := errors.Join(os.MkdirAll(s.path("in"), 0o777), os.WriteFile(s.path("Follower.java"), sparkJob, 0o666)); err != nil {
		return nil, err
	}
	for _, args := range [][]string{
		{"javac", "-proc:none", "-cp", homes[0] + "/jars/*", "-d", s.path("classes"), s.path("Follower.java")},
		{"jar", "cf", s.path("follower.jar"), "-C", s.path("classes"), "."},
	} {
		if out, err := exec.CommandContext(ctx, args[0], args[1:]...).CombinedOutput(); err != nil {
			return nil, fmt.Errorf("%s: %w\n%s", args[0], err, out)
		}
	}
	// One partition is what suits so small a batch.
	cmd := exec.Command(homes[0]+"/bin/spark-submit", "--master", "local[*]", "--class", "Follower", "--driver-memory", "2g",
		"--driver-java-options", "-XX:+UseParallelGC", "-c", "spark.sql.shuffle.partitions=1", "-c", "spark.ui.enabled=false",
		"-c", "spark.driver.host=127.0.0.1", "-c", "spark.driver.bindAddress=127.0.0.1", "-c", "spark.log.level=ERROR", s.path("follower.jar"), s.Dir)
	var log strings.Builder
	cmd.Dir, cmd.Stderr = s.Dir, &log
	cmd.Env = append(cmd.Environ(), "SPARK_HOME="+homes[0], "SPARK_LOCAL_IP=127.0.0.1", "SPARK_LOCAL_HOSTNAME=127.0.0.1", "SPARK_SCALA_VERSION=2.13")
	p, err := start(cmd)
	if err != nil {
		return nil, err
	}
	for i := 0; i < c.WarmUp+c.Files && err == nil; i++ {
		var began time.Time
		if began, err = s.put(i, latencyText(i)); err == nil {
			err = p.await(ctx, func() bool { _, err := os.Stat(s.path("state", "commits", strconv.Itoa(i))); return err == nil })
		}
		times = append(times, time.Since(began))
		err = errors.Join(err, rest(ctx))
	}
	if p.stop(); err != nil {
		return nil, fmt.Errorf("%w\n%s", err, &log)
	}
	return times, c.checkOutput(s.path("out", "*"))
}
