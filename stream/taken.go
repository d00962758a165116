package stream

import (
	"bytes"
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/gamelan-dataflow/gamelan/internal/statestore"
	"github.com/gamelan-dataflow/gamelan/internal/storage"
)

// fileEntry is a file as the table of taken ones has it.
type fileEntry struct {
	key, version []byte
	index        int
}

// entries returns the files' entries in the order of the table. A file is known by
// its name from the root, so that a stream and its input can be moved.
func (f *folderFeed) entries(files []storage.File) []fileEntry {
	entries := make([]fileEntry, len(files))
	for i, file := range files {
		key := statestore.AppendKey(nil, []byte(strings.TrimPrefix(file.Path, f.root)))
		entries[i] = fileEntry{key, fmt.Append(nil, file.Size, " ", file.Version.Modified, " ", file.Version.ETag), i}
	}
	slices.SortFunc(entries, func(x, y fileEntry) int { return bytes.Compare(x.key, y.key) })
	return entries
}

// checkRoot refuses a root that lies above or below the one from which files were
// taken, since the same files would have other names.
func (f *folderFeed) checkRoot(stored statestore.Source) error {
	if was := stored.Root; was != "" && was != f.root && (storage.Within(was, f.root) || storage.Within(f.root, was)) {
		return fmt.Errorf("the source %q knows its files by their names from %s, and would take them again from %s; "+
			"change it back, or give the source a new name to start it afresh", f.name, was, f.root)
	}
	return nil
}

// remember writes a batch's files to the table of taken ones.
func (f *folderFeed) remember(ctx context.Context, r *runner, files []storage.File) (statestore.Source, error) {
	table := r.record.Sources[f.name].Taken
	if len(files) == 0 && len(table) == 0 {
		return statestore.Source{}, nil
	} else if len(files) == 0 {
		return statestore.Source{Taken: table, Root: f.root}, nil
	}
	kept := table.Kept()
	old := table[kept:].Read(ctx, r.files, statestore.Everything)
	w := statestore.NewWriter(func() (statestore.Draft, error) { return r.folder.Create(ctx, r.record.Batch+1) }, nil)
	defer w.Close()
	for _, e := range f.entries(files) {
		old.Before(e.key, w.Add)
		w.Add(e.key, statestore.Entry{Live: true, Due: statestore.Never, Row: e.version}.Append(nil))
	}
	old.Before(nil, w.Add)
	if err := old.Close(); err != nil {
		return statestore.Source{}, err
	}
	run, err := w.Finish()
	return statestore.Source{Taken: table.Replace(kept, run), Root: f.root}, err
}
