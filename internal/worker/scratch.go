package worker

import (
	"context"
	"errors"
	"io/fs"
	"log/slog"
	"os"
	"path/filepath"
	"slices"
	"sync"

	"github.com/gamelan-dataflow/gamelan/shuffle"
)

// scratch is an incarnation's blocks: one store for each open job.
type scratch struct {
	dir      string
	log      *slog.Logger
	deleters sync.WaitGroup

	mu     sync.Mutex
	stores map[string]*shuffle.Store
	opened chan struct{} // closed when a store is next opened
}

func openScratch(dir string, log *slog.Logger) (*scratch, error) {
	s := &scratch{dir: dir, log: log, stores: map[string]*shuffle.Store{}, opened: make(chan struct{})}
	return s, errors.Join(os.RemoveAll(dir), os.MkdirAll(dir, 0o700))
}

func (s *scratch) close() {
	s.keepOnly(nil)
	s.deleters.Wait()
}

// path is the folder of a job, whose id must have passed wire.CheckName.
func (s *scratch) path(job string) string { return filepath.Join(s.dir, job) }

func (s *scratch) open(job string) *shuffle.Store {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.stores[job] == nil {
		s.stores[job] = shuffle.NewStore(s.path(job), nil)
		close(s.opened)
		s.opened = make(chan struct{})
	}
	return s.stores[job]
}

// find returns nil unless the job is open.
func (s *scratch) find(job string) *shuffle.Store {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.stores[job]
}

// await is find for a caller that may have heard of the job before we did.
func (s *scratch) await(ctx context.Context, job string) *shuffle.Store {
	for {
		s.mu.Lock()
		store, opened := s.stores[job], s.opened
		s.mu.Unlock()
		if store != nil {
			return store
		}
		select {
		case <-opened:
		case <-ctx.Done():
			return nil
		}
	}
}

func (s *scratch) keepOnly(jobs []string) {
	s.mu.Lock()
	defer s.mu.Unlock()
	for job := range s.stores {
		if !slices.Contains(jobs, job) {
			s.discard(job)
		}
	}
}

func (s *scratch) remove(job string) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.stores[job] != nil {
		s.discard(job)
	}
}

// discard moves a job's folder aside and deletes it in the background, because
// deleting gigabytes would hold up the driver and other jobs' tasks.
func (s *scratch) discard(job string) {
	store, aside := s.stores[job], filepath.Join(s.dir, ".closed-"+job)
	delete(s.stores, job)
	err := os.Rename(s.path(job), aside)
	if errors.Is(err, fs.ErrNotExist) {
		return
	}
	s.deleters.Go(func() {
		if err := errors.Join(os.RemoveAll(aside), store.Close()); err != nil {
			s.log.Warn("cannot delete a job's blocks", "job", job, "error", err)
		}
	})
}
