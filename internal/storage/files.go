// Package storage is a job's files: listing, splitting and reading its input,
// wherever that is, and the manifests, locks and compressors that writers use.
// It knows no row format.
//
// It is an engine part, not offered to users: it may change in any release.
package storage

import (
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"net"
	"path/filepath"
	"regexp"
	"strings"
	"sync"
	"sync/atomic"

	"github.com/gamelan-dataflow/gamelan/internal/s3"
)

// Files is the way to a run's files from one process. It is safe for concurrent use.
type Files struct {
	base    string
	objects *s3.Client
	driver  *Driver // in an executor

	pinned    atomic.Pointer[pinned]
	usesS3    atomic.Bool
	mu        sync.Mutex
	unindexed [][]File
	index     map[fileKey]*File
}

// NewFiles returns the files of a driver, whose relative paths start at base.
func NewFiles(base string) *Files {
	return &Files{base: base, objects: s3.NewClient(s3.FromEnvironment, false), index: map[fileKey]*File{}}
}

// NewExecutorFiles returns the files of an executor, which dials its driver
// for those that it cannot see and for its access to S3.
func NewExecutorFiles(dial func(context.Context) (net.Conn, error)) *Files {
	driver := newDriver(dial)
	return &Files{objects: s3.NewClient(driver.access, true), driver: driver}
}

// Driver returns the way to the driver, or nil in the driver itself.
func (s *Files) Driver() *Driver { return s.driver }

// Objects returns the run's client of S3. Until the driver has called it, or
// offered an object, it gives its executors no keys.
func (s *Files) Objects() *s3.Client {
	s.usesS3.Store(true)
	return s.objects
}

// Close closes idle connections.
func (s *Files) Close() { s.objects.Close() }

// File is an input file as it was when it was listed.
type File struct {
	Path    string // absolute, or a URL
	Size    int64
	Version Version
	Folders []KeyValue // the key=value folders on its path, outermost first
}

// Version tells a file from others that have had, or elsewhere have, its path.
type Version struct {
	Modified, Changed int64 // in nanoseconds since 1970
	Inode             uint64
	ETag              string // of an object, which has nothing else
}

// Reader reads a file's bytes as they are stored. If the file is no longer as
// it was listed, a read fails or, at the latest, Close does. Errors name the file.
type Reader interface {
	io.ReaderAt
	// Section returns the bytes from one offset up to another, or to the end of
	// the file. It suits long reads: a remote file takes one request for it.
	Section(from, to int64) io.ReadCloser
	io.Closer
}

// Open opens a file that was listed in this run. An executor reads what it has
// at the path only if that is the very file; otherwise it reads the driver's.
func (s *Files) Open(ctx context.Context, f File) (Reader, error) {
	if s3.IsURL(f.Path) {
		return &rangedReader{ctx, f, func(from, to int64) (io.ReadCloser, error) {
			body, err := s.objects.Range(ctx, f.Path, f.Version.ETag, from, to)
			if errors.Is(err, s3.ErrChanged) || errors.Is(err, fs.ErrNotExist) {
				err = changed(f.Path)
			}
			return body, err
		}}, nil
	}
	file, err := openLocal(f)
	switch {
	case err == nil && (s.driver == nil || file.isVeryFile()):
		return file, nil
	case s.driver == nil:
		return nil, err
	case err == nil:
		file.file.Close()
	}
	return &rangedReader{ctx, f, func(from, to int64) (io.ReadCloser, error) { return s.driver.readRange(ctx, f, from, to) }}, nil
}

// IsRemote reports whether each read of a reader takes a request.
func IsRemote(r Reader) bool {
	_, remote := r.(*rangedReader)
	return remote
}

// ErrTransient marks the errors that another attempt may be spared.
var ErrTransient = s3.ErrUnavailable

func changed(path string) error {
	return fmt.Errorf("%s has changed since the job listed it; inputs must stay as they are while a job runs", path)
}

// Resolve makes a path absolute, starting from base if it is relative. In a
// URL, "." and ".." are names like any other.
func Resolve(base, path string) string {
	switch {
	case s3.IsURL(path):
		return s3.Scheme + strings.TrimRight(path[len(s3.Scheme):], "/")
	case filepath.IsAbs(path):
		return filepath.Clean(path)
	case !s3.IsURL(base):
		return filepath.Join(base, path)
	case path == ".":
		return base
	}
	return base + "/" + path
}

var scheme = regexp.MustCompile(`^[A-Za-z][A-Za-z0-9+.-]*://`)

// CheckPath refuses a path that names no place, lest it be taken for a local one.
func CheckPath(path string) error {
	switch bucket, _, _ := strings.Cut(strings.TrimPrefix(path, s3.Scheme), "/"); {
	case path == "":
		return errors.New("the path is empty")
	case s3.IsURL(path) && (bucket == "" || strings.ContainsAny(bucket, globCharacters)):
		return fmt.Errorf("%s names no one bucket; write s3://BUCKET/PATH", path)
	case !s3.IsURL(path) && scheme.MatchString(path):
		return fmt.Errorf("%s is neither a local path nor an s3:// URL", path)
	}
	return nil
}

// Within reports whether path is dir or lies under it. Both are clean.
func Within(path, dir string) bool {
	return path == dir || strings.HasPrefix(path, strings.TrimSuffix(dir, "/")+"/")
}
