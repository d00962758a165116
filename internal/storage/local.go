package storage

import (
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"syscall"
)

// localTree lists this machine's files.
type localTree struct {
	read map[string]fs.FileInfo // each folder as it was before it was read
}

func (t *localTree) Stat(path string) (fs.FileInfo, error) { return os.Stat(path) }

func (t *localTree) ReadDir(path string) ([]fs.DirEntry, error) {
	info, err := os.Stat(path)
	if err != nil {
		return nil, err
	}
	if t.read[path] == nil {
		t.read[path] = info
	}
	return os.ReadDir(path)
}

// Settled implements tree: a write publishes by putting one folder in another's place.
func (t *localTree) Settled() (bool, error) {
	for path, before := range t.read {
		if now, err := os.Stat(path); err != nil || !os.SameFile(before, now) {
			return false, nil
		}
	}
	return true, nil
}

func versionOf(info fs.FileInfo) Version {
	if object, ok := info.(objectInfo); ok {
		return Version{ETag: object.etag}
	}
	stat := info.Sys().(*syscall.Stat_t)
	return Version{Modified: info.ModTime().UnixNano(), Changed: changeTime(stat), Inode: stat.Ino}
}

type localReader struct {
	listed File
	file   *os.File
}

func openLocal(f File) (*localReader, error) {
	// Without O_NONBLOCK, a pipe that has taken the file's name would never open.
	file, err := os.OpenFile(f.Path, os.O_RDONLY|syscall.O_NONBLOCK, 0)
	if errors.Is(err, fs.ErrNotExist) {
		return nil, changed(f.Path)
	} else if err != nil {
		return nil, err
	}
	r := &localReader{f, file}
	if err := r.verify(); err != nil {
		file.Close()
		return nil, err
	}
	return r, nil
}

// verify leaves the change time out, which a new link or mode moves too.
func (r *localReader) verify() error {
	info, err := r.file.Stat()
	if err != nil {
		return err
	}
	if now, then := versionOf(info), r.listed.Version; info.Size() != r.listed.Size || now.Modified != then.Modified || now.Inode != then.Inode {
		return changed(r.listed.Path)
	}
	return nil
}

// isVeryFile tells the listed file from a copy on another machine, which can be
// given every mark of it but the change time.
func (r *localReader) isVeryFile() bool {
	info, err := r.file.Stat()
	return err == nil && versionOf(info) == r.listed.Version
}

func (r *localReader) ReadAt(p []byte, at int64) (int, error) {
	n, err := r.file.ReadAt(p, at)
	if err == nil && at+int64(n) < r.listed.Size {
		return n, nil
	}
	if changed := r.verify(); changed != nil {
		return 0, changed
	}
	if errors.Is(err, io.EOF) && at+int64(n) < r.listed.Size {
		err = fmt.Errorf("%s ends before its stated size", r.listed.Path)
	}
	return n, err
}

func (r *localReader) Section(from, to int64) io.ReadCloser {
	return io.NopCloser(io.NewSectionReader(r, from, max(0, min(to, r.listed.Size)-from)))
}

func (r *localReader) Close() error { return errors.Join(r.verify(), r.file.Close()) }

// Sync puts a file, or the names in a folder, on the disk.
func Sync(path string) error {
	file, err := os.Open(path)
	if err != nil {
		return err
	}
	return errors.Join(file.Sync(), file.Close())
}
