package output

import (
	"errors"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	"github.com/gamelan-dataflow/gamelan/internal/storage"
)

// carryOver gives a new output all that the old one holds outside the replaced
// folders, and returns the files among that which readers take. Files are
// linked, so a job that is reading them goes on undisturbed.
func carryOver(old, ready string, replaced folderSet) (kept []storage.Listed, err error) {
	err = filepath.WalkDir(old, func(path string, entry fs.DirEntry, err error) error {
		name := strings.TrimPrefix(path[len(old):], "/")
		if err != nil || name == storage.ManifestName {
			return err
		}
		if entry.IsDir() && replaced[name] {
			return fs.SkipDir
		}
		info, err := entry.Info()
		if err != nil {
			return err
		}
		to := filepath.Join(ready, name)
		switch {
		case entry.IsDir():
			if err := os.MkdirAll(to, 0o700); err != nil {
				return err
			}
			return os.Chmod(to, info.Mode()|0o700)
		case replaced[name]:
			return nil
		case info.Mode()&fs.ModeSymlink != 0:
			target, err := os.Readlink(path)
			if err != nil {
				return err
			}
			return os.Symlink(target, to)
		case !storage.IsMarker(name):
			kept = append(kept, storage.Listed{Name: name, Size: info.Size()})
		}
		if err = os.Link(path, to); err != nil && info.Mode().IsRegular() {
			err = copyFile(path, to, info)
		}
		return err
	})
	return kept, err
}

// copyFile stands in for a link that the file system, or the file's owner, does not allow.
func copyFile(from, to string, info fs.FileInfo) error {
	in, err := os.Open(from)
	if err != nil {
		return err
	}
	defer in.Close()
	out, err := os.OpenFile(to, os.O_WRONLY|os.O_CREATE|os.O_EXCL, info.Mode().Perm())
	if err != nil {
		return err
	}
	_, err = io.Copy(out, in)
	return errors.Join(err, out.Sync(), out.Close(), os.Chtimes(to, info.ModTime(), info.ModTime()))
}
