package stream_test

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"runtime"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/gamelan-dataflow/gamelan/internal/s3/s3test"
	"github.com/gamelan-dataflow/gamelan/rdd"
	"github.com/gamelan-dataflow/gamelan/stream"
)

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

func TestWritesThatWouldDoHarmAreRefused(t *testing.T) {
	for _, c := range []struct{ in, replaced, added, want string }{
		{in: "*", added: "_out", want: "would be read as input"},
		{in: "in/*", added: "in/out", want: "overlaps the stream's input"},
		{in: "in/**/*.csv", added: "in/out", want: "overlaps the stream's input"},
		{in: "in", added: "in/out", want: "overlaps the stream's input"},
		{in: "in", replaced: "state/segments", added: "out", want: "holds the stream's state"},
		{in: "in", replaced: "out", added: "out/late", want: "holds another output of the batch"},
		{in: "in/*.csv", replaced: "out", added: "in/out"},
	} {
		s := newSite(t)
		// The writes come before the source is known.
		_, err := s.run(func(b *stream.Batch) error {
			rows := rdd.Parallelize(b.Context(), []visit{{"p", 1}})
			err := errors.Join(
				rdd.WriteCSV(rows, s.path(cmp.Or(c.replaced, "_totals")), rdd.Overwrite()),
				rdd.WriteCSV(rows, s.path(c.added)))
			stream.Files(b, "lines", s.path(c.in), rdd.ReadText)
			return err
		})
		if (err == nil) != (c.want == "") || !strings.Contains(fmt.Sprint(err), c.want) {
			t.Errorf("%+v: %v", c, err)
		}
	}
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
