package main

import (
	"path/filepath"
	"testing"

	"github.com/gamelan-dataflow/gamelan/jepsen/workload"
	"github.com/gamelan-dataflow/gamelan/rdd"
)

func TestEachKindAgreesWithItsModelWithoutFaults(t *testing.T) {
	for i, kind := range workload.Kinds {
		spec := workload.Spec{Kind: kind, Seed: int64(i), Trace: filepath.Join(t.TempDir(), "trace")}
		got, err := job.Run(t.Context(), spec, rdd.Platform("local"))
		if err == nil {
			err = spec.CheckRows(got.Rows)
		}
		if want := spec.Expect().Counted; err != nil || got.Counted != want {
			t.Errorf("%s: counted %d of %d rows; error: %v", kind, got.Counted, want, err)
		}
	}
}
