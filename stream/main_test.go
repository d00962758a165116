package stream_test

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/gamelan-dataflow/gamelan/internal/clustertest"
	"github.com/gamelan-dataflow/gamelan/internal/s3/s3test"
	"github.com/gamelan-dataflow/gamelan/rdd"
	"github.com/gamelan-dataflow/gamelan/stream"
)

func TestMain(m *testing.M) {
	rdd.Init()
	if slices.Contains(os.Args, "--follow") {
		stream.Main(counting)
		return
	}
	dir := must(os.MkdirTemp("", "history-"))
	defer os.RemoveAll(dir)
	must(0, os.Setenv("GAMELAN_STATE_DIR", dir))
	defer s3test.Stop()
	m.Run()
}

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

type count = rdd.Pair[string, int]

func add(x, y int) int { return x + y }

func ones(lines rdd.Dataset[string]) rdd.Dataset[count] {
	return rdd.Map(lines, func(line string) count { return rdd.KV(line, 1) })
}

func spelled(counts rdd.Dataset[count]) rdd.Dataset[string] {
	return rdd.Map(counts, func(p count) string { return fmt.Sprint(p.Key, "=", p.Value) })
}

type countingArgs struct{ Dir string }

// counting copies its lines to log, and replaces totals.
var counting = stream.Define("counting", func(b *stream.Batch, a countingArgs) error {
	lines := stream.Files(b, "lines", a.Dir+"/in", rdd.ReadText)
	counts := stream.Merge(b, "counts", ones(lines), add)
	return rdd.WriteAll(rdd.TextOutput(lines, a.Dir+"/log"), rdd.TextOutput(spelled(counts.All()), a.Dir+"/totals", rdd.Overwrite()))
})

// site is a folder with a stream's input, state and outputs.
type site struct {
	*testing.T
	dir string
}

func newSite(t *testing.T) site {
	s := site{t, t.TempDir()}
	must(0, os.Mkdir(s.path("in"), 0o777))
	return s
}

func (s site) path(name string) string { return filepath.Join(s.dir, name) }

func (s site) config() stream.Config { return stream.Config{State: s.path("state")} }

// put moves a file of lines into the input.
func (s site) put(name string, lines ...string) {
	must(0, os.WriteFile(s.path("draft"), []byte(strings.Join(lines, "\n")+"\n"), 0o666))
	must(0, os.MkdirAll(filepath.Dir(s.path("in/"+name)), 0o777))
	must(0, os.Rename(s.path("draft"), s.path("in/"+name)))
}

func (s site) count(opts ...rdd.RunOption) (stream.Progress, error) {
	return counting.Run(s.Context(), countingArgs{s.dir}, s.config(), opts...)
}

// run runs a stream that exists only in this process.
func (s site) run(fn func(*stream.Batch) error, opts ...rdd.RunOption) (stream.Progress, error) {
	job := stream.Define("counting", func(b *stream.Batch, _ countingArgs) error { return fn(b) })
	return job.Run(s.Context(), countingArgs{}, s.config(), opts...)
}

func (s site) lines(b *stream.Batch) rdd.Dataset[string] {
	return stream.Files(b, "lines", s.path("in"), rdd.ReadText)
}

// read returns an output's lines, sorted.
func (s site) read(name string) (lines []string) {
	for _, part := range must(filepath.Glob(s.path(name + "/part-*"))) {
		text, _ := os.ReadFile(part) // a follower may just have replaced it
		for line := range strings.Lines(string(text)) {
			lines = append(lines, strings.TrimSuffix(line, "\n"))
		}
	}
	slices.Sort(lines)
	return lines
}

func (s site) expect(name string, want ...string) {
	s.Helper()
	expect(s.T, name, s.read(name), want...)
}

func (s site) await(want ...string) { s.awaitIn("totals", want...) }

func (s site) awaitIn(name string, want ...string) {
	s.Helper()
	clustertest.Eventually(s, fmt.Sprint(name, " to hold ", want), func() bool { return slices.Equal(s.read(name), want) })
}

// follow runs a follower until stop is called, or the test ends.
func (s site) follow(run func(context.Context, stream.Config) (stream.Progress, error)) (stop func()) {
	ctx, cancel := context.WithCancel(s.Context())
	var following sync.WaitGroup
	following.Go(func() {
		if _, err := run(ctx, stream.Config{State: s.path("state"), Follow: true}); !errors.Is(err, context.Canceled) {
			s.Errorf("the follower ended with %v", err)
		}
	})
	s.Cleanup(following.Wait)
	return func() {
		cancel()
		following.Wait()
	}
}

func second[T any](_ T, err error) error { return err }

func expect(t *testing.T, what string, got []string, want ...string) {
	t.Helper()
	if got, want = slices.Sorted(slices.Values(got)), slices.Sorted(slices.Values(want)); !slices.Equal(got, want) {
		t.Fatalf("%s is\n%.2000q, and should be\n%.2000q", what, got, want)
	}
}

func expectError(t *testing.T, err error, texts ...string) {
	t.Helper()
	for _, text := range texts {
		if err == nil || !strings.Contains(err.Error(), text) {
			t.Fatalf("the error is %v, and should say %q", err, text)
		}
	}
}

// collect runs a batch job.
func collect(t *testing.T, fn func(*rdd.Context) ([]string, error)) ([]string, error) {
	return rdd.Define("batch", func(c *rdd.Context, _ rdd.None) ([]string, error) { return fn(c) }).Run(t.Context(), rdd.None{})
}
