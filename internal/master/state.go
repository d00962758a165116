package master

import (
	"errors"
	"fmt"
	"io"
	"maps"
	"slices"
	"sync"

	"github.com/hashicorp/raft"
	"google.golang.org/protobuf/proto"

	"github.com/gamelan-dataflow/gamelan/internal/wire"
)

const (
	// formatVersion covers commands, snapshots and the payloads in them.
	formatVersion = 1

	rememberedEnds = 1000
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
		jobs[c.Opened.Id] = &wire.JobState{Job: c.Opened}
	case *wire.Change_Submitted:
		job, record := jobs[c.Submitted.Job], &wire.JobRecord{Kind: &wire.JobRecord_Submitted{Submitted: c.Submitted}}
		jobs[job.Job.Id] = &wire.JobState{Job: job.Job, History: append(job.History, record)}
	case *wire.Change_Decided:
		job, record := jobs[c.Decided.Job], &wire.JobRecord{Kind: &wire.JobRecord_Decided{Decided: c.Decided.Payload}}
		jobs[job.Job.Id] = &wire.JobState{Job: job.Job, History: append(job.History, record), Result: job.Result}
	case *wire.Change_Answered:
		job := jobs[c.Answered.Job]
		jobs[job.Job.Id] = &wire.JobState{Job: job.Job, History: job.History, Result: c.Answered.Payload}
	case *wire.Change_Closed:
		delete(jobs, c.Closed.Job)
		if s.data.Ended = append(s.data.Ended, c.Closed); len(s.data.Ended) > rememberedEnds {
			s.data.Ended = s.data.Ended[1:]
		}
	}
}

// view returns the state as it is now. Later commands do not show in it.
func (s *state) view() *wire.State {
	s.mu.Lock()
	defer s.mu.Unlock()
	d := s.data
	return &wire.State{Version: d.Version, AppliedIndex: d.AppliedIndex, Epoch: d.Epoch, Workers: maps.Clone(d.Workers), Jobs: maps.Clone(d.Jobs), Ended: d.Ended}
}

// end returns how a recent job ended, or nil.
func (s *state) end(job string) *wire.JobEnd {
	s.mu.Lock()
	defer s.mu.Unlock()
	if i := slices.IndexFunc(s.data.Ended, func(end *wire.JobEnd) bool { return end.Job == job }); i >= 0 {
		return s.data.Ended[i]
	}
	return nil
}

// blobs lists the blobs that open jobs name.
func (s *state) blobs() (sums [][]byte) {
	add := func(payloads ...*wire.Payload) {
		for _, p := range payloads {
			if len(p.GetSha256()) > 0 {
				sums = append(sums, p.Sha256)
			}
		}
	}
	for _, job := range s.view().Jobs {
		sums = append(sums, job.Job.BinarySha256)
		add(job.Job.Setup, job.Result)
		for _, record := range job.History {
			add(record.GetDecided(), record.GetSubmitted().GetStep(), record.GetSubmitted().GetJournal().GetEntries())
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
