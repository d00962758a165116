package storage

import (
	"fmt"
	"os"
	"slices"
	"sync/atomic"
)

// pinned is a listing that has been made beforehand.
type pinned struct {
	path  string
	files []File
	err   error
	used  atomic.Bool
}

// Pin runs read, during which listing the path gives these files, or this error.
// It is how a stream shows any reader of files only the new ones. It reports
// whether the path was listed.
func (s *Files) Pin(path string, files []File, err error, read func()) (used bool) {
	p := &pinned{path: path, files: files, err: err}
	defer s.pinned.Store(s.pinned.Swap(p))
	read()
	return p.used.Load()
}

func (p *pinned) list(paths []string, keep func(key, value string) bool) ([]File, error) {
	if p.used.Store(true); len(paths) > 1 {
		return nil, fmt.Errorf("a stream's source has one path, and %s is given others; make a source of each", p.path)
	}
	l := lister{keep: keep}
	return slices.DeleteFunc(slices.Clone(p.files), func(f File) bool { return slices.ContainsFunc(f.Folders, l.refuses) }), p.err
}

// Describe returns a file of this machine as a listing would.
func Describe(path string) (File, error) {
	info, err := os.Stat(path)
	if err != nil {
		return File{}, err
	}
	dir, _ := cutLast(path)
	return File{Path: path, Size: info.Size(), Version: versionOf(info), Folders: foldersOf(dir)}, nil
}
