package sqlcommand

import (
	"fmt"

	"github.com/gamelan-dataflow/gamelan/internal/stateops"
	"github.com/gamelan-dataflow/gamelan/rdd"
	"github.com/gamelan-dataflow/gamelan/table"
)

// open returns the table of some files, or of a stream's state.
func (f file) open(c *rdd.Context) (t table.Table, err error) {
	opts, err := f.readOptions()
	if err != nil {
		return t, err
	}
	switch state, err := stateops.Find(c, f.Path); {
	case err != nil:
		return t, err
	case state.Dir == "":
		return table.Read(c, f.Path, opts...), nil
	case len(opts) > 0:
		return t, fmt.Errorf("the table %s is the state of a stream, which takes no --read or --schema", f.Name)
	default:
		return table.ReadState(c, state.Dir, state.Name), nil
	}
}
