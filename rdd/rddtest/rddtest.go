// Package rddtest checks, in a test, that a job gives the same results on a
// cluster as it does locally.
//
// The test binary is the cluster's executor, so TestMain must call rdd.Init
// first, and the job must be defined at package level:
//
//	func TestMain(m *testing.M) {
//		rdd.Init()
//		m.Run()
//	}
package rddtest

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"path/filepath"
	"reflect"
	"testing"

	"github.com/gamelan-dataflow/gamelan/internal/audit"
	"github.com/gamelan-dataflow/gamelan/internal/codec"
	"github.com/gamelan-dataflow/gamelan/internal/devcluster"
	"github.com/gamelan-dataflow/gamelan/internal/driver"
	"github.com/gamelan-dataflow/gamelan/lineage"
	"github.com/gamelan-dataflow/gamelan/rdd"
)

// Run runs the job locally, and then again on a throwaway cluster whose two
// executors are real processes. It returns the result, and fails the test if
// the job fails, if any action's result or output differs between the runs, or
// if a row is changed after it was emitted.
//
// Effects happen once: the second run is given the first's Once results, and
// publishes no output. Functions given to Drain and ForEachPartition run in both.
func Run[A, R any](t testing.TB, job *rdd.Job[A, R], args A) R {
	t.Helper()
	result, err := compare(t.Context(), t.TempDir(), job, args)
	if err != nil {
		t.Fatalf("rddtest: %v", err)
	}
	return result
}

func compare[A, R any](ctx context.Context, dir string, job *rdd.Job[A, R], args A) (R, error) {
	checkpoints := rdd.CheckpointDir(filepath.Join(dir, "checkpoints"))
	// With one slot, a closure that assigns to what it captures does not also race.
	local := &audit.Trail{}
	want, err := job.Run(audit.With(ctx, local), args,
		checkpoints, rdd.Cluster(""), rdd.Platform("local"), rdd.Slots(1), rdd.Memory(driver.AmpleSlotMemory))
	if err != nil {
		return want, fmt.Errorf("the local run failed: %w", err)
	}

	cluster, err := devcluster.InProcess(ctx, filepath.Join(dir, "cluster"), 2, 1)
	if err != nil {
		return want, fmt.Errorf("starting a cluster: %w", err)
	}
	replayed := &audit.Trail{Earlier: local}
	got, err := job.Run(audit.With(ctx, replayed), args, checkpoints, rdd.Cluster(cluster.File()), rdd.Platform("cluster"))
	if err = errors.Join(err, cluster.Close()); err != nil {
		return want, fmt.Errorf("the job succeeded locally, but not on a cluster: %w", err)
	}

	const advice = "; " + lineage.ReplayRule + "; closures must not assign to what they capture"
	for i, event := range local.Events {
		if i >= len(replayed.Events) || event.Call != replayed.Events[i].Call || !bytes.Equal(event.Value, replayed.Events[i].Value) {
			return want, errors.New(event.Call + " gives another result on a cluster than locally" + advice)
		}
	}
	if len(replayed.Events) > len(local.Events) {
		return want, errors.New(replayed.Events[len(local.Events)].Call + " is reached on a cluster, but not locally" + advice)
	}
	if !same(want, got) {
		return want, fmt.Errorf("the job returns %.200s locally and %.200s on a cluster%s", fmt.Sprint(want), fmt.Sprint(got), advice)
	}
	return want, nil
}

// same compares by encoding where it can, since that holds a NaN equal to itself.
func same[R any](a, b R) bool {
	x, errA := codec.Marshal(a)
	y, errB := codec.Marshal(b)
	if errA != nil || errB != nil {
		return reflect.DeepEqual(a, b)
	}
	return bytes.Equal(x, y)
}
