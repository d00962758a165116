package stream

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/bmatcuk/doublestar/v4"

	"github.com/gamelan-dataflow/gamelan/internal/arrivals"
	"github.com/gamelan-dataflow/gamelan/internal/s3"
	"github.com/gamelan-dataflow/gamelan/internal/statestore"
	"github.com/gamelan-dataflow/gamelan/internal/storage"
)

const (
	mostFiles = 10_000 // in one batch

	// A follower that is told of arrivals lists the whole folder too, but spends
	// no more than this fraction of its time on that, however many files gather.
	scanShare = 20
)

// folderFeed finds the new files of a source. Those that were taken are keys of a
// stored table, so neither memory nor a commit grows with their number.
type folderFeed struct {
	name, path string
	root       string            // the folder from which files are named
	pattern    string            // what follows it in a glob
	watcher    *arrivals.Watcher // nil if nothing tells of arrivals
	nextScan   time.Time         // zero before the first

	queue  []arrival
	queued map[string]bool
	taking int             // how many of the queue the current batch has
	open   map[string]bool // the files that the last scan found being written
}

type arrival struct {
	storage.File
	at time.Time
}

// folderFeed returns the feed that earlier batches used, or starts one.
func (r *runner) folderFeed(ctx context.Context, name, path string) (*folderFeed, error) {
	if f, ok := r.feeds[name].(*folderFeed); ok && f.path == path {
		return f, nil
	}
	stored := r.record.Sources[name]
	if stored.Type != nil {
		return nil, incompatible("source", name, r.folder.Path, spellSource(stored), "files")
	} else if err := storage.CheckPath(path); err != nil {
		return nil, err
	}
	f := &folderFeed{name: name, path: path, root: storage.Resolve(r.dir, path), queued: map[string]bool{}}
	if _, err := os.Stat(f.root); err != nil && strings.ContainsAny(path, "*?[{") {
		root, pattern := doublestar.SplitPattern(path)
		f.root, f.pattern = storage.Resolve(r.dir, root), filepath.Clean(pattern)
	}
	if err := f.checkRoot(stored); err != nil {
		return nil, err
	} else if f.holds(r.folder.SomeSegment()) {
		return nil, fmt.Errorf("the state %s lies in the input %s, and would be read as input; keep it elsewhere", r.folder.Path, path)
	}
	if r.config.Follow && !s3.IsURL(f.root) {
		f.watcher = arrivals.Watch(r.wake)
	}
	if old := r.feeds[name]; old != nil {
		old.close()
	}
	r.feeds[name] = f
	if _, err := f.look(ctx, r); err != nil {
		return nil, err
	}
	return f, r.requireShared(ctx, f.root, "the input")
}

// holds reports whether a file at a path would be input. It says no to the
// markers that a glob asks for, which only a listing finds.
func (f *folderFeed) holds(path string) bool {
	name := strings.TrimPrefix(strings.TrimPrefix(path, f.root), "/")
	if !storage.Within(path, f.root) || storage.IsMarker(name) {
		return false
	}
	return f.pattern == "" || doublestar.MatchUnvalidated(f.pattern, name) || doublestar.MatchUnvalidated(f.pattern+"/**/*", name)
}

func (f *folderFeed) close() { f.watcher.Close() }

func (f *folderFeed) look(ctx context.Context, r *runner) (backlog, error) {
	paths, lost := f.watcher.Take()
	began := time.Now()
	var files []storage.File
	var err error
	scan := lost || !began.Before(f.nextScan)
	if scan {
		f.watcher.Add(f.root)
		files, err = f.list(ctx, r)
		f.watcher.AddFoldersOf(files)
	} else {
		// The folders that are watched may have other files too.
		for _, path := range slices.DeleteFunc(paths, func(path string) bool { return !f.holds(path) }) {
			// One that has gone again has not arrived.
			if file, err := storage.Describe(path); err == nil {
				files = append(files, file)
			}
		}
	}
	if err == nil {
		err = f.admit(ctx, r, files, scan)
	}
	if pause := r.config.Poll; scan {
		if f.watcher != nil {
			pause = max(pause, scanShare*time.Since(began))
		}
		f.nextScan = time.Now().Add(pause)
	}
	return backlogOf(f.queue), err
}

// list lists the source, again if a file goes from under the listing.
func (f *folderFeed) list(ctx context.Context, r *runner) (files []storage.File, err error) {
	const tries = 20
	for range tries {
		if files, err = r.files.List(ctx, []string{f.path}, nil); !errors.Is(err, fs.ErrNotExist) {
			return files, err
		}
		// S3 has no empty folders, and a glob may match nothing yet.
		if _, rootErr := os.Stat(f.root); storage.IsAbsent(err) && (s3.IsURL(f.root) || f.pattern != "" && rootErr == nil) {
			return nil, nil
		} else if rootErr != nil {
			break
		}
	}
	return nil, err
}

// admit queues those of some files that are new and whole.
func (f *folderFeed) admit(ctx context.Context, r *runner, files []storage.File, scan bool) error {
	taken := r.record.Sources[f.name].Taken.Read(ctx, r.files, statestore.Everything)
	defer taken.Close()
	var fresh []storage.File
	for _, e := range f.entries(files) {
		switch old, err := taken.Find(e.key); {
		case err != nil:
			return err
		case old.Live && !bytes.Equal(old.Row, e.version):
			return fmt.Errorf("%s has changed since the stream took it, and its rows cannot be taken back; "+
				"remove it, and put any new rows in a file with a new name", files[e.index].Path)
		case !old.Live && files[e.index].Size > 0 && !f.queued[files[e.index].Path]:
			fresh = append(fresh, files[e.index])
		}
	}
	slices.SortFunc(fresh, func(x, y storage.File) int {
		return slices.Compare(strings.Split(x.Path, "/"), strings.Split(y.Path, "/"))
	})
	open := arrivals.BeingWritten(fresh, func(path string) bool { return !scan || !f.open[path] })
	now := time.Now()
	for _, file := range fresh {
		if !open[file.Path] {
			f.queue, f.queued[file.Path] = append(f.queue, arrival{file, arrivedAt(file, now)}), true
		} else if !r.config.Follow {
			r.Warn(file.Path + " is open for writing, and is left for a later run")
		}
	}
	if scan {
		f.open = open
	}
	return nil
}

// arrivedAt goes by the time of the last change, which a rename moves too.
func arrivedAt(file storage.File, seen time.Time) time.Time {
	if changed := time.Unix(0, file.Version.Changed); file.Version.Changed != 0 && changed.Before(seen) {
		return changed
	}
	return seen
}

func backlogOf(queue []arrival) (b backlog) {
	for _, a := range queue {
		b = b.plus(backlog{true, a.Size, a.at})
	}
	return b
}

// take returns the next batch's files: at least one, if any is waiting.
func (f *folderFeed) take(limit int64) (files []storage.File, taken, left backlog) {
	for f.taking = 0; f.taking < len(f.queue) && len(files) < mostFiles; f.taking++ {
		a := f.queue[f.taking]
		if !s3.IsURL(a.Path) {
			// Until it is taken, a file may change or go.
			var err error
			if a.File, err = storage.Describe(a.Path); errors.Is(err, fs.ErrNotExist) || err == nil && a.Size == 0 {
				continue
			} else if err != nil {
				a = f.queue[f.taking] // reading it will say what is wrong
			}
		}
		if len(files) > 0 && taken.bytes+a.Size > limit {
			break
		}
		files, taken = append(files, a.File), taken.plus(backlog{true, a.Size, a.at})
	}
	return files, taken, backlogOf(f.queue[f.taking:])
}

func (f *folderFeed) committed() {
	for _, a := range f.queue[:f.taking] {
		delete(f.queued, a.Path)
	}
	f.queue, f.taking = slices.Delete(f.queue, 0, f.taking), 0
}

// sample returns the last file that has any bytes, or none.
func (f *folderFeed) sample(ctx context.Context, r *runner) ([]storage.File, error) {
	files, err := f.list(ctx, r)
	for _, file := range slices.Backward(files) {
		if file.Size > 0 && !f.open[file.Path] {
			return []storage.File{file}, nil
		}
	}
	return nil, err
}
