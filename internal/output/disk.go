package output

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"

	"github.com/zeebo/xxh3"

	"github.com/gamelan-dataflow/gamelan/internal/storage"
)

// diskWrite stages parts in a hidden folder beside the output. Its commit
// builds the whole new output there, and puts it in the old one's place.
type diskWrite struct {
	Spec
	outputs *Outputs
	staging *storage.Claim
}

// hiddenName starts the names of what this output's writes keep beside it.
func (s Spec) hiddenName() string {
	return fmt.Sprintf(".gamelan-%016x", xxh3.HashString(filepath.Base(s.Path)))
}

func (s Spec) beside(suffix string) string {
	return filepath.Join(filepath.Dir(s.Path), s.hiddenName()+suffix)
}

// Staging is the hidden folder of a write to a disk.
func (s Spec) Staging() string { return s.beside("-" + s.Writer) }

func (w *diskWrite) Check(ctx context.Context, keep Kept) (committed bool, err error) {
	if _, err := os.Lstat(w.beside(setAside)); err == nil {
		if err := w.locked(func() error { return nil }); err != nil {
			return false, err
		}
	}
	m, exists, err := w.current()
	if committed = slices.Contains(m.Writers, w.Writer); err != nil || !exists {
		return false, err
	} else if committed {
		// The earlier life's staging folder holds the output that it replaced.
		return true, w.Begin(ctx)
	}
	target, err := filepath.EvalSymlinks(w.Path)
	if err != nil {
		return false, err
	}
	if _, in := w.find(keep.WorkingFolder, target); in {
		return false, destroys(w.Path, "the working folder", keep.WorkingFolder)
	}
	if w.Mode == Overwrite {
		for input := range keep.Inputs {
			if _, in := w.find(input, target); in {
				return false, destroys(w.Path, anInput, input)
			}
		}
	}
	if info, err := os.Lstat(w.Path); err == nil && info.Mode()&fs.ModeSymlink != 0 {
		return false, fmt.Errorf("cannot overwrite %s: it is a link; name the folder that it leads to, %s", w.Path, target)
	}
	return false, nil
}

// find returns where a path is in the output, whose path without links is target.
func (w *diskWrite) find(path, target string) (name string, in bool) {
	if storage.Within(path, w.Path) {
		return strings.TrimPrefix(path, w.Path+"/"), true
	}
	resolved, err := filepath.EvalSymlinks(path)
	return strings.TrimPrefix(resolved, target+"/"), err == nil && storage.Within(resolved, target)
}

// current returns the manifest of the output as it is, or refuses what is there.
func (w *diskWrite) current() (m storage.Manifest, exists bool, err error) {
	info, err := os.Lstat(w.Path)
	if errors.Is(err, fs.ErrNotExist) {
		return m, false, nil
	} else if err != nil {
		return m, false, err
	}
	path := filepath.Join(w.Path, storage.ManifestName)
	if data, readErr := os.ReadFile(path); readErr == nil {
		m, err = storage.ParseManifest(path, data)
	}
	switch {
	case slices.Contains(m.Writers, w.Writer) || w.Mode == Overwrite:
		return m, true, nil
	case w.Mode == Create:
		return m, true, &existsError{w.Path}
	case info.Mode().IsRegular():
		return m, true, fmt.Errorf("cannot add to %s: it is a file, and an output is a folder", w.Path)
	}
	return m, true, err
}

func (w *diskWrite) Begin(context.Context) (err error) {
	if w.staging == nil {
		if w.staging, err = storage.ClaimFolder(filepath.Dir(w.Path), w.hiddenName()+"-", w.Writer, 0o777); err == nil {
			w.outputs.open.Store(w.Writer, w.Spec)
		}
	}
	return err
}

func (w *diskWrite) Close(context.Context) error {
	if w.staging != nil {
		w.outputs.open.Delete(w.Writer)
		w.staging.Release()
	}
	return nil
}

func (w *diskWrite) Commit(ctx context.Context, parts []Part, keep Kept) error {
	ready := filepath.Join(w.staging.Path, "ready-"+newName())
	listed, err := w.gather(ready, parts)
	if err != nil {
		return err
	}
	replaced := w.replaced(parts)
	if target, err := filepath.EvalSymlinks(w.Path); err == nil && len(replaced) > 0 {
		for input := range keep.Inputs {
			if name, in := w.find(input, target); in && replaced.holds(name) {
				return destroys(filepath.Dir(filepath.Join(w.Path, name)), anInput, input)
			}
		}
	}
	return w.locked(func() error {
		old, exists, err := w.current()
		if err != nil || slices.Contains(old.Writers, w.Writer) {
			return err
		}
		if exists && w.Mode != Overwrite {
			kept, err := carryOver(w.Path, ready, replaced)
			if listed = append(listed, kept...); err != nil {
				return err
			}
		}
		m := storage.Manifest{Writers: latest(append(old.Writers, w.Writer)), Parts: listed}
		if err := os.WriteFile(filepath.Join(ready, storage.ManifestName), m.Encode(), 0o666); err != nil {
			return err
		}
		if ctx.Err() != nil {
			return context.Cause(ctx)
		} else if !exists {
			return os.Rename(ready, w.Path)
		}
		return w.replace(ready)
	})
}

// gather moves the staged parts to their names in a new folder.
func (w *diskWrite) gather(ready string, parts []Part) (listed []storage.Listed, err error) {
	if err := os.Mkdir(ready, 0o777); err != nil {
		return nil, err
	}
	for _, p := range parts {
		if !filepath.IsLocal(p.Name) {
			return nil, fmt.Errorf("the part %s would lie outside %s", p.Name, w.Path)
		}
		to := filepath.Join(ready, p.Name)
		if strings.Contains(p.Name, "/") {
			err = os.MkdirAll(filepath.Dir(to), 0o777)
		}
		if err == nil {
			err = os.Rename(filepath.Join(w.staging.Path, filepath.Base(p.Staged)), to)
		}
		if err != nil {
			return nil, err
		}
		listed = append(listed, storage.Listed{Name: p.Name, Size: p.Size})
	}
	return listed, nil
}

// setAside names an old output between the two renames that replace it.
const setAside = ".old"

// locked runs fn while no other write of the output commits. First it mends
// what a commit that was killed between two renames has left.
func (w *diskWrite) locked(fn func() error) error {
	lock, err := storage.LockFile(w.beside(".lock"), true)
	if err != nil {
		return err
	}
	defer lock.Release()
	if _, err := os.Lstat(w.Path); err == nil {
		os.RemoveAll(w.beside(setAside))
	} else if err := os.Rename(w.beside(setAside), w.Path); err != nil && !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	return fn()
}

// replace puts the folder ready in the output's place, and the output in its.
func (w *diskWrite) replace(ready string) error {
	err := exchange(ready, w.Path)
	if !errors.Is(err, syscall.EINVAL) && !errors.Is(err, errors.ErrUnsupported) {
		return err
	}
	// Some network file systems cannot exchange.
	aside := w.beside(setAside)
	if err := os.Rename(w.Path, aside); err != nil {
		return err
	}
	if err := os.Rename(ready, w.Path); err != nil {
		return errors.Join(err, os.Rename(aside, w.Path))
	}
	_ = os.Rename(aside, ready) // or else the next commit removes it
	return nil
}
