package master

import (
	"errors"
	"fmt"
	"io"
	"maps"
	"sync"

	"github.com/hashicorp/raft"
	"google.golang.org/protobuf/proto"

	"github.com/gamelan-dataflow/gamelan/internal/wire"
)

const (
	// formatVersion covers commands, snapshots and the payloads in them.
	formatVersion = 1
)

func errFormat(version uint64) error {
	return fmt.Errorf("its format has version %d, and this program reads version %d: run the release that wrote it", version, formatVersion)
}

// state is what the log has decided. It keeps payloads without opening them,
// so applying a command never waits for a blob. The messages in it are never
// changed, only replaced.
type state struct {
	mu   sync.Mutex
	data *wire.State
}

func newState() *state {
	return &state{data: withMaps(&wire.State{Version: formatVersion})}
}

func withMaps(s *wire.State) *wire.State {
	if s.Workers == nil {
		s.Workers = map[string]*wire.WorkerStatus{}
	}
	if s.Jobs == nil {
		s.Jobs = map[string]*wire.JobState{}
	}
	return s
}

// Apply returns the epoch. A command of an earlier one changes nothing.
func (s *state) Apply(entry *raft.Log) any {
	var command wire.Command
	err := proto.Unmarshal(entry.Data, &command)
	if err == nil && command.Version != formatVersion {
		err = errFormat(uint64(command.Version))
	}
	if err != nil {
		// Passing over it would leave this master's state unlike the others'.
		panic(fmt.Sprintf("entry %d of the log cannot be applied: %v", entry.Index, err))
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	s.data.AppliedIndex = entry.Index
	for _, change := range command.Changes {
		if change.GetBegan() != nil {
			s.data.Epoch++
		} else if command.Epoch == s.data.Epoch {
			s.change(change)
		}
	}
	return s.data.Epoch
}

func (s *state) change(change *wire.Change) {
	workers, jobs := s.data.Workers, s.data.Jobs
	switch c := change.Kind.(type) {
	case *wire.Change_Joined:
		workers[c.Joined.Name] = &wire.WorkerStatus{Worker: c.Joined, Alive: true}
	case *wire.Change_Lost:
		workers[c.Lost] = &wire.WorkerStatus{Worker: workers[c.Lost].Worker}
	case *wire.Change_Draining:
		workers[c.Draining.Worker] = &wire.WorkerStatus{Worker: workers[c.Draining.Worker].Worker, Alive: true, Draining: c.Draining.On}
	case *wire.Change_Opened:
		jobs[c.Opened.Id] = newJobState(c.Opened)
	case *wire.Change_Submitted:
		s.extend(c.Submitted.Job, &wire.JobRecord{Kind: &wire.JobRecord_Submitted{Submitted: c.Submitted}}).Result = nil
	case *wire.Change_Decided:
		s.extend(c.Decided.Job, &wire.JobRecord{Kind: &wire.JobRecord_Decided{Decided: c.Decided.Payload}})
	case *wire.Change_Recorded:
		s.extend(c.Recorded.Job, &wire.JobRecord{Kind: &wire.JobRecord_Recorded{Recorded: c.Recorded.Journal}})
	case *wire.Change_TakenOver:
		t := c.TakenOver
		job := s.extend(t.Job, &wire.JobRecord{Kind: &wire.JobRecord_TakenOver{TakenOver: &wire.Takeover{Start: t.Start, Keep: t.Keep}}})
		job.Job = withOwner(job.Job, t)
	case *wire.Change_Answered:
		s.extend(c.Answered.Job).Result = c.Answered.Payload
	case *wire.Change_Driven:
		job := s.extend(c.Driven.Job)
		job.Driver, job.Log = c.Driven.State, withText(job.Log, c.Driven.Text)
	case *wire.Change_Closed:
		delete(jobs, c.Closed.Info.Id)
		s.data.Ended = withEnd(s.data.Ended, c.Closed)
	}
}

func newJobState(spec *wire.Job) *wire.JobState {
	job := &wire.JobState{Job: spec}
	if spec.Program != nil {
		job.Driver = new(wire.DriverState)
	}
	return job
}

// extend replaces a job with a copy that has more records, and that the change
// at hand may alter further.
func (s *state) extend(id string, records ...*wire.JobRecord) *wire.JobState {
	old := s.data.Jobs[id]
	s.data.Jobs[id] = &wire.JobState{Job: old.Job, History: append(old.History, records...), Result: old.Result, Driver: old.Driver, Log: old.Log}
	return s.data.Jobs[id]
}

// view returns the state as it is now. Later commands do not show in it.
func (s *state) view() *wire.State {
	s.mu.Lock()
	defer s.mu.Unlock()
	d := s.data
	return &wire.State{Version: d.Version, AppliedIndex: d.AppliedIndex, Epoch: d.Epoch, Workers: maps.Clone(d.Workers), Jobs: maps.Clone(d.Jobs), Ended: d.Ended}
}

// job returns an open job, or nil.
func (s *state) job(id string) *wire.JobState {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.data.Jobs[id]
}

// end returns how a recent job ended, or nil.
func (s *state) end(job string) *wire.EndedJob {
	s.mu.Lock()
	defer s.mu.Unlock()
	return findEnd(s.data.Ended, job)
}

// blobs lists the blobs that jobs name.
func (s *state) blobs() (sums [][]byte) {
	view := s.view()
	for _, job := range view.Jobs {
		sums = append(sums, blobsOf(job)...)
	}
	for _, record := range view.Ended {
		sums = withBlobs(sums, record.Log, record.Info.Ending.GetResult())
	}
	return sums
}

func blobsOf(job *wire.JobState) [][]byte {
	sums := withBlobs([][]byte{job.Job.BinarySha256}, job.Job.Setup, job.Result)
	for _, record := range job.History {
		step := record.GetSubmitted()
		sums = withBlobs(sums, record.GetDecided(), step.GetStep(), step.GetJournal().GetEntries(), record.GetRecorded().GetEntries())
	}
	return sums
}

func withBlobs(sums [][]byte, payloads ...*wire.Payload) [][]byte {
	for _, p := range payloads {
		if len(p.GetSha256()) > 0 {
			sums = append(sums, p.Sha256)
		}
	}
	return sums
}

func (s *state) Snapshot() (raft.FSMSnapshot, error) { return snapshot{s.view()}, nil }

func (s *state) Restore(r io.ReadCloser) error {
	encoded, err := io.ReadAll(r)
	if err != nil {
		return err
	}
	data := new(wire.State)
	if err := proto.Unmarshal(encoded, data); err != nil {
		return err
	}
	if data.Version != formatVersion {
		return errFormat(uint64(data.Version))
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	s.data = withMaps(data)
	return nil
}

type snapshot struct{ data *wire.State }

func (s snapshot) Persist(sink raft.SnapshotSink) error {
	encoded, err := proto.MarshalOptions{Deterministic: true}.Marshal(s.data)
	if err == nil {
		_, err = sink.Write(encoded)
	}
	if err != nil {
		return errors.Join(err, sink.Cancel())
	}
	return sink.Close()
}

func (snapshot) Release() {}
