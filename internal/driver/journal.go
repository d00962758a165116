package driver

import "github.com/gamelan-dataflow/gamelan/lineage"

// Journals reports whether entries' values are wanted, for executors to replay.
func (r *Run) Journals() bool { return r.journal.kept }

// Record appends an entry to the journal. A detached job's results are logged
// at once, so that no later driver repeats their calls.
func (r *Run) Record(entry lineage.Entry) {
	r.journal.add(entry)
	if r.config.Detached != nil && len(entry.Value) > 0 && r.Err() == nil {
		r.broken = r.cluster.job.Record(r.ctx, r.journal.take())
	}
}

// JournalLimit is the most bytes that a run's journal may hold.
const JournalLimit = 256 << 20

// journal holds the entries that the cluster has not been sent.
type journal struct {
	kept     bool
	unsent   []lineage.Entry
	length   int
	size     int64
	overflow string // the call whose entry passed the limit
}

func (j *journal) take() []lineage.Entry {
	entries := j.unsent
	j.unsent = nil
	return entries
}

func (j *journal) add(entry lineage.Entry) {
	j.length++
	if !j.kept {
		return
	}
	j.unsent = append(j.unsent, entry)
	if j.size += entry.Size(); j.size > JournalLimit {
		j.kept, j.unsent, j.overflow = false, nil, entry.Call
	}
}
