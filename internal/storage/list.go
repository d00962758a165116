package storage

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path"
	"slices"
	"strings"

	"github.com/bmatcuk/doublestar/v4"
)

// tree is a place's files, for the length of one listing.
type tree interface {
	Stat(path string) (fs.FileInfo, error)
	ReadDir(path string) ([]fs.DirEntry, error)
	// Settled reports whether no write was published under the listing's feet.
	Settled() bool
}

// List returns the files that each path names in turn, each file once: a file,
// everything under a folder, or what a glob matches, in the order of their
// names. Under a folder or a wildcard, names that start with "." or "_" are
// markers, and are passed over. So is a key=value folder that keep, if there is
// one, refuses.
func (s *Files) List(ctx context.Context, paths []string, keep func(key, value string) bool) ([]File, error) {
	if len(paths) == 0 || slices.Contains(paths, "") {
		return nil, errors.New("the path is empty")
	}
	const tries = 20
	for range tries {
		l := lister{ctx: ctx, keep: keep, seen: map[string]bool{}, tree: &localTree{map[string]fs.FileInfo{}}}
		var err error
		for i := 0; i < len(paths) && err == nil; i++ {
			err = l.list(s.base, paths[i])
		}
		if l.tree.Settled() {
			return l.files, err
		}
	}
	return nil, fmt.Errorf("%s was replaced each of the %d times that it was listed", strings.Join(paths, ", "), tries)
}

type lister struct {
	ctx   context.Context
	tree  tree
	keep  func(key, value string) bool
	files []File
	seen  map[string]bool // a glob may match both a folder and its files
}

func (l *lister) list(base, given string) error {
	// A name that exists is itself, even if it holds a glob's characters.
	switch _, err := l.tree.Stat(Resolve(base, given)); {
	case err == nil:
		return l.addNamed(Resolve(base, given))
	case !strings.ContainsAny(given, "*?[{"):
		if errors.Is(err, fs.ErrNotExist) {
			return &notFound{given + " does not exist"}
		}
		return err
	}

	root, pattern := doublestar.SplitPattern(path.Clean(given))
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
		if err := l.addNamed(Resolve(view.root, match)); err != nil {
			return err
		}
	}
	return nil
}

// addNamed adds a file or a folder that was not reached through its parent.
func (l *lister) addNamed(name string) error {
	info, err := l.tree.Stat(name)
	if err != nil {
		return err
	}
	folders := foldersOf(name[:strings.LastIndexByte(name, '/')])
	if slices.ContainsFunc(folders, l.refuses) {
		return nil
	}
	return l.add(name, info, folders, nil)
}

func (l *lister) refuses(kv KeyValue) bool { return l.keep != nil && !l.keep(kv.Key, kv.Value) }

func (l *lister) add(name string, info fs.FileInfo, folders []KeyValue, above []fs.FileInfo) error {
	if l.seen[name] {
		return nil
	}
	l.seen[name] = true
	switch {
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
		child := strings.TrimSuffix(name, "/") + "/" + entry.Name()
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
