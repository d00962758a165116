package rdd_test

import (
	"context"
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"reflect"
	"strings"
	"sync"
	"testing"

	"github.com/gamelan-dataflow/gamelan/internal/devcluster"
	"github.com/gamelan-dataflow/gamelan/internal/report"
	"github.com/gamelan-dataflow/gamelan/rdd"
)

// This binary is also the cluster's executor, so a test's job is defined at
// package level, and depends only on its arguments.
func TestMain(m *testing.M) {
	rdd.Init()
	for _, name := range []string{"GAMELAN_CLUSTER", "GAMELAN_PLATFORM", "GAMELAN_SLOTS", "GAMELAN_MEMORY", "GAMELAN_CHECKPOINT_DIR"} {
		os.Unsetenv(name)
	}
	dir, err := os.MkdirTemp("", "rdd-test-")
	if err != nil {
		fmt.Fprintln(os.Stderr, err)
		os.Exit(1)
	}
	defer os.RemoveAll(dir)
	os.Setenv("GAMELAN_STATE_DIR", filepath.Join(dir, "state"))

	var started *devcluster.Cluster
	sharedCluster = sync.OnceValues(func() (_ *devcluster.Cluster, err error) {
		started, err = devcluster.InProcess(context.Background(), filepath.Join(dir, "cluster"), 2, 2)
		return started, err
	})
	m.Run()
	if started != nil {
		started.Close()
	}
}

// sharedCluster has two workers of two slots, and starts when a test first needs it.
var sharedCluster func() (*devcluster.Cluster, error)

// clusterFile returns the file of the cluster that all tests share.
func clusterFile(t testing.TB) string {
	t.Helper()
	cluster, err := sharedCluster()
	if err != nil {
		t.Fatalf("starting a cluster: %v", err)
	}
	return cluster.File()
}

// onBoth runs a subtest for each platform. The option pins a run to it.
func onBoth(t *testing.T, test func(t *testing.T, on rdd.RunOption)) {
	t.Helper()
	for _, platform := range []string{"local", "cluster"} {
		t.Run(platform, func(t *testing.T) { test(t, rdd.Platform(platform)) })
	}
}

// withCluster offers the shared cluster to a run, except in the local subtest of onBoth.
func withCluster(t testing.TB, opts []rdd.RunOption) []rdd.RunOption {
	t.Helper()
	if strings.Contains(t.Name()+"/", "/local/") {
		return opts
	}
	return append([]rdd.RunOption{rdd.Cluster(clusterFile(t))}, opts...)
}

// tryJob runs a job, and returns its report too.
func tryJob[A, R any](t testing.TB, job *rdd.Job[A, R], args A, opts ...rdd.RunOption) (R, *report.Report, error) {
	t.Helper()
	file := filepath.Join(t.TempDir(), "report.json")
	result, err := job.Run(t.Context(), args, append(withCluster(t, opts), rdd.Report(file))...)
	var r report.Report
	if data, readErr := os.ReadFile(file); readErr == nil {
		if err := json.Unmarshal(data, &r); err != nil {
			t.Fatalf("the report: %v", err)
		}
	}
	return result, &r, err
}

// runJob is tryJob for a job that must succeed.
func runJob[A, R any](t testing.TB, job *rdd.Job[A, R], args A, opts ...rdd.RunOption) (R, *report.Report) {
	t.Helper()
	result, r, err := tryJob(t, job, args, opts...)
	if err != nil {
		t.Fatalf("the job failed: %v", err)
	}
	return result, r
}

// wantOnBoth checks a job's result on each platform.
func wantOnBoth[A, R any](t *testing.T, job *rdd.Job[A, R], args A, want R, opts ...rdd.RunOption) {
	t.Helper()
	onBoth(t, func(t *testing.T, on rdd.RunOption) {
		if got, _ := runJob(t, job, args, append([]rdd.RunOption{on}, opts...)...); !reflect.DeepEqual(got, want) {
			t.Errorf("got  %+v\nwant %+v", got, want)
		}
	})
}

// wantError checks that there is an error, and that its text has every part.
func wantError(t testing.TB, err error, parts ...string) {
	t.Helper()
	if err == nil {
		t.Fatalf("there is no error; want one with %q", parts)
	}
	for _, part := range parts {
		if !strings.Contains(err.Error(), part) {
			t.Errorf("the error lacks %q: %v", part, err)
		}
	}
}
