package output_test

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/gamelan-dataflow/gamelan/internal/clustertest"
	"github.com/gamelan-dataflow/gamelan/internal/devcluster"
	"github.com/gamelan-dataflow/gamelan/internal/report"
	"github.com/gamelan-dataflow/gamelan/internal/s3"
	"github.com/gamelan-dataflow/gamelan/internal/s3/s3test"
	"github.com/gamelan-dataflow/gamelan/rdd"
)

func TestMain(m *testing.M) {
	rdd.Init()
	for _, name := range []string{"GAMELAN_CLUSTER", "GAMELAN_PLATFORM", "GAMELAN_CHECKPOINT_DIR"} {
		os.Unsetenv(name)
	}
	defer s3test.Stop()
	m.Run()
}

type shoutArgs struct {
	In, Out    string
	Parts      int
	Checkpoint bool
}

// shout copies lines in upper case, and counts them. The line "fail" fails.
var shout = rdd.Define("shout", func(c *rdd.Context, a shoutArgs) (int64, error) {
	lines := rdd.TryMap(rdd.ReadText(c, a.In, rdd.Partitions(4)), func(line string) (string, error) {
		if line == "fail" {
			return "", errors.New("told to fail")
		}
		return strings.ToUpper(line), nil
	})
	if a.Checkpoint {
		lines = lines.Checkpoint()
	}
	if err := rdd.WriteText(lines, a.Out, rdd.Partitions(a.Parts)); err != nil || !a.Checkpoint {
		return 0, err
	}
	return lines.Count()
})

func numberedLines(n int) string {
	var text strings.Builder
	for i := range n {
		fmt.Fprintf(&text, "line %094d\n", i)
	}
	return text.String()
}

// cutWriter breaks the connection in the middle of an answer.
type cutWriter struct {
	http.ResponseWriter
	left int
}

func (c *cutWriter) Write(p []byte) (int, error) {
	if c.left -= len(p); c.left < 0 {
		panic(http.ErrAbortHandler)
	}
	return c.ResponseWriter.Write(p)
}

func TestJobOnS3RidesOutFaults(t *testing.T) {
	// The workers start first, so that they cannot inherit the keys.
	clusterDir := t.TempDir()
	s3test.ClearEnvironment(t)
	cluster := clustertest.Start(t, clustertest.Options{Workers: 2, Slots: 2, Dir: clusterDir})
	p := onS3(t)

	large := numberedLines(s3.ChunkSize / 100 * 5 / 4)
	p.put("in/large", large)
	want := large
	var puts errgroup.Group
	puts.SetLimit(8)
	for i := range 1010 {
		line := fmt.Sprintf("small %d\n", i)
		want += line
		puts.Go(func() error { p.put(fmt.Sprintf("in/small/%04d", i), line); return nil })
	}
	check(t, puts.Wait())

	var smallReads, cuts atomic.Int64
	var refused sync.Map
	var restarting errgroup.Group
	p.server.Intercept(t, func(w http.ResponseWriter, r *http.Request, server http.Handler) {
		// Each kind of request is refused three times, which is more than minio tries.
		count, _ := refused.LoadOrStore(r.Method+fmt.Sprint(slices.Sorted(maps.Keys(r.URL.Query()))), new(atomic.Int64))
		switch {
		case count.(*atomic.Int64).Add(1) <= 3:
			http.Error(w, "busy", http.StatusServiceUnavailable)
			return
		case strings.HasSuffix(r.URL.Path, "/in/large") && cuts.Add(1) <= 2:
			w = &cutWriter{w, 100_000}
		case strings.Contains(r.URL.Path, "/in/small/") && smallReads.Add(1) == 500:
			p.server.Kill()
			restarting.Go(p.server.Start)
		}
		server.ServeHTTP(w, r)
	})
	count, err := shout.Run(t.Context(), shoutArgs{In: p.dir + "/in", Out: p.out(), Parts: 1, Checkpoint: true},
		rdd.Cluster(cluster.File), rdd.Platform("cluster"), rdd.CheckpointDir(p.dir+"/checkpoints"), rdd.Report(clusterDir+"/report.json"))
	check(t, errors.Join(err, restarting.Wait()))

	objects := p.server.Objects(t, p.out())
	names := slices.Sorted(maps.Keys(objects))
	if len(names) != 2 || names[0] != "_SUCCESS" || objects[names[1]] != strings.ToUpper(want) || count != int64(strings.Count(want, "\n")) {
		t.Errorf("the output is %q, of %d lines, and not the input in upper case", names, count)
	}
	if left, uploads := p.server.Objects(t, p.dir+"/checkpoints"), p.server.Uploads(t, p.dir); len(left)+len(uploads) > 0 {
		t.Errorf("%d checkpoints and the uploads %q are left", len(left), uploads)
	}
	// The task that waits for the restart may be taken for a straggler, and its
	// second attempt reads the small objects too.
	var run report.Report
	data, err := os.ReadFile(clusterDir + "/report.json")
	check(t, errors.Join(err, json.Unmarshal(data, &run)))
	copies := run.Tasks
	for _, stage := range run.Stages {
		copies -= stage.Partitions
	}
	if n := int(smallReads.Load()); n < 1010 || n >= 2020+1010*min(copies, 1) || cuts.Load() < 3 || run.TasksRerun > 0 {
		t.Errorf("%d reads of 1010 small objects and %d of the large one, with %d tasks rerun", n, cuts.Load(), run.TasksRerun)
	}

	cluster.Stop()
	check(t, filepath.WalkDir(clusterDir, func(path string, _ fs.DirEntry, err error) error {
		// Programs hold the secret as a constant.
		if data, _ := os.ReadFile(path); bytes.Contains(data, []byte(s3test.Secret)) && !bytes.HasPrefix(data, []byte("\x7fELF")) {
			t.Errorf("%s holds the secret key", path)
		}
		return err
	}))
}

func TestJobOnS3Fails(t *testing.T) {
	p := onS3(t)
	cluster, err := devcluster.InProcess(t.Context(), t.TempDir(), 1, 2)
	check(t, err)
	defer cluster.Close()
	p.put("good", "a\n")
	p.put("bad", "b\nfail\n")
	run := func(in string, opts ...rdd.RunOption) string {
		_, err := shout.Run(t.Context(), shoutArgs{In: in, Out: p.out(), Parts: 1, Checkpoint: true},
			append(opts, rdd.Overwrite(), rdd.CheckpointDir(p.dir+"/checkpoints"))...)
		return fmt.Sprint(err)
	}
	for _, c := range [][2]string{
		{run(p.dir + "/good"), "<nil>"},
		{run(p.dir+"/bad", rdd.Cluster(cluster.File()), rdd.Platform("cluster")), "told to fail"},
		{run(p.dir + "/missing"), p.dir + "/missing does not exist"},
		{run("s3://no-such-bucket/in"), "s3://no-such-bucket/in"},
		{run(p.out()), "an input of this write"},
	} {
		if !strings.Contains(c[0], c[1]) {
			t.Errorf("the run ended in %s, want %s", c[0], c[1])
		}
	}
	p.wantStored("A\n", "a\n", "b\nfail\n")

	t.Setenv("AWS_SECRET_ACCESS_KEY", "a-wrong-secret")
	if got := run(p.dir + "/good"); !strings.Contains(got, "check the keys") || strings.Contains(got, "a-wrong-secret") {
		t.Errorf("with a wrong key: %s", got)
	}
}

func TestWorkersThatSeeOtherFiles(t *testing.T) {
	if err := exec.Command("unshare", "--mount", "true").Run(); err != nil {
		t.Skipf("this test needs root and unshare, for a mount namespace: %v", err)
	}
	mine, theirs := place{t: t, dir: t.TempDir()}, place{t: t, dir: t.TempDir()}
	text := numberedLines(20_000)
	mine.put("in/hidden", text)
	mine.put("in/twin", "mine\n")
	theirs.put("in/twin", "else\n")
	theirs.put("in/extra", "else\n")
	mine.put("work/bad", "fail\n")
	when := time.Unix(1e9, 0)
	check(t, errors.Join(os.Chtimes(mine.dir+"/in/twin", when, when), os.Chtimes(theirs.dir+"/in/twin", when, when)))
	cluster := clustertest.Start(t, clustertest.Options{Workers: 2, Slots: 2, Under: []string{
		"unshare", "--mount", "sh", "-c", `mount --bind "$1" "$2" && shift 2 && exec "$@"`, "sh", theirs.dir, mine.dir,
	}})
	t.Chdir(mine.dir + "/work") // which the workers lack too
	run := func(in string) error {
		_, err := shout.Run(t.Context(), shoutArgs{In: in, Out: "../out", Parts: 4}, rdd.Cluster(cluster.File), rdd.Platform("cluster"), rdd.Overwrite())
		return err
	}

	check(t, run("../in"))
	if err := run("bad"); !strings.Contains(fmt.Sprint(err), "told to fail") {
		t.Errorf("a failing overwrite: %v", err)
	}
	var got []byte
	for i := range 4 {
		data, err := os.ReadFile(fmt.Sprint("../out/part-0000", i))
		check(t, err)
		got = append(got, data...)
	}
	if string(got) != strings.ToUpper(text)+"MINE\n" {
		t.Errorf("the output has %d bytes, and ends in %q", len(got), got[max(0, len(got)-20):])
	}
	if left, _ := filepath.Glob(mine.dir + "/.*"); len(left) > 0 {
		t.Errorf("%q is left", left)
	}
	theirs.wantStored("else\n", "else\n")
}
