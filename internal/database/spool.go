package database

import (
	"fmt"
	"os"
	"sync"

	"github.com/klauspost/compress/s2"

	"github.com/gamelan-dataflow/gamelan/internal/batch"
	"github.com/gamelan-dataflow/gamelan/internal/codec"
)

// pack encodes a batch for a spool or a stream.
func pack(b batch.Batch) ([]byte, error) {
	encoded, err := codec.Marshal(b)
	return s2.Encode(nil, encoded), err
}

func unpack(packed []byte) (batch.Batch, error) {
	encoded, err := s2.Decode(nil, packed)
	if err != nil {
		return batch.Batch{}, err
	}
	return codec.Unmarshal[batch.Batch](encoded)
}

// spool keeps packed batches on the driver: the first few in memory, and the
// rest in a file with no name. It is safe for concurrent use.
type spool struct {
	dir string

	mu     sync.Mutex
	memory int
	file   *os.File
	size   int64
	closed bool
}

// piece is a batch in a spool.
type piece struct {
	data   []byte // if it is in memory
	offset int64
	length int
}

func (s *spool) add(packed []byte) (p piece, err error) {
	const inMemory = 1 << 20
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.closed {
		return p, os.ErrClosed
	}
	if s.memory += len(packed); s.memory <= inMemory {
		return piece{data: append([]byte{}, packed...)}, nil
	}
	if s.file == nil {
		if s.file, err = nameless(s.dir); err != nil {
			return p, fmt.Errorf("keeping rows: %w", err)
		}
	}
	p = piece{offset: s.size, length: len(packed)}
	s.size += int64(len(packed))
	if _, err := s.file.WriteAt(packed, p.offset); err != nil {
		return p, fmt.Errorf("keeping rows: %w; --scratch-dir says where they go", err)
	}
	return p, nil
}

func nameless(dir string) (*os.File, error) {
	if dir != "" {
		if err := os.MkdirAll(dir, 0o777); err != nil {
			return nil, err
		}
	}
	file, err := os.CreateTemp(dir, "gamelan-rows-")
	if err != nil {
		return nil, err
	}
	return file, os.Remove(file.Name())
}

func (s *spool) read(p piece) ([]byte, error) {
	if p.data != nil {
		return p.data, nil
	}
	s.mu.Lock()
	file := s.file
	s.mu.Unlock()
	packed := make([]byte, p.length)
	_, err := file.ReadAt(packed, p.offset)
	return packed, err
}

func (s *spool) close() {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.closed = true; s.file != nil {
		_ = s.file.Close() // Its contents are not wanted.
	}
}
