package statestore

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"io/fs"
	"strconv"
	"strings"

	"github.com/gamelan-dataflow/gamelan/internal/s3"
	"github.com/gamelan-dataflow/gamelan/internal/storage"
)

const (
	recordName  = "_commit.json"
	lockName    = "_lock"
	segmentsDir = "segments"
	outboxDir   = "outbox"
)

// place is what differs between a disk and S3. Names start at the folder.
type place interface {
	// lock excludes other runners until unlock, and calls lost if it cannot go on doing so.
	lock(ctx context.Context, owner Owner, lost func(error)) (unlock func(), err error)
	readRecord(ctx context.Context) ([]byte, error)
	// writeRecord replaces the record that was last read or written, at one stroke and for good.
	writeRecord(ctx context.Context, data []byte) error
	create(ctx context.Context, name string) (Draft, error)
	locate(s Segment) (storage.File, error)
	segments(ctx context.Context) (names []string, err error)
	// sweep removes the dead segments that no reader can still need.
	sweep(ctx context.Context, dead func(name string) bool) error
	// pin keeps segments from being swept until release.
	pin(t Table) (release func(), err error)
	// empty removes an outbox, unless another runner may have filled it since.
	empty(ctx context.Context, outbox string) error
}

// Folder is a stream's state folder, as one process sees it.
type Folder struct {
	Path string // absolute, or a URL
	place
}

// Open touches nothing yet.
func Open(files *storage.Files, path string) *Folder {
	if s3.IsURL(path) {
		return &Folder{path, &bucket{path: path, store: files.Objects(), renewal: lockRenewal, term: lockTerm}}
	}
	return &Folder{path, disk(path)}
}

// Owner names a runner.
type Owner struct {
	Process string `json:"process"`       // as a message would put it
	Job     string `json:"job,omitempty"` // if it is detached
	Token   string `json:"token"`         // differs for each runner
}

// succeeds reports whether o is a later driver of the same detached job, which
// waits for the earlier one to go.
func (o Owner) succeeds(holder Owner) bool { return o.Job != "" && o.Job == holder.Job }

// ErrInUse is what the refusal of a second runner matches.
var ErrInUse = errors.New("is in use by another runner")

func inUse(path string, holder Owner) error {
	who := holder.Process
	if holder.Job != "" {
		who = "job " + holder.Job
	}
	if who != "" {
		who = " (" + who + ")"
	}
	return fmt.Errorf("the state %s %w%s; stop that one, or wait for it to end", path, ErrInUse, who)
}

// Lock makes the folder if need be, and makes this its only runner until unlock.
func (f *Folder) Lock(ctx context.Context, owner Owner, lost func(error)) (unlock func(), err error) {
	return f.lock(ctx, owner, lost)
}

// Load returns the last commit. The error matches fs.ErrNotExist if there is none.
func (f *Folder) Load(ctx context.Context) (Record, error) {
	data, err := f.readRecord(ctx)
	if err != nil {
		return Record{}, err
	}
	return parseRecord(f.Path+"/"+recordName, data)
}

// Resume returns the record from which a runner goes on, with its segments located.
func (f *Folder) Resume(ctx context.Context, stream string) (Record, error) {
	r, err := f.Load(ctx)
	if errors.Is(err, fs.ErrNotExist) {
		names, err := f.segments(ctx)
		for _, name := range names {
			if _, ok := batchOf(name); ok {
				return r, fmt.Errorf("%s holds state but has lost its %s; restore the folder from a copy, or start again with an empty one", f.Path, recordName)
			}
		}
		// The id is logged before any segment is written, or output held under it.
		if r = (Record{Stream: stream, ID: strings.ToLower(rand.Text()[:12])}); err == nil {
			err = f.Commit(ctx, r)
		}
		return r, err
	}
	if err == nil && r.Stream != stream {
		return r, fmt.Errorf("%s is the state of the stream %s, not of %s; give each stream a folder of its own", f.Path, r.Stream, stream)
	} else if err == nil {
		err = f.Locate(r.tables())
	}
	return r, err
}

// Commit replaces the record. After an error, it may or may not have.
func (f *Folder) Commit(ctx context.Context, r Record) error {
	data, err := r.encode()
	if err == nil {
		err = f.writeRecord(ctx, data)
	}
	return err
}

// Locate sets the files of a table's segments.
func (f *Folder) Locate(t Table) (err error) {
	for s := range t.Segments() {
		if s.File, err = f.locate(*s); err != nil {
			return fmt.Errorf("the state %s is not whole: %w", f.Path, err)
		} else if s.File.Size != s.Size {
			return damaged(s.File.Path)
		}
	}
	return nil
}

// Create starts a segment of a batch, under a name that no other call gives.
func (f *Folder) Create(ctx context.Context, batch int64) (Draft, error) {
	return f.create(ctx, fmt.Sprintf("%012d-%s.seg", batch, strings.ToLower(rand.Text()[:12])))
}

// SomeSegment is a path such as segments have.
func (f *Folder) SomeSegment() string { return f.Path + "/" + segmentsDir + "/0.seg" }

func batchOf(name string) (int64, bool) {
	number, _, _ := strings.Cut(name, "-")
	batch, err := strconv.ParseInt(number, 10, 64)
	return batch, err == nil && strings.HasSuffix(name, ".seg")
}

// Sweep removes the segments that neither this commit nor a later one can name.
func (f *Folder) Sweep(ctx context.Context, r Record) error {
	live := map[string]bool{}
	for s := range r.tables().Segments() {
		live[s.Name] = true
	}
	return f.sweep(ctx, func(name string) bool {
		batch, ok := batchOf(name)
		return ok && batch <= r.Batch && !live[name]
	})
}

// Outbox is the folder of a sink's rows that are committed and not yet delivered.
func (f *Folder) Outbox(name string) string { return f.Path + "/" + outboxDir + "/" + name }

// Delivered empties an outbox.
func (f *Folder) Delivered(ctx context.Context, name string) error {
	return f.empty(ctx, f.Outbox(name))
}

// Pin locates a state of the last commit, and keeps its files until release,
// however many batches follow. pick chooses the state.
func (f *Folder) Pin(ctx context.Context, pick func(Record) (State, error)) (s State, release func(), err error) {
	for batch := int64(-1); ; {
		r, loadErr := f.Load(ctx)
		if errors.Is(loadErr, fs.ErrNotExist) {
			return s, nil, fmt.Errorf("%s is not the state folder of a stream: %w", f.Path, loadErr)
		}
		if loadErr != nil {
			return s, nil, loadErr
		} else if r.Batch == batch {
			return s, nil, err // no runner has removed the file
		}
		batch = r.Batch
		if s, err = pick(r); err != nil {
			return s, nil, err
		}
		if release, err = f.pin(s.Table); err == nil {
			if err = f.Locate(s.Table); err == nil {
				return s, release, nil
			}
			release()
		}
	}
}

// Exists reports whether the folder has a record that can be read, sound or not.
func (f *Folder) Exists(ctx context.Context) bool {
	_, err := f.readRecord(ctx)
	return err == nil
}
