package e2e

import (
	"os"
	"path/filepath"
	"strings"
	"testing"
)

func TestErrorsNameTheirCauseAndLine(t *testing.T) {
	t.Parallel()
	c := startCluster(t, 1, 2)
	fails := func(t *testing.T, u *user, variant string, phrases []string) {
		r := u.job("mistake", "--variant", variant, "--in", "absent.txt").exits(1, phrases...)
		u.leftNothing()
		if reported := u.report().Error; reported == "" || !strings.Contains(r.stderr.String(), reported) || r.stdout.String() != "" {
			t.Errorf("the report's error is %q, and standard output %q", reported, r.stdout)
		}
		if strings.Contains(r.stderr.String(), "WaitGroup") && variant != "memory" {
			t.Error("the stack goes on beyond the user's frames")
		}
	}

	for variant, cause := range map[string]string{
		"input":  "absent.txt",
		"type":   "Callback",
		"error":  "the last id is unlucky",
		"panic":  "assignment to entry in nil map",
		"nested": "inside a task",
	} {
		c.onBoth(t, variant, func(t *testing.T, u *user) {
			fails(t, u, variant, []string{lineOf(t, variant), cause})
			if reruns := u.report().TasksRerun; reruns > 0 {
				t.Errorf("%d tasks were tried again", reruns)
			}
		})
	}

	// Locally there is no replay, and the end of a task's process is the job's.
	for variant, phrases := range map[string][]string{
		"replay": {lineOf(t, "replay"), "Repartition", "2 partitions on the driver and 3", "rdd.Once"},
		"exit":   {lineOf(t, "write") + ": WriteText: partition 7", "exit status 7", "giving up"},
		"memory": {lineOf(t, "memory"), "out of memory"},
	} {
		t.Run(variant+"/cluster", func(t *testing.T) { fails(t, newUser(t, c), variant, phrases) })
	}

	c.onBoth(t, "existing output", func(t *testing.T, u *user) {
		old := filepath.Join(u.out, "old")
		check(t, os.MkdirAll(u.out, 0o777))
		check(t, os.WriteFile(old, []byte("kept"), 0o666))
		u.job("mistake").exits(1, lineOf(t, "write"), u.out, "--overwrite")
		u.job("mistake", "--overwrite", "--variant", "error").exits(1, "unlucky")
		if left := filesUnder(filepath.Dir(u.out)); len(left) != 1 || sizeOf(old) != 4 {
			t.Errorf("after two failed jobs there are %q", left)
		}
		u.job("mistake", "--overwrite").succeeds()
		if lines := u.output(); len(lines) != defaultRows {
			t.Errorf("the new output has %d lines, want %d", len(lines), defaultRows)
		}
	})

	t.Run("without Init", func(t *testing.T) {
		u := newUser(t, nil)
		u.start(program(t, "e2e/jobs"), "without-init").succeeds()
		u.env = append(u.env, "GAMELAN_CLUSTER="+c.File)
		u.start(program(t, "e2e/jobs"), "without-init").exits(1, lineOf(t, "without-init"), "rdd.Init()")
	})
	c.isIdle()
}
