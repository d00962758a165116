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
	"sync/atomic"

	"github.com/gamelan-dataflow/gamelan/lineage"
	"github.com/gamelan-dataflow/gamelan/shuffle"
)

// scratch is an incarnation's blocks: one store for each open job.
type scratch struct {
	dir      string
	log      *slog.Logger
	deleters sync.WaitGroup
	stored   *atomic.Int64 // the sum of sizes

	mu     sync.Mutex
	stores map[string]*shuffle.Store
	sizes  map[string]map[lineage.StageID]int64 // by job
	opened chan struct{}                        // closed when a store is next opened
}

func openScratch(dir string, log *slog.Logger, stored *atomic.Int64) (*scratch, error) {
	s := &scratch{
		dir: dir, log: log, stored: stored, opened: make(chan struct{}),
		stores: map[string]*shuffle.Store{}, sizes: map[string]map[lineage.StageID]int64{},
	}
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
		s.stores[job], s.sizes[job] = shuffle.NewStore(s.path(job), nil), map[lineage.StageID]int64{}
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

// count notes the size of a block that has been written.
func (s *scratch) count(job string, stage lineage.StageID, bytes int64) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if sizes := s.sizes[job]; sizes != nil {
		sizes[stage] += bytes
		s.stored.Add(bytes)
	}
}

// drop deletes a stage's blocks.
func (s *scratch) drop(job string, stage lineage.StageID) error {
	s.mu.Lock()
	store := s.stores[job]
	s.stored.Add(-s.sizes[job][stage])
	delete(s.sizes[job], stage)
	s.mu.Unlock()
	if store == nil {
		return nil
	}
	return store.Drop(stage)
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
	for _, size := range s.sizes[job] {
		s.stored.Add(-size)
	}
	delete(s.sizes, job)
	err := os.Rename(s.path(job), aside)
	closeErr := store.Close() // not later, when the folder may be that of the job opened again
	if errors.Is(err, fs.ErrNotExist) {
		return
	}
	s.deleters.Go(func() {
		if err := errors.Join(os.RemoveAll(aside), closeErr); err != nil {
			s.log.Warn("cannot delete a job's blocks", "job", job, "error", err)
		}
	})
}
