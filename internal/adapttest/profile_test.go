package adapttest

import (
	"bytes"
	"compress/gzip"
	"io"
	"os"
	"path/filepath"
	"runtime/pprof"
	"strings"
	"testing"
	"time"

	"github.com/gamelan-dataflow/gamelan/internal/executor"
	"github.com/gamelan-dataflow/gamelan/rdd"
)

var hoard [][]byte

// burn takes some samples' worth of processor time, however busy the machine is.
//
//go:noinline
func burn(i int64) int64 {
	hoard = append(hoard, make([]byte, 16<<20))
	for start := executor.ProcessCPU(); executor.ProcessCPU()-start < 300*time.Millisecond; {
		i++
	}
	return i
}

var burning = rdd.Define("burning", func(c *rdd.Context, _ rdd.None) ([]pair, error) { return numbered(c, 1, 1, burn).Collect() })

// profiles returns what the files that match a pattern hold, unpacked.
func profiles(t *testing.T, pattern string) string {
	t.Helper()
	files, _ := filepath.Glob(pattern)
	var all strings.Builder
	for _, file := range files {
		data, err := os.ReadFile(file)
		if err != nil {
			t.Fatal(err)
		}
		unpacked, err := gzip.NewReader(bytes.NewReader(data))
		if err == nil {
			_, err = io.Copy(&all, unpacked)
		}
		if err != nil {
			t.Fatalf("%s: %v", file, err)
		}
	}
	return all.String()
}

func TestProfilesComeFromWhereTheTasksRan(t *testing.T) {
	dir := filepath.Join(t.TempDir(), "profiles")
	for _, test := range [][2]string{{"cluster", "executor-*"}, {"local", "driver"}} {
		run(t, test[0], burning, rdd.None{}, rdd.Profile(dir))
		cpu, heap := profiles(t, filepath.Join(dir, test[1]+".cpu.pprof")), profiles(t, filepath.Join(dir, test[1]+".heap.pprof"))
		if !strings.Contains(cpu, "adapttest.burn") || !strings.Contains(cpu, "0 Collect at adapttest/profile_test.go") {
			t.Errorf("%s: no CPU profile has the job's function, under its stage", test[0])
		}
		if !strings.Contains(heap, "adapttest.burn") {
			t.Errorf("%s: no heap profile has the job's function", test[0])
		}
	}
	if files, _ := os.ReadDir(dir); len(files) != 2 {
		t.Errorf("a local run left %v, want only the driver's two files", files)
	}
}

func TestAProfileThatCannotBeTakenIsRefusedAtOnce(t *testing.T) {
	refused := func(dir, why string) {
		t.Helper()
		if _, err := burning.Run(t.Context(), rdd.None{}, rdd.Cluster(""), rdd.Profile(dir)); err == nil || !strings.Contains(err.Error(), why) {
			t.Errorf("got %v, want an error with %q", err, why)
		}
	}
	refused(filepath.Join(os.Args[0], "profiles"), "not a directory")
	if pprof.StartCPUProfile(io.Discard) == nil {
		defer pprof.StopCPUProfile()
	}
	refused(t.TempDir(), "one run at a time")
}
