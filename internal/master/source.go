package master

import (
	"bytes"
	"context"
	"crypto/hmac"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"sync"
	"time"

	"github.com/hashicorp/raft"

	"github.com/gamelan-dataflow/gamelan/internal/release"
	"github.com/gamelan-dataflow/gamelan/internal/remote"
	"github.com/gamelan-dataflow/gamelan/internal/transport"
	"github.com/gamelan-dataflow/gamelan/internal/view"
	"github.com/gamelan-dataflow/gamelan/internal/wire"
)

// relayPatience is how long a follower waits for the leader's answer.
const relayPatience = 10 * time.Second

var errNoLeader = errors.New("no master leads: an election is under way, or most masters are down")

// Token opens the page of every master of the cluster. It follows from the
// authority's key, so there is nothing more to store or to replicate.
func (m *Master) Token() string {
	mac := hmac.New(sha256.New, []byte(m.authority.Key))
	mac.Write([]byte("gamelan page token 1"))
	return hex.EncodeToString(mac.Sum(nil)[:16])
}

func (s jobService) Page(context.Context, *wire.Empty) (*wire.PageAccess, error) {
	m := s.service.master
	access := &wire.PageAccess{Token: m.Token(), Url: m.page}
	if !strings.HasPrefix(m.page, "https:") {
		access.Host = remote.HostID()
	}
	return access, nil
}

func (s jobService) Look(ctx context.Context, question *wire.Chunk) (*wire.Chunk, error) {
	answer := new(wire.Chunk)
	return answer, s.service.leading(func(r *reign) (err error) {
		answer.Data, err = view.Answer(ctx, source{r, s}, question.Data)
		return err
	})
}

// View returns the cluster as the leader sees it, whichever master that is.
func (m *Master) View() view.Source {
	return view.Relay(func(ctx context.Context, question []byte) ([]byte, error) {
		ctx, cancel := context.WithTimeout(ctx, relayPatience)
		defer cancel()
		answer, err := m.look(ctx, &wire.Chunk{Data: question})
		if err != nil {
			return nil, errors.New(transport.Reason(err))
		}
		return answer.Data, nil
	})
}

func (m *Master) look(ctx context.Context, question *wire.Chunk) (*wire.Chunk, error) {
	address, id := m.raft.LeaderWithID()
	switch string(id) {
	case "":
		return nil, errNoLeader
	case m.name:
		return jobService{service: service{master: m}}.Look(ctx, question)
	}
	leader, err := m.blobs.peers.Get(string(address))
	if err != nil {
		return nil, err
	}
	answer, err := wire.NewJobsClient(leader).Look(ctx, question)
	if err != nil {
		return nil, fmt.Errorf("asking the leader, master %s: %s", id, transport.DialReason(err))
	}
	return answer, nil
}

// source is the leader's view. Only Cancel goes through the log, so that open
// pages cost the masters no writes.
type source struct {
	reign *reign
	jobs  jobService
}

func (s source) Cluster(ctx context.Context) (view.Cluster, error) {
	m := s.reign.master
	servers := m.servers()
	c := view.Cluster{Now: time.Now(), Release: release.Version(), Masters: make([]view.Master, len(servers)), Workers: viewWorkers(s.reign.workerStatus())}
	var probes sync.WaitGroup
	for i, server := range servers {
		each := &c.Masters[i]
		*each = view.Master{ID: string(server.ID), Address: string(server.Address), Voter: server.Suffrage == raft.Voter}
		if each.ID == m.name {
			each.Leader, each.Alive, each.Page = true, true, m.page
			continue
		}
		probes.Go(func() {
			identity, err := m.identify(ctx, each.Address, &wire.IdentifyRequest{})
			each.Alive, each.Page = err == nil, identity.GetPage()
		})
	}
	probes.Wait()
	return c, nil
}

func viewWorkers(statuses []*wire.WorkerStatus) []view.Worker {
	workers := make([]view.Worker, len(statuses))
	for i, s := range statuses {
		w := s.Worker
		workers[i] = view.Worker{
			ID: w.Id, Name: w.Name, Address: w.Address, Alive: s.Alive, Draining: s.Draining, Resting: s.Resting,
			Slots: int(w.Slots), RunningTasks: int(s.Running), Memory: w.Memory, StoredBytes: s.StoredBytes,
		}
	}
	return workers
}

func viewJob(info *wire.JobInfo) view.Job {
	s := remote.NewJobStatus(info)
	job := view.Job{
		ID: string(s.ID), Name: s.Name, State: view.State(s.State), Submitted: s.Submitted, Ended: s.Ended,
		Detached: s.Detached, Driver: string(s.Worker), Failure: s.Failure,
	}
	if s.State == remote.Queued {
		job.State = view.Waiting
	}
	return job
}

func (s source) Jobs(context.Context) ([]view.Job, error) {
	jobs := append([]view.Job{}, s.reign.outsideStreams()...)
	for _, info := range slices.Backward(s.reign.master.state.infos("")) {
		job := viewJob(info)
		if t := s.reign.timeline(job.ID); t != nil {
			job = t.Count(job)
		}
		jobs = append(jobs, job)
	}
	slices.SortStableFunc(jobs, func(a, b view.Job) int { return b.Submitted.Compare(a.Submitted) })
	return jobs, nil
}

func (s source) find(id string) (view.Job, error) {
	if id != "" {
		if infos := s.reign.master.state.infos(id); len(infos) > 0 {
			return viewJob(infos[0]), nil
		}
	}
	for _, job := range s.reign.outsideStreams() {
		if job.ID == id {
			return job, nil
		}
	}
	return view.Job{}, view.ErrNoJob
}

func (s source) Job(_ context.Context, id string) (view.Detail, error) {
	job, err := s.find(id)
	if err != nil {
		return view.Detail{}, err
	}
	detail := view.Detail{Job: job, Now: time.Now(), Stages: []view.Stage{}, Events: []view.Event{}}
	if t := s.reign.timeline(id); t != nil {
		detail = t.Detail(job)
	}
	detail.Stream = s.reign.streamOf(id)
	return detail, nil
}

// forgotten is the page of a job whose timeline is no longer kept.
func forgotten(cursor string) view.Page {
	return view.Page{Cursor: "none", Reset: cursor != "" && cursor != "none"}
}

func (s source) Attempts(_ context.Context, id, cursor string) (view.Attempts, error) {
	if t := s.reign.timeline(id); t != nil {
		return t.Attempts(cursor), nil
	}
	_, err := s.find(id)
	return view.Attempts{Page: forgotten(cursor), Attempts: []view.Attempt{}}, err
}

func (s source) Log(ctx context.Context, id, cursor string) (view.Log, error) {
	job, err := s.find(id)
	switch t := s.reign.timeline(id); {
	case job.Detached:
		return s.driversLog(ctx, id, cursor)
	case t != nil:
		return t.Log(cursor), nil
	}
	return view.Log{Page: forgotten(cursor), Lines: []view.Line{}}, err
}

// driversLog pages through a detached job's log, which has its tasks' lines too.
// The cursor counts bytes, and is good with any leader.
func (s source) driversLog(ctx context.Context, id, cursor string) (view.Log, error) {
	log := view.Log{Lines: []view.Line{}}
	from, err := strconv.ParseInt(cursor, 10, 64)
	if err != nil || from < 0 {
		from, log.Reset = 0, cursor != ""
	}
	part, err := s.jobs.Log(ctx, &wire.LogRequest{Job: id, From: from})
	if err != nil {
		return view.Log{}, err
	}
	next := part.End - int64(len(part.Text))
	if next > from {
		log.Lines = append(log.Lines, view.Line{Text: fmt.Sprintf("gamelan: %d bytes of the log were dropped here", next-from)})
	}
	for line := range bytes.Lines(part.Text) {
		text, ended := bytes.CutSuffix(line, []byte("\n"))
		if log.More = len(log.Lines) == view.MaxPage; log.More || !ended && !part.Last {
			break
		}
		log.Lines, next = append(log.Lines, remote.Unmark(string(text))), next+int64(len(line))
	}
	log.Cursor = strconv.FormatInt(next, 10)
	return log, nil
}

func (s source) Cancel(ctx context.Context, id string) error {
	if _, err := s.find(id); err != nil {
		return err
	}
	reply, err := s.jobs.Cancel(ctx, &wire.JobRef{Job: id})
	switch {
	case err != nil:
		return err
	case len(reply.Jobs) == 0:
		return fmt.Errorf("job %s is a stream that runs outside the cluster: stop its program", id)
	case !reply.Jobs[0].Ending.GetCancelled():
		return view.ErrEnded
	}
	return nil
}
