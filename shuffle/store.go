package shuffle

import (
	"errors"
	"fmt"
	"io"
	"math"
	"os"
	"path/filepath"
	"strconv"
	"sync"

	"github.com/gamelan-dataflow/gamelan/lineage"
)

// AllSegments is the end of a span that takes in every segment.
const AllSegments = math.MaxInt32

// maxIndexed bounds the entries of file indexes that a store remembers.
const maxIndexed = 1 << 19

// Store holds one job's blocks: in memory while its pool allows, and otherwise
// in a folder, which it makes when it first needs it. Several processes may
// share the folder. It is safe for concurrent use.
type Store struct {
	dir  string
	pool *Pool

	mu       sync.Mutex
	inMemory map[lineage.StageID]map[lineage.BlockID]*block
	indexes  map[lineage.BlockID]*block
	indexed  int
	closed   bool
}

// NewStore returns a store in dir. With a nil pool, every block is a file.
func NewStore(dir string, pool *Pool) *Store {
	return &Store{
		dir:      dir,
		pool:     pool,
		inMemory: map[lineage.StageID]map[lineage.BlockID]*block{},
		indexes:  map[lineage.BlockID]*block{},
	}
}

func (s *Store) stageDir(stage lineage.StageID) string {
	return filepath.Join(s.dir, strconv.Itoa(int(stage)))
}

func (s *Store) path(id lineage.BlockID) string {
	return filepath.Join(s.stageDir(id.Stage), fmt.Sprintf("%d-%d", id.Partition, id.Attempt))
}

// Create starts a block.
func (s *Store) Create(id lineage.BlockID, opts WriteOptions) *Writer {
	return &Writer{opts: opts, pool: s.pool, path: s.path(id), store: s, id: id}
}

func (s *Store) hold(id lineage.BlockID, b *block) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.closed {
		b.free(s.pool)
		return
	}
	if s.inMemory[id.Stage] == nil {
		s.inMemory[id.Stage] = map[lineage.BlockID]*block{}
	}
	s.inMemory[id.Stage][id] = b
}

func (s *Store) find(id lineage.BlockID) (*block, error) {
	s.mu.Lock()
	b := s.inMemory[id.Stage][id]
	if b == nil {
		b = s.indexes[id]
	}
	s.mu.Unlock()
	if b != nil {
		return b, nil
	}
	b, err := openBlock(s.path(id))
	if err != nil {
		return nil, err
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	cost := len(b.entries) + 4
	if s.indexed += cost; s.indexed > maxIndexed {
		clear(s.indexes)
		s.indexed = cost
	}
	s.indexes[id] = b
	return b, nil
}

// Read returns a reader of a span.
func (s *Store) Read(span lineage.Span) (*Reader, error) {
	b, err := s.find(span.Block)
	if err != nil {
		return nil, err
	}
	return &Reader{frameQueue: frameQueue{block: b, entries: b.span(span.From, span.To)}}, nil
}

// Send writes a span as a stream, for [ReadStream], which checks it.
func (s *Store) Send(w io.Writer, span lineage.Span) error {
	b, err := s.find(span.Block)
	if err != nil {
		return err
	}
	return b.send(w, span.From, span.To)
}

// Export writes a whole block, for another store's [Store.Import].
func (s *Store) Export(w io.Writer, id lineage.BlockID) error {
	b, err := s.find(id)
	if err != nil {
		return err
	}
	return b.export(w)
}

// Import stores a block that [Store.Export] wrote.
func (s *Store) Import(id lineage.BlockID, r io.Reader) error {
	path := s.path(id)
	f, err := create(path)
	if err != nil {
		return err
	}
	_, err = io.Copy(f, r)
	if err = errors.Join(err, f.Close()); err == nil {
		_, err = openBlock(path)
	}
	if err != nil {
		os.Remove(path)
	}
	return err
}

// Remove deletes one block, which nobody is reading.
func (s *Store) Remove(id lineage.BlockID) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if b := s.inMemory[id.Stage][id]; b != nil {
		b.free(s.pool)
		delete(s.inMemory[id.Stage], id)
	}
	delete(s.indexes, id)
	os.Remove(s.path(id)) // or else it goes with its stage
}

// Drop deletes a stage's blocks.
func (s *Store) Drop(stage lineage.StageID) error {
	s.mu.Lock()
	s.forget(stage)
	s.mu.Unlock()
	return os.RemoveAll(s.stageDir(stage))
}

func (s *Store) forget(stage lineage.StageID) {
	for _, b := range s.inMemory[stage] {
		b.free(s.pool)
	}
	delete(s.inMemory, stage)
}

// Close deletes every block, and the folder.
func (s *Store) Close() error {
	s.mu.Lock()
	s.closed = true
	for stage := range s.inMemory {
		s.forget(stage)
	}
	clear(s.indexes)
	s.mu.Unlock()
	return os.RemoveAll(s.dir)
}
