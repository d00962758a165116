package driver

import (
	"github.com/gamelan-dataflow/gamelan/crossplan"
	"github.com/gamelan-dataflow/gamelan/lineage"
)

// first sums up the stage, counting each partition where it was first made.
func (s *stage) first() lineage.StageUsage {
	here, there := s.at.Local.usage, s.at.Cluster.usage
	if there.Tasks == 0 && there.RawBytes == 0 {
		return here
	} else if here.Tasks == 0 {
		return there
	}
	sum := lineage.StageUsage{
		Stage: s.ID, Tasks: here.Tasks + there.Tasks, Reruns: here.Reruns + there.Reruns,
		Rows: here.Rows + there.Rows, Bytes: here.Bytes + there.Bytes, RawBytes: here.RawBytes + there.RawBytes,
		Longest: max(here.Longest, there.Longest),
	}
	sum.Usage.Add(here.Usage)
	sum.Usage.Add(there.Usage)
	return sum
}

// count takes in an engine's account of the stage. Unless the engine was asked for
// partitions, or is their only maker, its tasks redid what has been counted.
func (s *stage) count(on crossplan.Platform, u lineage.StageUsage, asked bool) {
	at := s.at.On(on)
	if asked || !s.begunOn(on.Other()) {
		at.usage = without(u, at.repeated)
		return
	}
	at.repeated = without(u, at.usage)
	at.usage.Tasks, at.usage.Reruns = u.Tasks, max(u.Reruns, u.Tasks-at.made)
}

// without takes part of the finished partitions out of an account, but none of its attempts.
func without(u, part lineage.StageUsage) lineage.StageUsage {
	u.Rows, u.Bytes, u.RawBytes = u.Rows-part.Rows, u.Bytes-part.Bytes, u.RawBytes-part.RawBytes
	all, some := u.Usage, part.Usage
	u.Usage = lineage.Usage{
		Time: all.Time - some.Time, CPU: all.CPU - some.CPU, SpillBytes: all.SpillBytes - some.SpillBytes,
		Rows: difference(all.Rows, some.Rows), Spent: difference(all.Spent, some.Spent), Counters: difference(all.Counters, some.Counters),
	}
	return u
}

func difference[K comparable](all, some map[K]int64) map[K]int64 {
	if len(some) == 0 {
		return all
	}
	rest := make(map[K]int64, len(all))
	for key, n := range all {
		rest[key] = n - some[key]
	}
	return rest
}

func (s *stage) rows() int64 {
	usage := s.first()
	if rows, counted := usage.Usage.Rows[s.Operator]; counted && s.batched {
		return rows
	}
	return usage.Rows
}

// seconds divides the time of a stage's tasks into computing, as the driver's
// cores would have done it, and waiting.
func (s *stage) seconds(slowness float64) (cpu, wait float64) {
	for _, on := range crossplan.Engines {
		at := s.at.On(on)
		computed, waited := divideTime(at.usage.Usage.Time.Seconds(), at.usage.Usage.CPU.Seconds(), at.crowding)
		if on == crossplan.Cluster {
			computed /= slowness
		}
		cpu, wait = cpu+computed, wait+waited
	}
	return cpu, wait
}

// divideTime does not count as waiting the time in which other tasks had the core.
func divideTime(wall, cpu, crowding float64) (computed, waited float64) {
	return min(cpu, wall), max(0, wall-cpu*max(1, crowding))
}
