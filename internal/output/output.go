// Package output writes a job's folders so that each appears all at once. Tasks
// stage their parts where no reader looks, and the driver commits the winners:
// on a disk by a rename, on S3 by replacing the manifest. It knows no row format.
//
// It is an engine part, not offered to users: it may change in any release.
package output

import (
	"context"
	"fmt"
	"io"
	"io/fs"
	"iter"
	"path"
	"strconv"
	"sync"

	"github.com/zeebo/xxh3"

	"github.com/gamelan-dataflow/gamelan/internal/s3"
	"github.com/gamelan-dataflow/gamelan/internal/storage"
)

// Mode is what a write does with what its folder holds. A stream's record stores
// its number, so a new one goes last.
type Mode int

const (
	// Create refuses a folder that exists.
	Create Mode = iota
	// Overwrite replaces all of it.
	Overwrite
	// Append keeps all of it.
	Append
	// ReplaceFolders replaces the key=value folders that the write has parts for.
	ReplaceFolders
)

// Spec describes a write. Every process of a run has the same.
type Spec struct {
	Path       string // absolute, or a URL
	Writer     string // names this write apart from every other, in each life of its driver
	Mode       Mode
	Partitions int
	Extension  string
}

// tag stands for a writer in the names of files.
func tag(writer string) string { return fmt.Sprintf("g%016x", xxh3.HashString(writer)) }

// partName is a part's path from the output's folder. It has the write's tag
// wherever other writes' parts can be beside it.
func (s Spec) partName(partition int, folder string) string {
	name := fmt.Sprintf("part-%0*d", max(5, len(strconv.Itoa(s.Partitions-1))), partition)
	if s.Mode == Append || s3.IsURL(s.Path) {
		name += "-" + tag(s.Writer)
	}
	return path.Join(folder, name+s.Extension)
}

// Part is a file that a task has staged.
type Part struct {
	Name string // from the output's folder, once it is committed
	Size int64
	// Empty says that it has no rows, though it may have a header.
	Empty bool `json:",omitempty"`

	Staged string   // its file in the staging folder, or its upload
	Chunks []string // the ETags of an upload
}

// PartWriter stages one part. End it with Finish or Discard.
type PartWriter interface {
	io.Writer
	Finish() (Part, error)
	Discard()
}

// Write is the driver's side of a write.
type Write interface {
	// Check reports whether this very write has been committed already, by an
	// earlier life of the driver. If not, it refuses a write that the mode
	// forbids, or that would destroy a kept path.
	Check(ctx context.Context, keep Kept) (committed bool, err error)
	// Begin lets tasks stage parts.
	Begin(ctx context.Context) error
	// Commit publishes the parts, unless the write has been committed already.
	Commit(ctx context.Context, parts []Part, keep Kept) error
	// Close removes whatever was begun and not published, and what was replaced.
	// What it fails to remove, no reader of ours sees and a later write removes.
	Close(ctx context.Context) error
}

// Kept is the paths that a write must not destroy.
type Kept struct {
	WorkingFolder string
	Inputs        iter.Seq[string]
}

// Outputs is a run's writes, as one process sees them. It is safe for concurrent use.
type Outputs struct {
	files *storage.Files
	open  sync.Map // in the driver, the Spec of each write to a disk that has begun, by its Writer
	hold  *Hold    // in the driver of a stream's batch
}

// New returns the outputs of the run that has the given files.
func New(files *storage.Files) *Outputs { return &Outputs{files: files} }

// Write returns the driver's side of a write, which has touched nothing yet.
func (o *Outputs) Write(spec Spec) Write {
	if o.hold != nil {
		return o.hold.write(spec)
	}
	return o.write(spec)
}

func (o *Outputs) write(spec Spec) Write {
	if s3.IsURL(spec.Path) {
		return &objectWrite{Spec: spec, files: o.files, store: o.files.Objects()}
	}
	return &diskWrite{Spec: spec, outputs: o}
}

// Create stages a partition's part of a key=value folder, or of the output's
// own if folder is empty. No two calls share a file.
func (o *Outputs) Create(ctx context.Context, spec Spec, partition int, folder string) (PartWriter, error) {
	name := spec.partName(partition, folder)
	if s3.IsURL(spec.Path) {
		return objectPart{o.files.Objects().Upload(ctx, spec.Path+"/"+name), name}, nil
	}
	// Only the driver makes a folder of that name, so one that is here is its own.
	part, err := createDiskPart(spec, name)
	if err == nil {
		return part, nil
	} else if driver := o.files.Driver(); driver != nil {
		return sendPart(ctx, driver, spec, name), nil
	}
	return nil, err
}

// remembered is how many writers a manifest names.
const remembered = 1000

func latest(names []string) []string { return names[max(0, len(names)-remembered):] }

// folderSet is the key=value folders that a write replaces.
type folderSet map[string]bool

func (s Spec) replaced(parts []Part) folderSet {
	set := folderSet{}
	if s.Mode == ReplaceFolders {
		for _, p := range parts {
			set[path.Dir(p.Name)] = true
		}
	}
	return set
}

// holds reports whether a path from the output's folder is, or is in, one of the folders.
func (set folderSet) holds(name string) bool {
	for ; len(set) > 0 && name != "." && name != "/"; name = path.Dir(name) {
		if set[name] {
			return true
		}
	}
	return false
}

func destroys(dir, what, path string) error {
	return fmt.Errorf("cannot overwrite %s: it holds %s, %s; write to another folder", dir, what, path)
}

const anInput = "an input of this write"

type existsError struct{ path string }

func (e *existsError) Error() string {
	return e.path + " already exists; remove it or pass --overwrite"
}
func (e *existsError) Unwrap() error { return fs.ErrExist }
