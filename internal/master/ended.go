package master

import (
	"bytes"
	"slices"
	"time"

	"github.com/gamelan-dataflow/gamelan/internal/view"
	"github.com/gamelan-dataflow/gamelan/internal/wire"
)

const (
	// Detached and attached jobs are counted apart, so that a flood of short
	// runs does not push out a result that nobody has read.
	rememberedEnds = 1000
	fewEnds        = 10 // of one name
	endLife        = 7 * 24 * time.Hour

	maxFailure = 4 << 10
	maxLog     = 256 << 10

	// maxKept is the most of a result or a log that a record holds in place.
	maxKept = 1 << 10
)

// end is how a job ends.
type end struct {
	failure   string // empty if it succeeded
	cancelled bool
	exitCode  int64 // zero after a failure means 1
	result    []byte
}

func (e end) state() view.State {
	switch {
	case e.cancelled:
		return view.Cancelled
	case e.failure != "":
		return view.Failed
	}
	return view.Succeeded
}

// recordEnd logs the record that a job leaves.
func (r *reign) recordEnd(j *job, e end) {
	e.failure = j.secrets.Blank(e.failure)
	j.failure = e.failure[:min(len(e.failure), maxFailure)]
	if e.failure != "" && e.exitCode == 0 {
		e.exitCode = 1
	}
	r.log.Info("job closed", "job", j.id, "failure", j.failure, "state", e.state(), "seconds", time.Since(time.Unix(0, j.spec.Submitted)).Seconds())
	r.master.tally.jobEnded(e.state())
	j.timeline.Close(e.state())
	r.archive.add(j.id, string(j.spec.Name), j.timeline)
	info := &wire.JobInfo{
		Id: j.spec.Id, Name: j.spec.Name, Submitted: j.spec.Submitted,
		Ending: &wire.Ending{Time: time.Now().UnixNano(), Failure: []byte(j.failure), Cancelled: e.cancelled, ExitCode: e.exitCode},
	}
	record := &wire.EndedJob{Info: info, Digest: j.spec.Digest}
	var log []byte
	if d := j.driver; d != nil {
		info.Driver, log = &wire.DriverState{Start: d.state.Start, LogEnd: d.state.LogEnd}, d.log
	}
	r.recorder.add(draft{change: &wire.Change{Kind: &wire.Change_Closed{Closed: record}}, fill: func(b *blobs) (err error) {
		if info.Ending.Result, err = b.setAside(e.result); err == nil {
			record.Log, err = b.setAside(log)
		}
		return err
	}})
	r.closing[j.id] = j
	r.afterLog(func() { delete(r.closing, j.id) })
}

// setAside makes a payload for a record, which has to stay small.
func (b *blobs) setAside(data []byte) (*wire.Payload, error) {
	if len(data) <= maxKept {
		return &wire.Payload{Inline: data}, nil
	}
	sum, err := b.store.Put(bytes.NewReader(data))
	if err != nil {
		return nil, err
	}
	return &wire.Payload{Sha256: sum}, b.replicate(sum)
}

// withEnd returns the records that remain once one is added. It goes by that
// one's time, so that every master drops the same.
func withEnd(ended []*wire.EndedJob, last *wire.EndedJob) []*wire.EndedJob {
	oldest := last.Info.GetEnding().GetTime() - int64(endLife)
	kept := slices.DeleteFunc(slices.Concat(ended, []*wire.EndedJob{last}), func(record *wire.EndedJob) bool {
		return record.Info.GetEnding().GetTime() < oldest
	})
	detached := last.Info.Driver != nil
	alike := slices.DeleteFunc(slices.Clone(kept), func(record *wire.EndedJob) bool { return (record.Info.Driver != nil) != detached })
	if len(alike) <= rememberedEnds {
		return kept
	}
	gone := alike[0]
	if !detached {
		gone = alike[nextForgotten(alike, func(record *wire.EndedJob) string { return string(record.Info.Name) })]
	}
	return slices.DeleteFunc(kept, func(record *wire.EndedJob) bool { return record == gone })
}

// nextForgotten picks from some jobs, which are oldest first: the oldest of the name
// that has the most, if those are many, and otherwise the oldest of all. So a
// stream, each of whose batches is a job, pushes out its own.
func nextForgotten[T any](jobs []T, nameOf func(T) string) int {
	counts, most := map[string]int{}, 0
	for _, j := range jobs {
		name := nameOf(j)
		counts[name]++
		most = max(most, counts[name])
	}
	if most <= fewEnds {
		return 0
	}
	return slices.IndexFunc(jobs, func(j T) bool { return counts[nameOf(j)] == most })
}

// withText returns the end of a log that has grown. It leaves log unchanged.
func withText(log, text []byte) []byte {
	if len(text) == 0 {
		return log
	}
	log = slices.Concat(log, text)
	return log[max(0, len(log)-maxLog):]
}

func findEnd(ended []*wire.EndedJob, job string) *wire.EndedJob {
	if i := slices.IndexFunc(ended, func(record *wire.EndedJob) bool { return record.Info.Id == job }); i >= 0 {
		return ended[i]
	}
	return nil
}
