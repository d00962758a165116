package compat_test

import (
	"archive/zip"
	"encoding/json"
	"errors"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/gamelan-dataflow/gamelan/internal/clustertest"
	"github.com/gamelan-dataflow/gamelan/internal/codec"
	"github.com/gamelan-dataflow/gamelan/internal/history"
	"github.com/gamelan-dataflow/gamelan/internal/report"
	"github.com/gamelan-dataflow/gamelan/internal/storage"
	"github.com/gamelan-dataflow/gamelan/internal/trust"
	"github.com/gamelan-dataflow/gamelan/internal/ui"
	"github.com/gamelan-dataflow/gamelan/lineage"
	"github.com/gamelan-dataflow/gamelan/shuffle"
)

func read(t *testing.T, name string) []byte {
	t.Helper()
	data, err := os.ReadFile(filepath.Join("testdata", name))
	if err != nil {
		t.Fatal(err)
	}
	return data
}

func TestMastersStateOpens(t *testing.T) {
	archive, err := zip.OpenReader("testdata/master-1.zip")
	if err != nil {
		t.Fatal(err)
	}
	defer archive.Close()
	dir := t.TempDir()
	if err := os.CopyFS(dir, archive); err != nil {
		t.Fatal(err)
	}
	var c *clustertest.Cluster
	expect := func(want string, status int, args ...string) {
		t.Helper()
		cmd := exec.Command(clustertest.Gamelan(t), append(args, "--cluster", c.File)...)
		if out, err := cmd.Output(); !strings.Contains(string(out), want) || cmd.ProcessState.ExitCode() != status {
			t.Errorf("%v gave %q and %v, want %q and status %d", args, out, err, want, status)
		}
	}
	// Old jobs are pruned when another ends, so at first there is no worker to end one.
	c = clustertest.Start(t, clustertest.Options{Dir: dir, Under: []string{"sh", "-c", `exec "$@" --workers 0`, "sh"}})
	expect("hqsqxvizd43oljnc", 0, "jobs")
	expect("result one\n", 0, "wait", "succeeded")
	expect("result two\n", 3, "wait", "failed")
	expect("logged two\n", 0, "logs", "failed")
	c.Stop()
	c = clustertest.Start(t, clustertest.Options{Dir: dir, Workers: 1})
	expect("result three\n", 0, "wait", "queued")
}

// whileFresh runs a test on a day when no sample had expired.
func whileFresh(t *testing.T, test func(t *testing.T)) {
	synctest.Test(t, func(t *testing.T) {
		time.Sleep(time.Until(time.Date(2027, 1, 1, 0, 0, 0, 0, time.UTC)))
		test(t)
	})
}

func TestHistoryOpens(t *testing.T) {
	whileFresh(t, func(t *testing.T) {
		h := history.Open("testdata/state-1", "sample", func(warning string) { t.Error(warning) })
		want := history.Figures{Input: 1000, Rows: 20, Bytes: 300, CPU: 0.5, Wait: 0.25}
		if got, _, _ := h.Lookup(history.KeyOf("operator")); got != want {
			t.Errorf("got %+v, want %+v", got, want)
		}
		if got := h.Rate("rate", 0); got != 42 {
			t.Errorf("the rate is %v, want 42", got)
		}
	})
}

func TestCredentialsOpen(t *testing.T) {
	whileFresh(t, func(t *testing.T) {
		for name, role := range map[string]trust.Role{"cluster": trust.Client, "admin": trust.Admin, "worker": trust.Worker, "master": trust.Master} {
			file, _, err := trust.Load("testdata/credentials-1/"+name+".json", role)
			if err != nil || !slices.Equal(file.Masters, []string{"127.0.0.1:51651"}) {
				t.Errorf("%s.json gave the masters %q and %v", name, file.Masters, err)
			}
		}
	})
}

func TestStreamsStateOpens(t *testing.T) {
	dir := t.TempDir()
	if err := os.CopyFS(dir, os.DirFS("testdata/stream-1")); err != nil {
		t.Fatal(err)
	}
	out, err := exec.Command(clustertest.Gamelan(t), "sql", "--state-dir", t.TempDir(), "--format", "csv", "--table", "counts="+filepath.Join(dir, "counts"),
		"select key, value from counts order by 1").CombinedOutput()
	if want := "key,value\nbe,2\nnot,1\nor,1\nto,2\n"; err != nil || !strings.Contains(string(out), want) {
		t.Errorf("got %q and %v, want %q", out, err, want)
	}
}

func TestCheckpointOpens(t *testing.T) {
	store := shuffle.NewStore("testdata/checkpoint-1", nil)
	block, err := store.Read(lineage.Span{Block: lineage.BlockID{Attempt: 1}, To: shuffle.AllSegments})
	numbers, errCodec := codec.For[int64]()
	if err := errors.Join(err, errCodec); err != nil {
		t.Fatal(err)
	}
	var want int64
	for {
		data, rows, err := block.Next(false)
		if errors.Is(err, io.EOF) && want == 1000 {
			return
		} else if err != nil {
			t.Fatalf("after %d rows: %v", want, err)
		}
		for range rows {
			var got int64
			if data, err = numbers.Decode(data, &got); err != nil || got != want {
				t.Fatalf("row %d is %d, %v", want, got, err)
			}
			want++
		}
	}
}

func TestOutputOpens(t *testing.T) {
	m, err := storage.ParseManifest("_SUCCESS", read(t, "output-1/_SUCCESS"))
	want := []storage.Listed{{Name: "part-00000.csv", Size: int64(len(read(t, "output-1/part-00000.csv")))}}
	if err != nil || !slices.Equal(m.Parts, want) || len(m.Writers) != 1 {
		t.Errorf("got %+v, %v", m, err)
	}
}

func TestReportOpens(t *testing.T) {
	if _, err := ui.Saved("testdata/report-1.json"); err != nil {
		t.Error(err)
	}
	var r report.Report
	decoder := json.NewDecoder(strings.NewReader(string(read(t, "report-1.json"))))
	decoder.DisallowUnknownFields()
	if err := decoder.Decode(&r); err != nil {
		t.Fatal(err)
	}
	if r.Job != "sql" || len(r.Operators) != 4 || r.Operators[0].Rows != 3 || r.Operators[1].Rows != 2 {
		t.Errorf("got %+v", r)
	}
	var text strings.Builder
	if err := r.Explain(&text); err != nil || !strings.Contains(text.String(), "sum(v) by k") {
		t.Errorf("it is explained as %q, %v", &text, err)
	}
}
