package stream

import (
	"context"
	"fmt"
	"time"

	"github.com/gamelan-dataflow/gamelan/internal/view"
)

// These methods make a status the [view.Source] of the runner's own page, where
// the stream is one job.

var errCancelled = fmt.Errorf("the stream was cancelled from its page: %w", context.Canceled)

func (s *status) Cluster(context.Context) (view.Cluster, error) {
	return view.Cluster{Now: time.Now(), Masters: []view.Master{}, Workers: []view.Worker{}}, nil
}

func (s *status) Jobs(context.Context) ([]view.Job, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	return []view.Job{s.job}, nil
}

func (s *status) check(id string) error {
	if id != s.job.ID {
		return view.ErrNoJob
	}
	return nil
}

// Job gives the last batch's operators with the stream's batches.
func (s *status) Job(ctx context.Context, id string) (view.Detail, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	return view.Detail{
		Job: s.job, Now: time.Now(), Stages: []view.Stage{}, Events: []view.Event{},
		Stream: new(s.stream()), Report: detailOf(ctx, s.last).Report,
	}, s.check(id)
}

func (s *status) Attempts(_ context.Context, id, _ string) (view.Attempts, error) {
	return view.Attempts{Attempts: []view.Attempt{}}, s.check(id)
}

func (s *status) Log(_ context.Context, id, _ string) (view.Log, error) {
	return view.Log{}, s.check(id)
}

func (s *status) Cancel(_ context.Context, id string) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	switch {
	case s.check(id) != nil:
		return view.ErrNoJob
	case s.job.State == view.Succeeded || s.job.State == view.Failed:
		return view.ErrEnded
	case s.cancel != nil:
		s.cancel(errCancelled)
	}
	return nil
}
