// Package storage is a job's files: listing and splitting its input, and
// publishing its output all at once. It knows no row format but lines.
//
// It is an engine part, not offered to users: it may change in any release.
package storage

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/bmatcuk/doublestar/v4"
)

// File is an input file as it was when it was listed.
type File struct {
	Path     string
	Size     int64
	Modified int64 // in nanoseconds since 1970
}

// List returns the files that a path names, in order: a file, everything
// under a folder, or what a glob matches. Under a folder or a wildcard, names
// that start with "." or "_" are markers, and are passed over. A relative path
// starts at the folder base.
func List(base, path string) ([]File, error) {
	if path == "" {
		return nil, errors.New("the path is empty")
	}
	var l lister
	// A name that exists is itself, even if it holds a glob's characters.
	switch _, err := os.Stat(Resolve(base, path)); {
	case err == nil:
		err = l.add(Resolve(base, path), nil)
		return l.files, err
	case !errors.Is(err, fs.ErrNotExist):
		return nil, err
	case !strings.ContainsAny(path, "*?[{"):
		return nil, &notFound{path + " does not exist"}
	}

	root, pattern := doublestar.SplitPattern(filepath.ToSlash(filepath.Clean(path)))
	root = Resolve(base, root)
	matches, err := doublestar.Glob(os.DirFS(root), pattern, doublestar.WithFailOnIOErrors(), doublestar.WithNoFollow())
	if err != nil {
		return nil, fmt.Errorf("%s: %w", path, err)
	}
	if !hidden(pattern) {
		matches = slices.DeleteFunc(matches, hidden)
	}
	if len(matches) == 0 {
		return nil, &notFound{"no file matches " + path}
	}
	slices.Sort(matches)
	for _, match := range matches {
		if err := l.add(filepath.Join(root, match), nil); err != nil {
			return nil, err
		}
	}
	return l.files, nil
}

// Resolve makes a path absolute, starting from base if it is relative.
func Resolve(base, path string) string {
	if filepath.IsAbs(path) {
		return filepath.Clean(path)
	}
	return filepath.Join(base, path)
}

// hidden reports whether any name in a slash-separated path is a marker's.
func hidden(path string) bool {
	return strings.Contains("/"+path, "/.") || strings.Contains("/"+path, "/_")
}

type notFound struct{ message string }

func (e *notFound) Error() string { return e.message }
func (e *notFound) Unwrap() error { return fs.ErrNotExist }

type lister struct {
	files []File
	seen  map[string]bool // a glob may match both a folder and its files
}

func (l *lister) add(path string, above []fs.FileInfo) error {
	if l.seen[path] {
		return nil
	}
	if l.seen == nil {
		l.seen = map[string]bool{}
	}
	l.seen[path] = true
	info, err := os.Stat(path)
	switch {
	case err != nil:
		return err
	case info.Mode().IsRegular():
		l.files = append(l.files, File{Path: path, Size: info.Size(), Modified: info.ModTime().UnixNano()})
		return nil
	case !info.IsDir():
		return fmt.Errorf("%s is a pipe, socket or device, which a task could not read again; save it to a file first", path)
	case slices.ContainsFunc(above, func(dir fs.FileInfo) bool { return os.SameFile(dir, info) }):
		return fmt.Errorf("%s links back to a folder that holds it", path)
	}
	entries, err := os.ReadDir(path)
	if err != nil {
		return err
	}
	for _, entry := range entries {
		if !hidden(entry.Name()) {
			if err := l.add(filepath.Join(path, entry.Name()), append(above, info)); err != nil {
				return err
			}
		}
	}
	return nil
}

// Open opens the file, if it is still as it was listed.
func (f File) Open() (*os.File, error) {
	file, err := os.Open(f.Path)
	if err != nil {
		return nil, err
	}
	if err := f.Verify(file); err != nil {
		file.Close()
		return nil, err
	}
	return file, nil
}

// Verify fails if the open file is no longer as it was listed.
func (f File) Verify(file *os.File) error {
	info, err := file.Stat()
	if err == nil && (info.Size() != f.Size || info.ModTime().UnixNano() != f.Modified) {
		err = fmt.Errorf("%s has changed since the job listed it; inputs must stay as they are while a job runs", f.Path)
	}
	return err
}
