package output

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"github.com/gamelan-dataflow/gamelan/internal/s3"
	"github.com/gamelan-dataflow/gamelan/internal/storage"
)

// Hold keeps back the writes of a stream's batch. Their parts are staged so as
// to outlast the process, and are published once the batch's commit names them.
type Hold struct {
	Stream string // differs for each stream
	Batch  int64
	Admit  func(Spec) error // refuses a write that would harm the stream

	Writes  []Held // those that are staged, in order
	outputs *Outputs
}

// Held is a write that is staged. It is part of a stream's stored record.
type Held struct {
	Path    string `json:"path"`
	Writer  string `json:"writer"`
	Mode    Mode   `json:"mode"`
	Waiting string `json:"waiting,omitempty"` // on a disk, the folder of its parts, until they are published
	Parts   []Part `json:"parts"`
}

// Hold has h keep back every later write.
func (o *Outputs) Hold(h *Hold) { o.hold, h.outputs = h, o }

type heldWrite struct {
	Write
	spec Spec
	hold *Hold
}

// write makes a write that would refuse an existing folder add to it.
func (h *Hold) write(spec Spec) Write {
	if spec.Mode == Create {
		spec.Mode = Append
	}
	return &heldWrite{h.outputs.write(spec), spec, h}
}

func (w *heldWrite) Check(ctx context.Context, keep Kept) (bool, error) {
	if err := w.hold.Admit(w.spec); err != nil {
		return false, err
	}
	return w.Write.Check(ctx, keep)
}

func (w *heldWrite) Commit(_ context.Context, parts []Part, _ Kept) error {
	held := Held{Path: w.spec.Path, Writer: w.spec.Writer, Mode: w.spec.Mode, Parts: parts}
	if held.Mode == Append {
		held.Parts = slices.DeleteFunc(slices.Clone(parts), func(p Part) bool { return p.Empty })
	}
	if objects, ok := w.Write.(*objectWrite); ok {
		objects.undecided = true // so that Close leaves its uploads
	} else if err := w.setAside(&held); err != nil {
		return err
	}
	w.hold.Writes = append(w.hold.Writes, held)
	return nil
}

// setAside moves the parts out of the staging folder, which goes with the run.
func (w *heldWrite) setAside(held *Held) error {
	prefix := w.spec.beside(".held-" + w.hold.Stream + "-")
	held.Waiting = prefix + tag(held.Writer)
	// Earlier batches are published by now, so what is left was never committed.
	entries, _ := os.ReadDir(filepath.Dir(prefix)) // a folder that cannot be listed may still be written
	for _, entry := range entries {
		name := filepath.Join(filepath.Dir(prefix), entry.Name())
		if strings.HasPrefix(name, prefix) && !slices.ContainsFunc(w.hold.Writes, func(h Held) bool { return h.Waiting == name }) {
			os.RemoveAll(name)
		}
	}
	if err := os.Mkdir(held.Waiting, 0o777); err != nil {
		return err
	}
	for i := range held.Parts {
		p := &held.Parts[i]
		if !filepath.IsLocal(p.Name) {
			return fmt.Errorf("the part %s would lie outside %s", p.Name, held.Path)
		}
		p.Staged = filepath.Base(p.Staged)
		to := filepath.Join(held.Waiting, p.Staged)
		if err := errors.Join(os.Rename(filepath.Join(w.spec.Staging(), p.Staged), to), storage.Sync(to)); err != nil {
			return err
		}
		if held.Mode == Append {
			p.Name = w.appendedName(p.Name)
		}
	}
	if held.Mode == Append && len(held.Parts) == 0 {
		return nil
	}
	return errors.Join(storage.Sync(held.Waiting), storage.Sync(filepath.Dir(held.Waiting)))
}

// appendedName puts the batch in a part's name, so that names sort in its order.
func (w *heldWrite) appendedName(name string) string {
	folder, base := path.Split(name)
	base = strings.TrimPrefix(base, "part-")
	partition := base[:len(base)-len(strings.TrimLeft(base, "0123456789"))]
	return fmt.Sprintf("%spart-%010d-%s-%s%s", folder, w.hold.Batch, partition, tag(w.spec.Writer), w.spec.Extension)
}

// Publish makes a held write appear. It may be repeated, and goes on from where
// an earlier call was cut short.
func (o *Outputs) Publish(ctx context.Context, held Held) error {
	spec := Spec{Path: held.Path, Writer: held.Writer, Mode: held.Mode}
	nothing := Kept{Inputs: func(func(string) bool) {}}
	if s3.IsURL(held.Path) {
		w := &objectWrite{Spec: spec, files: o.files, store: o.files.Objects(), begun: true}
		if err := w.Commit(ctx, held.Parts, nothing); err != nil {
			return err
		}
		_ = w.Close(ctx) // a later write removes what this leaves
		return nil
	}
	if _, err := os.Lstat(held.Waiting); errors.Is(err, fs.ErrNotExist) {
		return nil
	}
	var err error
	if w := (&diskWrite{Spec: spec, outputs: o}); held.Mode == Append {
		// A job's append would otherwise leave out the parts that arrive while it commits.
		err = w.locked(func() error { return moveIn(w, held) })
	} else {
		err = swapIn(ctx, w, held, nothing)
	}
	if err != nil {
		return err
	}
	return os.RemoveAll(held.Waiting)
}

// moveIn renames the parts one by one. Replacing the folder as a whole, as a
// job's append does, would take longer with every batch.
func moveIn(w *diskWrite, held Held) error {
	folders := map[string]bool{}
	m, _, err := w.current()
	if err != nil {
		return err
	} else if err := os.MkdirAll(held.Path, 0o777); err != nil {
		return err
	}
	for _, p := range held.Parts {
		from, to := filepath.Join(held.Waiting, p.Staged), filepath.Join(held.Path, p.Name)
		if _, err := os.Lstat(from); errors.Is(err, fs.ErrNotExist) {
			continue
		}
		folders[filepath.Dir(to)] = true
		if err := errors.Join(os.MkdirAll(filepath.Dir(to), 0o777), os.Rename(from, to)); err != nil {
			return err
		}
	}
	// A manifest would list only some of the parts.
	marker := filepath.Join(held.Waiting, storage.ManifestName)
	if err = os.WriteFile(marker, m.Marker(), 0o666); err == nil {
		err = os.Rename(marker, filepath.Join(held.Path, storage.ManifestName))
	}
	for folder := range folders {
		err = errors.Join(err, storage.Sync(folder))
	}
	return err
}

// swapIn does an ordinary commit, of links to the parts.
func swapIn(ctx context.Context, w *diskWrite, held Held, keep Kept) error {
	if m, _, err := w.current(); err != nil || slices.Contains(m.Writers, w.Writer) {
		return err
	}
	if err := w.Begin(ctx); err != nil {
		return err
	}
	defer w.Close(ctx)
	for _, p := range held.Parts {
		from, to := filepath.Join(held.Waiting, p.Staged), filepath.Join(w.staging.Path, p.Staged)
		info, err := os.Stat(from)
		if err == nil && os.Link(from, to) != nil {
			err = copyFile(from, to, info)
		}
		if err != nil {
			return err
		}
	}
	return w.Commit(ctx, held.Parts, keep)
}
