package scheduler

import (
	"maps"
	"time"

	"github.com/gamelan-dataflow/gamelan/lineage"
)

// partitionUsage is what one partition added to its stage's usage, kept so that
// it can be taken out if the block is withdrawn. It is a [lineage.Usage]
// without the maps, which would be most of the scheduler's memory.
type partitionUsage struct {
	time, cpu   time.Duration
	spillBytes  int64
	rows, spent []tally[lineage.OperatorID]
	counters    []tally[string]
}

type tally[K comparable] struct {
	key K
	n   int64
}

func flatten(u lineage.Usage) partitionUsage {
	return partitionUsage{
		time: u.Time, cpu: u.CPU, spillBytes: u.SpillBytes,
		rows: tallies(u.Rows), spent: tallies(u.Spent), counters: tallies(u.Counters),
	}
}

func (p partitionUsage) expand() lineage.Usage {
	return lineage.Usage{
		Time: p.time, CPU: p.cpu, SpillBytes: p.spillBytes,
		Rows: addTallies(nil, p.rows, 1), Spent: addTallies(nil, p.spent, 1), Counters: addTallies(nil, p.counters, 1),
	}
}

func tallies[K comparable](counts map[K]int64) []tally[K] {
	list := make([]tally[K], 0, len(counts))
	for key, n := range counts {
		list = append(list, tally[K]{key, n})
	}
	return list
}

func addTallies[K comparable](sum map[K]int64, list []tally[K], sign int64) map[K]int64 {
	if sum == nil && len(list) > 0 {
		sum = make(map[K]int64, len(list))
	}
	for _, t := range list {
		sum[t.key] += sign * t.n
	}
	return sum
}

// count adds a winner to the stage's usage, or with a sign of -1 takes it out.
func (st *stage) count(r *record, sign int64) {
	st.usage.Rows += sign * r.block.Digest.Rows
	st.usage.Bytes += sign * r.block.Bytes
	st.usage.RawBytes += sign * r.block.RawBytes
	st.usage.Longest = max(st.usage.Longest, r.usage.time)
	u := &st.usage.Usage
	u.Time += time.Duration(sign) * r.usage.time
	u.CPU += time.Duration(sign) * r.usage.cpu
	u.Spent = addTallies(u.Spent, r.usage.spent, sign)
	u.SpillBytes += sign * r.usage.spillBytes
	u.Rows = addTallies(u.Rows, r.usage.rows, sign)
	u.Counters = addTallies(u.Counters, r.usage.counters, sign)
}

// usageSoFar returns a copy that later tasks do not change.
func (st *stage) usageSoFar() lineage.StageUsage {
	u := st.usage
	u.Usage.Rows = maps.Clone(u.Usage.Rows)
	u.Usage.Spent = maps.Clone(u.Usage.Spent)
	u.Usage.Counters = maps.Clone(u.Usage.Counters)
	return u
}
