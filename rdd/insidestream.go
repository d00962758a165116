package rdd

import (
	"github.com/gamelan-dataflow/gamelan/internal/console"
	"github.com/gamelan-dataflow/gamelan/internal/inside"
	"github.com/gamelan-dataflow/gamelan/internal/output"
	"github.com/gamelan-dataflow/gamelan/lineage"
)

func init() {
	inside.RunnerOf = func(opts any) (inside.Runner, error) {
		o := runOptionsOf(opts.([]RunOption))
		_, _, err := o.resolve()
		return inside.Runner{Cluster: o.cluster, Timeout: o.timeout, UI: o.ui, Verbose: o.progress != "" && o.progress != console.None, Warn: o.warn}, err
	}
	inside.ForBatch = func(id lineage.JobID, cluster string) any {
		return runOption(func(o *runOptions) {
			// Under --overwrite, each batch would replace what the earlier ones added.
			o.runID, o.cluster, o.timeout, o.ui, o.progress, o.overwrite = id, cluster, 0, "", "", false
		})
	}
	inside.OutputsOf = func(c any) *output.Outputs { return c.(*Context).outputs }
}
