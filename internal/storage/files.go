// Package storage is a job's files: listing, splitting and reading its input,
// wherever that is. It knows no row format.
//
// It is an engine part, not offered to users: it may change in any release.
package storage

import (
	"context"
	"errors"
	"fmt"
	"io"
	"path/filepath"
	"strings"
)

// Files is the way to a run's files from one process. It is safe for concurrent use.
type Files struct {
	base string
}

// NewFiles returns the files of a driver, whose relative paths start at base.
func NewFiles(base string) *Files { return &Files{base: base} }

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

// Open opens a file that was listed in this run.
func (s *Files) Open(_ context.Context, f File) (Reader, error) {
	return openLocal(f)
}

// ErrTransient marks the errors that another attempt may be spared.
var ErrTransient = errors.New("the fault may pass")

func changed(path string) error {
	return fmt.Errorf("%s has changed since the job listed it; inputs must stay as they are while a job runs", path)
}

// Resolve makes a path absolute, starting from base if it is relative.
func Resolve(base, path string) string {
	if filepath.IsAbs(path) {
		return filepath.Clean(path)
	}
	return filepath.Join(base, path)
}

// Within reports whether path is dir or lies under it. Both are clean.
func Within(path, dir string) bool {
	return path == dir || strings.HasPrefix(path, strings.TrimSuffix(dir, "/")+"/")
}
