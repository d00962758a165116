package stream_test

import (
	"context"
	"errors"
	"fmt"
	"os"
	"runtime"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/gamelan-dataflow/gamelan/internal/clustertest"
	"github.com/gamelan-dataflow/gamelan/internal/remote"
	"github.com/gamelan-dataflow/gamelan/internal/s3/s3test"
	"github.com/gamelan-dataflow/gamelan/rdd"
	"github.com/gamelan-dataflow/gamelan/stream"
)

func TestEachFileIsTakenOnce(t *testing.T) {
	s := newSite(t)
	s.put("b", "x")
	s.put("_marker", "no")
	must(s.count())
	s.put("a/deep", "y", "x")
	must(0, os.Remove(s.path("in/b")))
	must(s.count(rdd.Overwrite()))
	must(0, os.RemoveAll(s.path("totals")))
	if p := must(s.count()); p.Batch != 3 || p.Bytes != 0 || p.Keys != 2 {
		t.Errorf("%+v", p)
	}
	s.expect("totals", "x=2", "y=1")
	s.expect("log", "x", "x", "y")

	s.put("b", "other")
	expectError(t, second(s.count()), "in/b has changed since the stream took it")
	must(0, os.Remove(s.path("in/b")))
	must(0, os.Remove(s.path("state/_commit.json")))
	expectError(t, second(s.count()), "has lost its _commit.json")
}

func TestAFileThatIsBeingWrittenWaits(t *testing.T) {
	if runtime.GOOS != "linux" {
		t.Skip("only Linux says whether a file is open for writing")
	}
	s := newSite(t)
	file := must(os.Create(s.path("in/slow")))
	must(file.WriteString("ha"))
	must(s.count())
	must(file.WriteString("lf\n"))
	must(0, file.Close())
	must(s.count())
	s.expect("log", "half")
}

func TestABacklogIsTakenInBoundedBatches(t *testing.T) {
	s := newSite(t)
	for i := range 5 {
		s.put(fmt.Sprint(i), "abc")
	}
	var got []string
	config := s.config()
	config.BatchSize, config.Committed = 9, func(p stream.Progress) { got = append(got, fmt.Sprint(p.Batch, p.Bytes, p.PendingBytes)) }
	must(counting.Run(t.Context(), countingArgs{s.dir}, config))
	expect(t, "the progress", got, "1 8 12", "2 8 4", "3 4 0")
	s.expect("totals", "abc=5")
}

func TestOutputIsPublishedOnlyWithItsCommit(t *testing.T) {
	s := newSite(t)
	s.put("1", "a")
	run := func(last func()) error {
		return second(s.run(func(b *stream.Batch) error {
			must(0, rdd.WriteText(s.lines(b), s.path("log")))
			last()
			return nil
		}))
	}
	expectError(t, run(func() { panic("before the commit") }), "before the commit")
	s.expect("log")
	// A file in the folder's place cuts the batch short after its commit.
	expectError(t, run(func() { must(0, os.WriteFile(s.path("log"), nil, 0o666)) }), "publishing batch 1")
	must(0, os.Remove(s.path("log")))
	s.put("2", "b")
	must(0, run(func() {}))
	s.expect("log", "a", "b")
	for _, entry := range must(os.ReadDir(s.dir)) {
		if strings.HasPrefix(entry.Name(), ".") {
			t.Errorf("%s is left", entry.Name())
		}
	}
}

func TestMistakesAreRefused(t *testing.T) {
	for want, fn := range map[string]func(site, *stream.Batch) error{
		"holds the stream's state":    func(s site, b *stream.Batch) error { return rdd.WriteText(s.lines(b), s.dir, rdd.Overwrite()) },
		"overlaps the stream's input": func(s site, b *stream.Batch) error { return rdd.WriteText(s.lines(b), s.path("in/out")) },
		`a source named "lines"`:      func(s site, b *stream.Batch) error { return second(s.lines(b).Union(s.lines(b)).Count()) },
		"would be read as input":      func(s site, b *stream.Batch) error { stream.Files(b, "f", s.dir, rdd.ReadText); return nil },
		"absent does not exist":       func(s site, b *stream.Batch) error { stream.Files(b, "f", s.path("absent"), rdd.ReadText); return nil },
		"is no name for a state":      func(s site, b *stream.Batch) error { stream.Distinct(b, "../x", s.lines(b)); return nil },
		"is not positive":             func(s site, b *stream.Batch) error { stream.Distinct(b, "x", s.lines(b), stream.Expire(0)); return nil },
	} {
		s := newSite(t)
		expectError(t, second(s.run(func(b *stream.Batch) error { return fn(s, b) })), want)
	}
}

// numbers is a log of the numbers below its length.
type numbers int

func (n numbers) Next(_ context.Context, from int, limit int64) (span stream.Span[int, int], _ error) {
	for span.To = from; span.To < int(n) && span.Bytes < limit; span.To++ {
		span.Splits, span.Bytes = append(span.Splits, span.To), span.Bytes+1
	}
	span.More = span.To < int(n)
	return span, nil
}

func (numbers) Read(_ *rdd.Task, split int, emit func(string)) error {
	emit(fmt.Sprint(split))
	return nil
}

func TestASourceGoesOnFromItsPosition(t *testing.T) {
	s := newSite(t)
	job := stream.Define("counting", func(b *stream.Batch, n int) error {
		return rdd.WriteText(stream.ReadSource(b, "lines", numbers(n)), s.path("log"))
	})
	for _, n := range []int{3, 3, 6} {
		must(job.Run(t.Context(), n, stream.Config{State: s.path("state"), BatchSize: 2}))
	}
	s.expect("log", "0", "1", "2", "3", "4", "5")
	expectError(t, second(s.count()), "is a source with positions int64, and this program has it as files")
}

func (s site) await(want ...string) {
	const name = "totals"
	clustertest.Eventually(s, fmt.Sprint(name, " to hold ", want), func() bool { return slices.Equal(s.read(name), want) })
}

func TestAFollowerTakesFilesAsTheyComeAndIsAlone(t *testing.T) {
	s := newSite(t)
	ctx, stop := context.WithCancel(t.Context())
	defer stop()
	config := s.config()
	if config.Follow = true; runtime.GOOS == "linux" {
		config.Poll = time.Hour
	}
	var following sync.WaitGroup
	var err error
	following.Go(func() { _, err = counting.Run(ctx, countingArgs{s.dir}, config) })
	s.put("1", "a")
	s.await("a=1")
	must(0, os.WriteFile(s.path("in/2"), []byte("a\n"), 0o666))
	s.await("a=2")
	s.put("new/folder/3", "b")
	s.await("a=2", "b=1")

	if _, err := s.count(); !errors.Is(err, stream.ErrInUse) || !strings.Contains(err.Error(), fmt.Sprint("process ", os.Getpid())) {
		t.Errorf("a second runner: %v", err)
	}
	s.put("1", "changed")
	following.Wait()
	expectError(t, err, "in/1 has changed")
}

func TestAStreamOnS3(t *testing.T) {
	server := s3test.Use(t)
	dir := server.Folder()
	for i, text := range []string{"a\nb\n", "a\n", "c\n", "a\n"} {
		server.Put(t, fmt.Sprint(dir, "/in/", i), text)
		must(counting.Run(t.Context(), countingArgs{dir}, stream.Config{State: dir + "/state"}))
	}
	for path, want := range map[string][]string{"log": {"a", "a", "a", "b", "c"}, "totals": {"a=3", "b=1", "c=1"}, "state": {"a=3", "b=1", "c=1"}} {
		expect(t, path, must(collect(t, func(c *rdd.Context) ([]string, error) {
			if path == "state" {
				return spelled(stream.ReadState[string, int](c, dir+"/state", "counts")).Collect()
			}
			return rdd.ReadText(c, dir+"/"+path).Collect()
		})), want...)
	}
	server.Put(t, dir+"/in/0", "z\nb\n")
	expectError(t, second(counting.Run(t.Context(), countingArgs{dir}, stream.Config{State: dir + "/state"})), "in/0 has changed")
}

func TestBatchesOnACluster(t *testing.T) {
	s, cluster := newSite(t), clustertest.Start(t, clustertest.Options{Workers: 2, Slots: 2})
	s.put("1", "a", "b", "a")
	must(s.count(rdd.Cluster(cluster.File), rdd.Platform("cluster"), rdd.SplitSize(2)))
	s.expect("totals", "a=2", "b=1")

	client := must(remote.Dial(cluster.File))
	defer client.Close()
	flags := []string{"--dir", s.dir, "--state", s.path("state"), "--follow", "--platform=cluster"}
	must(0, client.Submit(t.Context(), remote.Submission{ID: "follower", Name: "counting", Binary: must(os.Executable()), Args: flags, Dir: s.dir}))
	s.put("2", "c")
	s.await("a=2", "b=1", "c=1")
	s.put("3", "c")
	s.await("a=2", "b=1", "c=2")
	expectError(t, second(s.count()), "is in use by another runner (job follower)")
	runs := slices.DeleteFunc(must(client.Jobs(t.Context())), func(j remote.JobStatus) bool { return !strings.HasPrefix(string(j.ID), "follower.run-") })
	if len(runs) < 2 {
		t.Errorf("the follower's batches are the runs %v", runs)
	}
	must(client.Cancel(t.Context(), "follower"))
	clustertest.Eventually(t, "the state to be free", func() bool { return second(s.count()) == nil })
	s.expect("log", "a", "a", "b", "c", "c")
}
