package master

import (
	"cmp"
	"context"
	"slices"

	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"

	"github.com/gamelan-dataflow/gamelan/internal/wire"
	"github.com/gamelan-dataflow/gamelan/lineage"
)

// jobService lists and cancels jobs, and serves detached drivers.
type jobService struct {
	wire.UnimplementedJobsServer
	service service
}

func (s jobService) List(ctx context.Context, query *wire.JobQuery) (*wire.JobInfos, error) {
	reply := new(wire.JobInfos)
	return reply, s.service.leading(func(r *reign) (err error) {
		if query.AwaitEnd {
			if err := r.awaitEnd(ctx, lineage.JobID(query.Job)); err != nil {
				return err
			}
		}
		reply.Jobs, err = r.list(query.Job)
		return err
	})
}

func (r *reign) awaitEnd(ctx context.Context, id lineage.JobID) error {
	r.mu.Lock()
	j := r.jobs[id]
	r.mu.Unlock()
	if j != nil {
		if err := r.await(ctx, j.closed); err != nil {
			return err
		}
	}
	return r.await(ctx, r.recorder.flush())
}

// list describes one job or all, as logged. An empty command goes through the
// log first, so even a deposed leader cannot give a stale answer.
func (r *reign) list(id string) ([]*wire.JobInfo, error) {
	if epoch, err := r.master.apply(r.epoch, nil); err != nil || epoch != r.epoch {
		return nil, errNotLeading
	}
	return r.master.state.infos(id), nil
}

// infos describes one job or all, oldest first.
func (s *state) infos(id string) (jobs []*wire.JobInfo) {
	state := s.view()
	for _, open := range state.Jobs {
		jobs = append(jobs, &wire.JobInfo{Id: open.Job.Id, Name: open.Job.Name, Submitted: open.Job.Submitted, Driver: open.Driver})
	}
	for _, record := range state.Ended {
		jobs = append(jobs, record.Info)
	}
	jobs = slices.DeleteFunc(jobs, func(j *wire.JobInfo) bool { return id != "" && j.Id != id })
	slices.SortFunc(jobs, func(a, b *wire.JobInfo) int {
		return cmp.Or(cmp.Compare(a.Submitted, b.Submitted), cmp.Compare(a.Id, b.Id))
	})
	return jobs
}

func (s jobService) Cancel(ctx context.Context, ref *wire.JobRef) (*wire.JobInfos, error) {
	if err := wire.CheckName("the job's id", ref.Job); err != nil {
		return nil, invalid("%v", err)
	}
	reply := new(wire.JobInfos)
	return reply, s.service.leading(func(r *reign) error {
		// The job may be submitted between our looking and our listing.
		for {
			err := r.clearing(ctx, ref.Job, func() (bool, error) {
				j := r.jobs[lineage.JobID(ref.Job)]
				if j != nil {
					r.close(j, end{failure: wire.Cancelled, cancelled: true})
				}
				return j != nil, nil
			})
			if err != nil {
				return err
			}
			if reply.Jobs, err = r.list(ref.Job); len(reply.Jobs) == 0 || reply.Jobs[0].Ending != nil {
				return err
			}
		}
	})
}

func (s jobService) Log(ctx context.Context, request *wire.LogRequest) (*wire.LogPart, error) {
	part := new(wire.LogPart)
	return part, s.service.leading(func(r *reign) (err error) {
		m := r.master
		if open := m.state.job(request.Job); open != nil {
			part.Text, part.End = open.Log, open.Driver.GetLogEnd()
		} else if record := m.state.end(request.Job); record != nil {
			part.End, part.Last = record.Info.Driver.GetLogEnd(), true
			part.Text, err = m.blobs.read(ctx, record.Log)
		} else {
			return status.Errorf(codes.NotFound, "the cluster does not know job %s", request.Job)
		}
		size := int64(len(part.Text))
		part.Text = part.Text[size-min(size, max(0, part.End-request.From)):]
		return err
	})
}

func (s jobService) Recall(ref *wire.JobRef, stream wire.Jobs_RecallServer) error {
	return s.service.leading(func(r *reign) error { return r.recall(ref.Job, stream) })
}

func (s jobService) TakeOver(ctx context.Context, request *wire.Takeover) (*wire.Empty, error) {
	return &wire.Empty{}, s.service.leading(func(r *reign) error { return r.takeOver(ctx, request) })
}

func (s jobService) Record(ctx context.Context, request *wire.Recording) (*wire.Empty, error) {
	return &wire.Empty{}, s.service.leading(func(r *reign) error { return r.record(ctx, request) })
}

func (s jobService) Tell(ctx context.Context, news *wire.DriverNews) (*wire.Empty, error) {
	return &wire.Empty{}, s.service.leading(func(r *reign) error { return r.tell(ctx, news) })
}
