package storage

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strconv"
	"syscall"

	"github.com/zeebo/xxh3"
)

// Output is a folder that a job writes. Tasks write their parts into a hidden
// folder beside it, each attempt to a file of its own; one rename then
// publishes the winners.
type Output struct {
	Path      string // absolute
	Writer    string // names this write apart from every other
	Extension string
	Parts     int
	Overwrite bool
}

func (o Output) stagingPrefix() string {
	return fmt.Sprintf(".gamelan-%016x-", xxh3.HashString(filepath.Base(o.Path)))
}

// Staging is the hidden folder.
func (o Output) Staging() string {
	return filepath.Join(filepath.Dir(o.Path), o.stagingPrefix()+o.Writer)
}

// Check refuses an output that may not be written. keep lists the paths that
// replacing it must not destroy, each with what it is.
func (o Output) Check(keep func(yield func(path, what string) bool)) error {
	info, err := os.Lstat(o.Path)
	switch {
	case errors.Is(err, fs.ErrNotExist):
		return nil
	case err != nil:
		return err
	case !o.Overwrite:
		return &exists{o.Path}
	}
	target, err := filepath.EvalSymlinks(o.Path)
	if err != nil {
		return err
	}
	for path, what := range keep {
		resolved, err := filepath.EvalSymlinks(path)
		if err == nil && Within(resolved, target) || Within(path, o.Path) {
			return fmt.Errorf("cannot overwrite %s: it holds %s, %s; write to another folder", o.Path, what, path)
		}
	}
	if info.Mode()&fs.ModeSymlink != 0 {
		return fmt.Errorf("cannot overwrite %s: it is a link; name the folder that it leads to, %s", o.Path, target)
	}
	return nil
}

type exists struct{ path string }

func (e *exists) Error() string { return e.path + " already exists; remove it or pass --overwrite" }
func (e *exists) Unwrap() error { return fs.ErrExist }

// Begin makes the staging folder. Releasing it removes every trace of the write
// that Commit has not published.
func (o Output) Begin() (*Claim, error) {
	return ClaimFolder(filepath.Dir(o.Path), o.stagingPrefix(), o.Writer, 0o777)
}

// Create starts an attempt's file, and returns it with the name that Commit takes.
func (o Output) Create(partition int, attempt uint64) (file *os.File, name string, err error) {
	name = fmt.Sprintf("%d.%d", partition, attempt)
	file, err = os.OpenFile(filepath.Join(o.Staging(), name), os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o666)
	return file, name, err
}

// Finish closes an attempt's file. Data that replaces older data is on disk
// first, so that a power cut cannot take both.
func (o Output) Finish(file *os.File) error {
	var err error
	if _, statErr := os.Lstat(o.Path); o.Overwrite && statErr == nil {
		err = file.Sync()
	}
	return errors.Join(err, file.Close())
}

// Commit publishes the named files, one for each partition in order.
func (o Output) Commit(names []string) error {
	ready := filepath.Join(o.Staging(), "ready")
	if err := os.Mkdir(ready, 0o777); err != nil {
		return err
	}
	digits := max(5, len(strconv.Itoa(o.Parts-1)))
	for p, name := range names {
		if err := os.Rename(filepath.Join(o.Staging(), filepath.Base(name)), filepath.Join(ready, fmt.Sprintf("part-%0*d%s", digits, p, o.Extension))); err != nil {
			return err
		}
	}
	if err := os.WriteFile(filepath.Join(ready, "_SUCCESS"), nil, 0o666); err != nil {
		return err
	}
	if _, err := os.Lstat(o.Path); err != nil {
		return os.Rename(ready, o.Path)
	} else if !o.Overwrite {
		return &exists{o.Path}
	}
	return replace(ready, o.Path)
}

// replace puts the folder ready in the place of old, which ends up beside or
// in place of ready.
func replace(ready, old string) error {
	err := exchange(ready, old)
	if !errors.Is(err, syscall.EINVAL) && !errors.Is(err, errors.ErrUnsupported) {
		return err
	}
	// Some network file systems cannot exchange, and take two renames.
	if err := os.Rename(old, ready+".old"); err != nil {
		return err
	}
	if err := os.Rename(ready, old); err != nil {
		return errors.Join(err, os.Rename(ready+".old", old))
	}
	return nil
}
