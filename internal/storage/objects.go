package storage

import (
	"context"
	"errors"
	"io/fs"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/gamelan-dataflow/gamelan/internal/s3"
)

// objectTree shows objects as files in folders. Within an output, it shows
// what has been committed.
type objectTree struct {
	ctx   context.Context
	files *Files
	deep  bool // list a folder with all that is under it, which saves requests

	listed    folderSet
	committed folderSet
	isOutput  map[string]bool // of each folder that has been examined
	doubtful  []string        // folders that were no output, and took several requests
}

func newObjectTree(ctx context.Context, files *Files, deep bool) *objectTree {
	return &objectTree{ctx: ctx, files: files, deep: deep, listed: folderSet{}, committed: folderSet{}, isOutput: map[string]bool{}}
}

// folderSet holds folders' entries, by the folder's URL and the entry's name.
type folderSet map[string]map[string]objectInfo

// add enters an object, and the folders between root and it.
func (s folderSet) add(root string, o s3.Object) {
	entry := objectInfo{size: o.Size, etag: o.ETag}
	url, folder := strings.CutSuffix(o.URL, "/")
	for entry.folder = folder; len(url) > len(root); entry = (objectInfo{folder: true}) {
		url, entry.name = cutLast(url)
		if s[url] == nil {
			s[url] = map[string]objectInfo{}
		}
		// Some tools mark a folder with an empty object of its name.
		if old, ok := s[url][entry.name]; !ok || entry.size > old.size || entry.folder && old.size == 0 {
			s[url][entry.name] = entry
		}
	}
}

func (t *objectTree) Stat(url string) (fs.FileInfo, error) {
	missing := &notFound{url + " does not exist"}
	dir, name := cutLast(url)
	var object s3.Object
	if s3.IsURL(dir) {
		inOutput, err := t.inOutput(dir)
		if err != nil {
			return nil, err
		}
		if inOutput || t.listed[dir] != nil {
			entries, err := t.entries(dir)
			if entry, ok := entries[name]; ok || err != nil {
				return entry, err
			} else if !inOutput || !mayBeApart(name) {
				return nil, missing
			}
		}
		if object, err = t.files.objects.Stat(t.ctx, url); err != nil && !errors.Is(err, fs.ErrNotExist) && !errors.Is(err, fs.ErrPermission) {
			return nil, err
		} else if object.Size > 0 {
			return objectInfo{name: name, size: object.Size, etag: object.ETag}, nil
		}
	}
	switch entries, err := t.entries(url); {
	case err == nil && (len(entries) > 0 || t.committed[url] != nil || !s3.IsURL(dir)):
		return objectInfo{name: name, folder: true}, nil
	case object.ETag != "":
		return objectInfo{name: name, etag: object.ETag}, nil
	case err != nil:
		return nil, err
	}
	return nil, missing
}

// mayBeApart reports whether a name in an output's folder can be none of the
// output's own, and so may be read by a path that spells it out.
func mayBeApart(name string) bool {
	_, isFolder := parseFolder(name)
	return !isFolder && !strings.HasPrefix(name, "part-")
}

func (t *objectTree) ReadDir(url string) ([]fs.DirEntry, error) {
	entries, err := t.entries(url)
	sorted := make([]fs.DirEntry, 0, len(entries))
	for _, name := range slices.Sorted(maps.Keys(entries)) {
		sorted = append(sorted, fs.FileInfoToDirEntry(entries[name]))
	}
	return sorted, err
}

func (t *objectTree) entries(dir string) (map[string]objectInfo, error) {
	if inOutput, err := t.inOutput(dir); inOutput || err != nil {
		return t.committed[dir], err
	}
	return t.listed[dir], t.list(dir)
}

func (t *objectTree) list(dir string) error {
	if t.listed[dir] != nil {
		return nil
	}
	objects, err := t.files.objects.List(t.ctx, dir+"/", t.deep)
	if err != nil {
		return err
	}
	t.listed[dir] = map[string]objectInfo{}
	for _, o := range objects {
		t.listed.add(dir, o)
	}
	return nil
}

// inOutput reports whether a folder is an output, or one of an output's folders.
func (t *objectTree) inOutput(dir string) (bool, error) {
	if t.committed[dir] != nil {
		return true, nil
	}
	if parent, ok := Enclosing(dir); ok {
		if in, err := t.inOutput(parent); in || err != nil {
			return in, err
		}
	}
	if is, ok := t.isOutput[dir]; ok {
		return is, nil
	}
	is, err := t.examine(dir)
	t.isOutput[dir] = is
	return is, err
}

// examine finds out whether a folder is an output, and what is committed in it.
func (t *objectTree) examine(dir string) (isOutput bool, err error) {
	// The parent's listing shows a folder that is about to be listed in any case.
	if parent, name := cutLast(dir); t.listed[parent][name].folder {
		if err := t.list(dir); err != nil {
			return false, err
		}
	}
	entries := t.listed[dir]
	if entries == nil {
		if entries, err = t.markers(dir); err != nil {
			return false, err
		}
	}
	var m Manifest
	if entries[ManifestName].size > 0 {
		if m, _, err = t.files.Manifest(t.ctx, dir); err != nil {
			return false, err
		}
	}
	if m.Version > 0 {
		t.committed[dir] = map[string]objectInfo{}
	} else {
		if t.listed[dir] == nil || !fitsOneRequest(entries) {
			t.doubtful = append(t.doubtful, dir)
		}
		if !leased(entries) {
			return false, nil
		}
		objects, err := t.files.objects.List(t.ctx, dir+"/", true)
		if err != nil {
			return false, err
		}
		m.Parts, t.doubtful = Visible(dir, objects), append(t.doubtful, dir)
	}
	for _, part := range m.Parts {
		t.committed.add(dir, s3.Object{URL: dir + "/" + part.Name, Size: part.Size, ETag: part.ETag})
	}
	return true, nil
}

// markers lists the names in a folder that start with "_", if the keys allow.
func (t *objectTree) markers(dir string) (map[string]objectInfo, error) {
	objects, err := t.files.objects.List(t.ctx, dir+"/_", false)
	if errors.Is(err, fs.ErrPermission) {
		err = nil
	}
	found := folderSet{}
	for _, o := range objects {
		found.add(dir, o)
	}
	return found[dir], err
}

func leased(entries map[string]objectInfo) bool {
	for name := range entries {
		if strings.HasPrefix(name, LeasePrefix) {
			return true
		}
	}
	return false
}

func fitsOneRequest(entries map[string]objectInfo) bool {
	const page = 1000
	for _, entry := range entries {
		if entry.folder {
			return false
		}
	}
	return len(entries) < page
}

// Settled implements tree. A manifest is read at one instant, so only a folder
// that had none can have been caught half way.
func (t *objectTree) Settled() (bool, error) {
	for _, dir := range slices.Compact(t.doubtful) {
		entries, err := t.markers(dir)
		var m Manifest
		if err == nil && entries[ManifestName].size > 0 {
			m, _, err = t.files.Manifest(t.ctx, dir)
		}
		if err != nil || m.Version > 0 || leased(entries) && !t.isOutput[dir] {
			return false, err
		}
	}
	return true, nil
}

// objectInfo is an object or a folder, as an fs.FileInfo.
type objectInfo struct {
	name, etag string
	size       int64
	folder     bool
}

func (o objectInfo) Name() string       { return o.name }
func (o objectInfo) Size() int64        { return o.size }
func (o objectInfo) ModTime() time.Time { return time.Time{} }
func (o objectInfo) IsDir() bool        { return o.folder }
func (o objectInfo) Sys() any           { return nil }

func (o objectInfo) Mode() fs.FileMode {
	if o.folder {
		return fs.ModeDir
	}
	return 0
}
