package blob

import (
	"context"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"io"
	"os"
	"path/filepath"
	"time"

	"golang.org/x/sync/singleflight"
	"google.golang.org/grpc"

	"github.com/gamelan-dataflow/gamelan/internal/transport"
	"github.com/gamelan-dataflow/gamelan/internal/wire"
)

// Store is a folder of blobs, each an executable file.
type Store struct {
	dir     string
	durable bool
	sends   singleflight.Group
}

// OpenDurable opens a store whose blobs outlast a power cut.
func OpenDurable(dir string) (*Store, error) {
	return &Store{dir: dir, durable: true}, os.MkdirAll(dir, 0o700)
}

// OpenCache opens a store that does not wait for the disk, and therefore
// starts empty.
func OpenCache(dir string) (*Store, error) {
	return &Store{dir: dir}, errors.Join(os.RemoveAll(dir), os.MkdirAll(dir, 0o700))
}

// Path is where a blob is, or would be. Whatever sum is, that is in the store.
func (s *Store) Path(sum []byte) string {
	return filepath.Join(s.dir, "sha256-"+hex.EncodeToString(sum))
}

// Has reports whether a blob is present, and counts as a use of it.
func (s *Store) Has(sum []byte) bool {
	return os.Chtimes(s.Path(sum), time.Time{}, time.Now()) == nil
}

// Put stores content, and returns its SHA-256.
func (s *Store) Put(content io.Reader) ([]byte, error) {
	temp, err := os.CreateTemp(s.dir, "partial-*")
	if err != nil {
		return nil, err
	}
	defer os.Remove(temp.Name())
	hash := sha256.New()
	_, err = io.CopyBuffer(io.MultiWriter(temp, hash), content, make([]byte, 256<<10))
	if err := errors.Join(err, temp.Chmod(0o700), s.finish(temp)); err != nil {
		return nil, err
	}
	sum := hash.Sum(nil)
	if err := os.Rename(temp.Name(), s.Path(sum)); err != nil {
		return nil, err
	}
	dir, err := os.Open(s.dir)
	if err != nil {
		return nil, err
	}
	return sum, s.finish(dir)
}

func (s *Store) finish(f *os.File) error {
	if s.durable {
		return errors.Join(f.Sync(), f.Close())
	}
	return f.Close()
}

// Fetch copies a blob from a master.
func (s *Store) Fetch(ctx context.Context, master *grpc.ClientConn, sum []byte) error {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	stream, err := wire.NewBlobsClient(master).Get(ctx, &wire.BlobRef{Sha256: sum})
	if err != nil {
		return err
	}
	got, err := s.Put(transport.NewChunkReader(stream))
	if err != nil {
		return err
	}
	return verify(sum, got)
}

// Send copies a blob to a master, unless that has it. Callers that send one blob
// to one master at once share a copy, which goes by the first one's context:
// a burst of jobs would otherwise take the disk from the masters' log.
func (s *Store) Send(ctx context.Context, master *grpc.ClientConn, sum []byte) error {
	_, err, _ := s.sends.Do(master.Target()+" "+string(sum), func() (any, error) {
		f, err := os.Open(s.Path(sum))
		if err != nil {
			return nil, err
		}
		defer f.Close()
		return nil, Upload(ctx, master, sum, f)
	})
	return err
}

// Read returns a blob's bytes, verified.
func (s *Store) Read(sum []byte) ([]byte, error) {
	data, err := os.ReadFile(s.Path(sum))
	if err != nil {
		return nil, err
	}
	got := sha256.Sum256(data)
	return data, verify(sum, got[:])
}

// Sweep deletes what was last used before a time, except the blobs in keep.
func (s *Store) Sweep(keep [][]byte, before time.Time) error {
	for _, sum := range keep {
		s.Has(sum)
	}
	files, err := os.ReadDir(s.dir)
	for _, file := range files {
		if info, statErr := file.Info(); statErr == nil && info.ModTime().Before(before) {
			err = errors.Join(err, os.Remove(filepath.Join(s.dir, file.Name())))
		}
	}
	return err
}
