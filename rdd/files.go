package rdd

import (
	"errors"

	"github.com/gamelan-dataflow/gamelan/internal/graph"
	"github.com/gamelan-dataflow/gamelan/internal/storage"
)

// checkFile ends a task that could not read or write a file. The task is tried
// again if the fault may pass.
func checkFile(t *graph.Task, op *graph.Operator, err error) {
	if errors.Is(err, storage.ErrTransient) {
		t.CheckIO(op, err)
	}
	t.Check(op, err)
}
