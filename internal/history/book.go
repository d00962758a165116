package history

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"time"
)

// Version is the version of the files' format.
const Version = 1

const (
	// KeptFor is how long a record lasts that no run renews.
	KeptFor = 30 * 24 * time.Hour

	maxRecords  = 2048 // in a file; the oldest go first
	maxLabel    = 200
	maxFileSize = 8 << 20
)

// Page is the content of one file: a job's records, or the rates.
type Page struct {
	Version int            `json:"version"`
	Job     string         `json:"job,omitempty"`
	Records map[Key]Record `json:"records"`
}

var errNewer = errors.New("a later release wrote it")

// readPage returns the records of a file that have not expired.
func readPage(path string) (Page, error) {
	f, err := os.Open(path)
	if err != nil {
		return Page{}, err
	}
	defer f.Close()
	var page Page
	err = json.NewDecoder(io.LimitReader(f, maxFileSize)).Decode(&page)
	switch {
	case page.Version > Version:
		return Page{}, fmt.Errorf("%w, in format %d", errNewer, page.Version)
	case err != nil:
		return Page{}, err
	case page.Version < 1:
		return Page{}, errors.New("it has no version")
	}
	for key, r := range page.Records {
		if !r.Figures.valid() || r.Rate < 0 {
			return Page{}, fmt.Errorf("the figures of %q are out of range", r.Label)
		} else if time.Since(r.Seen) > KeptFor {
			delete(page.Records, key)
		}
	}
	return page, nil
}

// book is one file, and what a run has to add to it.
type book struct {
	*folder
	name, job string
	stored    map[Key]Record // nil until it is read
	fresh     map[Key]Record
}

func (b *book) path() string { return filepath.Join(b.dir, b.name) }

func (b *book) past() map[Key]Record {
	if b.stored == nil {
		b.stored, _ = b.read()
	}
	return b.stored
}

// read returns what is stored, and whether the file may be replaced.
func (b *book) read() (records map[Key]Record, replaceable bool) {
	if b.dir == "" {
		return map[Key]Record{}, false
	}
	page, err := readPage(b.path())
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		b.complain(fmt.Sprintf("planning without the history in %s: %v", b.path(), err))
	}
	if page.Records == nil {
		page.Records = map[Key]Record{}
	}
	return page.Records, !errors.Is(err, errNewer)
}

func (b *book) put(key Key, r Record) {
	if b.fresh == nil {
		b.fresh = map[Key]Record{}
	}
	if _, known := b.fresh[key]; known || len(b.fresh) < maxRecords {
		r.Label = fmt.Sprintf("%.*s", maxLabel, r.Label)
		b.fresh[key] = r
	}
}

func (b *book) save() {
	if len(b.fresh) == 0 || b.dir == "" {
		return
	}
	// A home that cannot be written is common in containers, and no cause for a warning.
	if err := b.locked(b.merge); err != nil && b.chosen {
		b.complain(fmt.Sprintf("saving the planner's history: %v", err))
	}
	b.fresh, b.stored = nil, nil
}

// merge replaces the file whole, so that readers need no lock.
func (b *book) merge() error {
	records, replaceable := b.read()
	if !replaceable {
		return nil
	}
	if len(records) == 0 {
		b.sweep()
	}
	now := time.Now().UTC()
	for key, r := range b.fresh {
		r.Seen = now
		records[key] = r.after(records[key])
	}
	if extra := len(records) - maxRecords; extra > 0 {
		oldest := slices.SortedFunc(maps.Keys(records), func(x, y Key) int {
			return cmp.Or(records[x].Seen.Compare(records[y].Seen), cmp.Compare(x, y))
		})
		for _, key := range oldest[:extra] {
			delete(records, key)
		}
	}
	data, err := json.Marshal(Page{Version: Version, Job: b.job, Records: records})
	if err != nil {
		return err
	}
	if err := os.WriteFile(b.path()+".new", data, 0o600); err != nil {
		return err
	}
	// To rename over a file makes ext4 wait for the disk, and a history is not worth that.
	// A reader that finds none meanwhile plans without.
	os.Remove(b.path())
	return os.Rename(b.path()+".new", b.path())
}
