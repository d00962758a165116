package table

import (
	"fmt"

	"github.com/gamelan-dataflow/gamelan/internal/batch"
	"github.com/gamelan-dataflow/gamelan/internal/bridge"
	"github.com/gamelan-dataflow/gamelan/internal/rel"
	"github.com/gamelan-dataflow/gamelan/internal/stateops"
	"github.com/gamelan-dataflow/gamelan/rdd"
)

// ReadState returns a state of the stream whose folder is dir, as of its last
// commit, while the stream runs or not. If the stream has one state, name may be
// empty. The rows stay the same for the whole run.
//
// The columns are key and value or, for each that is a struct, its fields in
// snake case. A slice or a map is JSON text.
func ReadState(c *rdd.Context, dir, name string) Table {
	state, stored, err := stateops.Committed(c, dir, name)
	if err != nil {
		return newTable(c, nil, err)
	}
	columns, err := stateops.ColumnsOf(state)
	if err != nil {
		return newTable(c, nil, fmt.Errorf("the state in %s: %w", dir, err))
	}
	return scanOf(c, &datasetSource{
		name: dir + "/" + name, fields: columns.Fields(),
		stats: rel.Stats{Rows: float64(state.Keys), Bytes: float64(state.Table.Size()), From: "the stream's commit"},
		open: func(scan *rel.Scan) rdd.Dataset[batch.Batch] {
			return bridge.Dataset(c, columns.Scan(bridge.Run(c).Graph, stored.All(name), scan))
		},
	})
}
