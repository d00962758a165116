package history

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/gamelan-dataflow/gamelan/internal/process"
)

const (
	subfolder = "history"
	ratesFile = "rates.json"
	jobPrefix = "job-"

	// lockPatience is how long a run waits for others that are saving.
	lockPatience = 2 * time.Second
)

func jobFile(job string) string { return jobPrefix + string(KeyOf(job)) + ".json" }

// DefaultDir is the folder for state, under the user's cache. It is empty if
// the user has none.
func DefaultDir() string {
	cache, err := os.UserCacheDir()
	if err != nil {
		return ""
	}
	return filepath.Join(cache, "gamelan")
}

// folder is where the files are.
type folder struct {
	dir    string // empty if nothing is kept
	chosen bool   // by the user
	warn   func(string)
	warned bool
}

func locate(dir string, warn func(string)) *folder {
	f := &folder{chosen: dir != "", warn: warn}
	if dir == "" && !testing.Testing() {
		dir = DefaultDir()
	}
	if dir != "" {
		f.dir = filepath.Join(dir, subfolder)
	}
	return f
}

// complain warns once a run.
func (f *folder) complain(message string) {
	if !f.warned {
		f.warned = true
		f.warn(message)
	}
}

// locked runs a change while no other process makes one.
func (f *folder) locked(change func() error) error {
	if err := os.MkdirAll(f.dir, 0o700); err != nil {
		return err
	}
	unlock, err := process.AwaitDir(f.dir, lockPatience)
	if err != nil {
		return err
	}
	defer unlock()
	return change()
}

// files lists the history's own files.
func (f *folder) files() ([]fs.DirEntry, error) {
	entries, err := os.ReadDir(f.dir)
	if errors.Is(err, fs.ErrNotExist) {
		err = nil
	}
	return slices.DeleteFunc(entries, func(e fs.DirEntry) bool {
		return e.Name() != ratesFile && (!strings.HasPrefix(e.Name(), jobPrefix) || !strings.HasSuffix(e.Name(), ".json"))
	}), err
}

// sweep deletes the files of jobs that no longer run. What it misses, the next will find.
func (f *folder) sweep() {
	entries, _ := f.files()
	for _, e := range entries {
		if info, err := e.Info(); err == nil && time.Since(info.ModTime()) > KeptFor {
			os.Remove(filepath.Join(f.dir, e.Name()))
		}
	}
}

// List returns all that is kept under a folder for state: the rates, and then
// each job in order of name. It warns of each file that it passes over.
func List(dir string, warn func(message string)) ([]Page, error) {
	f := locate(dir, warn)
	entries, err := f.files()
	pages := []Page{}
	for _, e := range entries {
		path := filepath.Join(f.dir, e.Name())
		if page, err := readPage(path); err != nil {
			warn(fmt.Sprintf("%s: %v", path, err))
		} else if len(page.Records) > 0 {
			pages = append(pages, page)
		}
	}
	slices.SortFunc(pages, func(a, b Page) int { return cmp.Compare(a.Job, b.Job) })
	return pages, err
}

// Clear forgets one job or, if job is empty, everything. It returns how many files went.
func Clear(dir, job string) (removed int, err error) {
	f := locate(dir, nil)
	entries, err := f.files()
	if len(entries) == 0 {
		return 0, err
	}
	err = f.locked(func() error {
		for _, e := range entries {
			if job == "" || e.Name() == jobFile(job) {
				if err := os.Remove(filepath.Join(f.dir, e.Name())); err != nil {
					return err
				}
				removed++
			}
		}
		return nil
	})
	return removed, err
}
