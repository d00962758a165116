// Package arrivals tells a stream at once of files that are whole, where the
// system can say so. What it says is a hint: listing the folder is what counts.
//
// It is an engine part, not offered to users: it may change in any release.
package arrivals

import (
	"maps"
	"path/filepath"
	"slices"
	"sync"
	"time"

	"github.com/gamelan-dataflow/gamelan/internal/s3"
	"github.com/gamelan-dataflow/gamelan/internal/storage"
)

// mostPaths bounds what a watcher holds while its stream is busy.
const mostPaths = 100_000

// Watcher gathers the files that are moved into some folders, or written there
// and closed. A nil watcher gathers none.
type Watcher struct {
	system
	wake chan<- struct{}

	mu    sync.Mutex
	paths map[string]bool
	lost  bool
}

// Watch returns a watcher that sends to wake, if it has room, whenever it has
// something new. It returns nil if the system has none to give.
func Watch(wake chan<- struct{}) *Watcher {
	w := &Watcher{wake: wake, paths: map[string]bool{}}
	if !w.start() {
		return nil
	}
	return w
}

// Add watches a folder, if it can.
func (w *Watcher) Add(dir string) {
	if w != nil {
		w.add(dir)
	}
}

// AddFoldersOf watches the folders that hold some files.
func (w *Watcher) AddFoldersOf(files []storage.File) {
	last := ""
	for _, f := range files {
		if dir := filepath.Dir(f.Path); dir != last {
			w.Add(dir)
			last = dir
		}
	}
}

// Take returns the files that have arrived since it was last called, and whether
// others may have that only a listing will find.
func (w *Watcher) Take() (paths []string, lost bool) {
	if w == nil {
		return nil, false
	}
	w.mu.Lock()
	defer w.mu.Unlock()
	paths, lost = slices.Collect(maps.Keys(w.paths)), w.lost
	w.paths, w.lost = map[string]bool{}, false
	return paths, lost
}

// Close stops watching.
func (w *Watcher) Close() {
	if w != nil {
		w.stop()
	}
}

// note takes in a file's path, or "" for files that are not known.
func (w *Watcher) note(path string) {
	w.mu.Lock()
	if path == "" || len(w.paths) == mostPaths {
		w.lost = true
	} else {
		w.paths[path] = true
	}
	w.mu.Unlock()
	select {
	case w.wake <- struct{}{}:
	default:
	}
}

// BeingWritten returns the paths of those files that are known to be open for
// writing. It gives a moment to the ones that may be closing: the system tells of
// a close before it is over.
func BeingWritten(files []storage.File, mayBeClosing func(path string) bool) map[string]bool {
	const longestPause = 64 * time.Millisecond
	open := map[string]bool{}
	var closing []string
	for _, f := range files {
		if !s3.IsURL(f.Path) && hasWriter(f.Path) {
			if open[f.Path] = true; mayBeClosing(f.Path) {
				closing = append(closing, f.Path)
			}
		}
	}
	for pause := time.Millisecond; len(closing) > 0 && pause <= longestPause; pause *= 2 {
		time.Sleep(pause)
		closing = slices.DeleteFunc(closing, func(path string) bool {
			open[path] = hasWriter(path)
			return !open[path]
		})
	}
	return open
}
