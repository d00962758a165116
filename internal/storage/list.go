package storage

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path"
	"slices"
	"strings"

	"github.com/bmatcuk/doublestar/v4"

	"github.com/gamelan-dataflow/gamelan/internal/s3"
)

// tree is a place's files, for the length of one listing.
type tree interface {
	Stat(path string) (fs.FileInfo, error)
	ReadDir(path string) ([]fs.DirEntry, error)
	// Settled reports whether no write was published under the listing's feet.
	Settled() (bool, error)
}

// List returns the files that each path names in turn, each file once: a file,
// everything under a folder, or what a glob matches, in the order of their
// names. Under a folder or a wildcard, names that start with "." or "_" are
// markers, and are passed over. So is a key=value folder that keep, if there is
// one, refuses.
func (s *Files) List(ctx context.Context, paths []string, keep func(key, value string) bool) ([]File, error) {
	if len(paths) == 0 {
		return nil, errors.New("no path is given")
	}
	if p := s.pinned.Load(); p != nil && slices.Contains(paths, p.path) {
		return p.list(paths, keep)
	}
	var files []File
	seen := map[string]bool{} // a glob may match both a folder and its files
	for _, given := range paths {
		found, err := s.listSettled(ctx, given, keep)
		if err != nil {
			return nil, err
		}
		files = slices.Grow(files, len(found))
		for _, f := range found {
			if !seen[f.Path] {
				seen[f.Path], files = true, append(files, f)
			}
		}
	}
	return files, nil
}

const globCharacters = "*?[{"

// listSettled lists a path, and does so again if an output was published meanwhile.
func (s *Files) listSettled(ctx context.Context, given string, keep func(key, value string) bool) ([]File, error) {
	if err := CheckPath(given); err != nil {
		return nil, err
	}
	const tries = 50
	for range tries {
		l := lister{ctx: ctx, keep: keep, seen: map[string]bool{}, tree: &localTree{map[string]fs.FileInfo{}}}
		if s3.IsURL(given) {
			l.tree = newObjectTree(ctx, s, keep == nil && !strings.ContainsAny(given, globCharacters))
		}
		err := l.list(s.base, given)
		if errors.Is(err, ErrTransient) {
			return nil, err
		}
		if settled, checkErr := l.tree.Settled(); settled || checkErr != nil {
			return l.files, cmp.Or(err, checkErr)
		}
	}
	return nil, fmt.Errorf("%s was replaced each of the %d times that it was listed", given, tries)
}

type lister struct {
	ctx   context.Context
	tree  tree
	keep  func(key, value string) bool
	files []File
	seen  map[string]bool // the folders that have been added
}

func (l *lister) list(base, given string) error {
	// A name that exists is itself, even if it holds a glob's characters.
	switch info, err := l.tree.Stat(Resolve(base, given)); {
	case err == nil:
		return l.addNamed(Resolve(base, given), info)
	case strings.ContainsAny(given, globCharacters) && (!s3.IsURL(given) || errors.Is(err, fs.ErrNotExist)):
	case errors.Is(err, fs.ErrNotExist):
		return &notFound{given + " does not exist"}
	default:
		return err
	}

	root, pattern := doublestar.SplitPattern(given)
	pattern = path.Clean(pattern)
	view := &globView{lister: l, root: Resolve(base, root), pattern: pattern}
	matches, err := doublestar.Glob(view, pattern, doublestar.WithFailOnIOErrors(), doublestar.WithNoFollow())
	if err != nil {
		return fmt.Errorf("%s: %w", given, err)
	}
	if len(matches) == 0 && !view.pruned {
		return &notFound{"no file matches " + given}
	}
	slices.Sort(matches)
	for _, match := range matches {
		name := Resolve(view.root, match)
		info, err := l.tree.Stat(name)
		if err == nil {
			err = l.addNamed(name, info)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// addNamed adds a file or a folder that was not reached through its parent.
func (l *lister) addNamed(name string, info fs.FileInfo) error {
	dir, _ := cutLast(name)
	folders := foldersOf(dir)
	if slices.ContainsFunc(folders, l.refuses) {
		return nil
	}
	return l.add(name, info, folders, nil)
}

func (l *lister) refuses(kv KeyValue) bool { return l.keep != nil && !l.keep(kv.Key, kv.Value) }

func (l *lister) add(name string, info fs.FileInfo, folders []KeyValue, above []fs.FileInfo) error {
	switch {
	case l.seen[name]:
		return nil
	case info.Mode().IsRegular():
		l.files = append(l.files, File{Path: name, Size: info.Size(), Version: versionOf(info), Folders: folders})
		return nil
	case !info.IsDir():
		return fmt.Errorf("%s is a pipe, socket or device, which a task could not read again; save it to a file first", name)
	case slices.ContainsFunc(above, func(dir fs.FileInfo) bool { return os.SameFile(dir, info) }):
		return fmt.Errorf("%s links back to a folder that holds it", name)
	case l.ctx.Err() != nil:
		return context.Cause(l.ctx)
	}
	l.seen[name] = true
	if kv, ok := parseFolder(path.Base(name)); ok {
		if l.refuses(kv) {
			return nil
		}
		folders = append(slices.Clip(folders), kv)
	}
	entries, err := l.tree.ReadDir(name)
	if err != nil {
		return err
	}
	above = append(above, info)
	for _, entry := range entries {
		if hidden(entry.Name()) {
			continue
		}
		child := name + "/" + entry.Name()
		if name == "/" {
			child = child[1:]
		}
		info, err := l.tree.Stat(child)
		if err == nil {
			err = l.add(child, info, folders, above)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// hidden reports whether a name is a marker's.
func hidden(name string) bool { return strings.HasPrefix(name, ".") || strings.HasPrefix(name, "_") }

// globView is the tree under root as a glob may see it: without refused
// folders, and without the markers that the pattern does not ask for.
type globView struct {
	*lister
	root, pattern string
	pruned        bool
}

func (v *globView) Open(string) (fs.File, error) { return nil, errors.ErrUnsupported }

func (v *globView) Stat(name string) (fs.FileInfo, error) { return v.tree.Stat(Resolve(v.root, name)) }

func (v *globView) ReadDir(name string) ([]fs.DirEntry, error) {
	entries, err := v.tree.ReadDir(Resolve(v.root, name))
	return slices.DeleteFunc(slices.Clone(entries), func(entry fs.DirEntry) bool {
		if kv, ok := parseFolder(entry.Name()); ok && entry.IsDir() && v.refuses(kv) {
			v.pruned = true
			return true
		}
		return hidden(entry.Name()) && !v.asksFor(entry.Name())
	}), err
}

func (v *globView) asksFor(marker string) bool {
	return slices.ContainsFunc(strings.Split(v.pattern, "/"), func(part string) bool {
		return hidden(part) && doublestar.MatchUnvalidated(part, marker)
	})
}

type notFound struct{ message string }

func (e *notFound) Error() string { return e.message }
func (e *notFound) Unwrap() error { return fs.ErrNotExist }

// IsAbsent reports whether a listing failed since its path names nothing, and not
// since a file went while it was under way.
func IsAbsent(err error) bool {
	_, ok := errors.AsType[*notFound](err)
	return ok
}
