package main

import (
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"slices"
	"testing"

	"github.com/gamelan-dataflow/gamelan/jepsen/history"
	"github.com/gamelan-dataflow/gamelan/jepsen/netns"

	// The suite builds these into the programs that it tests, so a change to them must void a cached result.
	_ "github.com/gamelan-dataflow/gamelan/internal/cli"
	_ "github.com/gamelan-dataflow/gamelan/rdd"
)

func TestMain(m *testing.M) {
	if len(os.Args) > 1 && os.Args[1] == "trial" {
		main()
		return
	}
	os.Exit(m.Run())
}

func TestSeeds(t *testing.T) {
	if runtime.GOOS != "linux" {
		t.Skip("workers run on Linux")
	}
	built, err := newSuite(t.Context(), t.Output(), true, nil, nil)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(built.close)
	run := func(t *testing.T, isolated bool, first int64, seeds int) {
		t.Parallel()
		s := *built
		s.out, s.config.Isolated, s.keepFailed = t.Output(), isolated, true
		for _, v := range s.run(t.Context(), first, seeds, seeds, func(verdict) bool { return false }) {
			succeeded := slices.ContainsFunc(v.history.Jobs, func(j history.Job) bool { return j.State == history.Succeeded })
			if !v.passed() || !succeeded || len(v.history.Effective()) == 0 {
				t.Errorf("seed %d must pass, with a job that succeeded and a fault that took effect", v.seed)
			}
		}
	}
	t.Run("in namespaces", func(t *testing.T) {
		if err := netns.Available(); err != nil {
			t.Skip(err)
		}
		run(t, true, 1, 2)
	})
	t.Run("on loopback", func(t *testing.T) { run(t, false, 3, 1) })
}

func TestPlantedBugsStillApply(t *testing.T) {
	for _, b := range bugs {
		overlay, err := b.overlay(t.Context(), t.TempDir())
		if err != nil {
			t.Error(err)
			continue
		}
		build := exec.Command("go", "build", "-overlay", overlay, module+"/"+filepath.Dir(b.file))
		if out, err := build.CombinedOutput(); err != nil {
			t.Errorf("%s does not compile: %v\n%s", b.name, err, out)
		}
	}
}
