package master

import (
	"context"
	"slices"
	"time"

	"github.com/gamelan-dataflow/gamelan/internal/timeline"
	"github.com/gamelan-dataflow/gamelan/internal/wire"
	"github.com/gamelan-dataflow/gamelan/lineage"
	"github.com/gamelan-dataflow/gamelan/scheduler"
)

// Timelines are not logged: they go with the reign, and the drivers of open jobs
// send the next leader what it has missed.

// maxArchive bounds the bytes of ended jobs' timelines.
const maxArchive = 64 << 20

// archive keeps the timelines of the jobs that ended last.
type archive struct {
	byJob map[lineage.JobID]*timeline.Timeline
	order []archived
	size  int
}

type archived struct {
	job      lineage.JobID
	name     string
	timeline *timeline.Timeline
	size     int
}

func (a *archive) add(job lineage.JobID, name string, t *timeline.Timeline) {
	if a.byJob == nil {
		a.byJob = map[lineage.JobID]*timeline.Timeline{}
	}
	last := archived{job, name, t, t.Size()}
	a.byJob[job], a.order, a.size = t, append(a.order, last), a.size+last.size
	for len(a.order) > 1 && (a.size > maxArchive || len(a.order) > rememberedEnds) {
		i := nextForgotten(a.order, func(j archived) string { return j.name })
		gone := a.order[i]
		a.order, a.size = slices.Delete(a.order, i, i+1), a.size-gone.size
		if a.byJob[gone.job] == gone.timeline { // Its id may have been used again.
			delete(a.byJob, gone.job)
		}
	}
}

// startTimeline is called once the job has its secrets.
func (j *job) startTimeline() {
	j.timeline = timeline.New(time.Unix(0, j.spec.Submitted-j.spec.Age), j.secrets.Blank)
	j.unseen = j.timeline.Bookmark()
}

// timeline returns nil if a job's is not kept. The caller does not hold the lock.
func (r *reign) timeline(id string) *timeline.Timeline {
	r.mu.Lock()
	defer r.mu.Unlock()
	if j := r.jobs[lineage.JobID(id)]; j != nil {
		return j.timeline
	}
	return r.archive.byJob[lineage.JobID(id)]
}

func (r *reign) taskEnded(w *member, id lineage.JobID, outcome lineage.Outcome) {
	r.master.tally.attemptEnded(outcome)
	if j := r.jobs[id]; j != nil {
		j.timeline.End(outcome)
		if f := outcome.Failure; f != nil && f.Kind != lineage.Aborted {
			r.log.Debug("attempt failed", "job", id, "task", wire.TaskLabel(outcome.Block.ID), "worker", w.id, "failure", f.Message)
		}
	}
	r.feed(scheduler.TaskEnded{Worker: w.id, Job: id, Outcome: outcome})
}

func (r *reign) printed(w *member, id lineage.JobID, printed *wire.Printed) {
	if j := r.jobs[id]; j != nil {
		for _, line := range printed.GetLines() {
			line.Worker = w.info.Id
			j.timeline.Print(line)
		}
	}
}

func (r *reign) noteLoss(w *member, why string) {
	attempts := 0
	for _, j := range r.jobs {
		attempts += j.timeline.WorkerLost(w.id, why)
	}
	r.master.tally.add(func(c *Counts) {
		c.WorkersLost++
		c.Attempts.Lost += int64(attempts)
	})
}

// hear takes in what only the job's driver knows.
func (j *job) hear(account *wire.Account) *wire.Bookmark {
	if plan := account.GetPlan(); len(plan) > 0 {
		j.timeline.SetPlan(plan)
	}
	return j.timeline.Accept(account.GetChanges(), account.GetReader())
}

func (s jobService) Share(ctx context.Context, account *wire.Account) (has *wire.Bookmark, err error) {
	err = s.service.leading(func(r *reign) error {
		r.mu.Lock()
		j, err := r.jobFor(ctx, account.Job)
		r.mu.Unlock()
		if err == nil {
			has = j.hear(account)
		}
		return err
	})
	return has, err
}

// news is what a driver has yet to be told during a step.
type news struct {
	timeline *timeline.Timeline
	seen     *wire.Bookmark // nil if it wants none
}

func (r *reign) newsFor(j *job, seen *wire.Bookmark) *news {
	r.mu.Lock()
	defer r.mu.Unlock()
	if seen != nil && seen.Timeline != j.unseen.Timeline {
		seen = j.unseen
	}
	return &news{j.timeline, seen}
}

// send sends an update with the news so far, unless neither says anything. News
// that is too long for one goes ahead of it.
func (n *news) send(stream wire.Master_RunStepServer, update *wire.StepUpdate) error {
	end := n.timeline.Bookmark()
	for n.behind(end) {
		part := &wire.StepUpdate{Changes: n.timeline.Own(n.seen.Changes)}
		part.Seen = &wire.Bookmark{Timeline: end.Timeline, Changes: part.Changes.To}
		part.Lines, part.Seen.Lines = n.timeline.Lines(n.seen.Lines)
		if n.seen = part.Seen; !n.behind(end) {
			update.Changes, update.Lines, update.Seen = part.Changes, part.Lines, part.Seen
		} else if err := stream.Send(part); err != nil {
			return err
		}
	}
	if update.Result == nil && update.Total == 0 && update.Seen == nil {
		return nil
	}
	return stream.Send(update)
}

func (n *news) behind(end *wire.Bookmark) bool {
	return n.seen != nil && (n.seen.Changes < end.Changes || n.seen.Lines < end.Lines)
}
