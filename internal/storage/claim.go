package storage

import (
	"crypto/rand"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"syscall"
)

// Claim is a temporary folder that is locked for as long as its process needs
// it, so that a later run can tell one that a killed process left behind.
type Claim struct {
	Path string
	lock *Lock
}

const claimLock = ".lock"

// ClaimFolder makes and locks the folder prefix+name in parent, and removes
// the others with that prefix that no process has locked. A namesake is an
// earlier life of the same run, and is removed even if it is locked.
func ClaimFolder(parent, prefix, name string, perm fs.FileMode) (*Claim, error) {
	if err := os.MkdirAll(parent, 0o777); err != nil {
		return nil, err
	}
	path := filepath.Join(parent, prefix+name)
	if aside := path + "-" + rand.Text(); os.Rename(path, aside) == nil {
		os.RemoveAll(aside)
	}
	entries, _ := os.ReadDir(parent) // a folder that cannot be listed may still be written
	for _, entry := range entries {
		if entry.IsDir() && strings.HasPrefix(entry.Name(), prefix) {
			if stale, err := claim(filepath.Join(parent, entry.Name())); err == nil {
				stale.Release()
			}
		}
	}
	// Until it is locked, another run may take the new folder for a stale one.
	for {
		if err := os.Mkdir(path, perm); err != nil {
			return nil, err
		}
		lock, err := LockFile(filepath.Join(path, claimLock), true)
		if err == nil {
			return &Claim{path, lock}, nil
		} else if !errors.Is(err, fs.ErrNotExist) {
			os.RemoveAll(path)
			return nil, err
		}
	}
}

func claim(path string) (*Claim, error) {
	lock, err := LockFile(filepath.Join(path, claimLock), false)
	return &Claim{path, lock}, err
}

// Release removes the folder. What it cannot remove, a later claim will.
func (c *Claim) Release() {
	// The folder leaves its name in one step, so that nothing more is put in it.
	aside := c.Path + "-" + rand.Text()
	moved := c.lock.held() && os.Rename(c.Path, aside) == nil
	c.lock.file.Close()
	if moved {
		os.RemoveAll(aside)
	}
}

// Lock is a file that one process holds at a time, until it releases it or ends.
// It is not a folder, since NFS shares no lock on those between machines.
type Lock struct{ file *os.File }

// LockFile makes and locks a file. Unless it is to wait, it fails if another holds it.
func LockFile(path string, wait bool) (*Lock, error) {
	how := syscall.LOCK_EX
	if !wait {
		how |= syscall.LOCK_NB
	}
	for {
		file, err := os.OpenFile(path, os.O_RDWR|os.O_CREATE|syscall.O_NOFOLLOW, 0o666)
		if err != nil {
			return nil, err
		}
		l := &Lock{file}
		if err = syscall.Flock(int(file.Fd()), how); err == nil && l.held() {
			return l, nil
		}
		file.Close()
		if err != nil && !errors.Is(err, syscall.EINTR) {
			return nil, fmt.Errorf("locking %s: %w", path, err)
		}
	}
}

// held reports whether the locked file is still the one at its path.
func (l *Lock) held() bool {
	mine, err := l.file.Stat()
	named, namedErr := os.Stat(l.file.Name())
	return err == nil && namedErr == nil && os.SameFile(mine, named)
}

// Note replaces what the file holds, for those who find it locked to read.
func (l *Lock) Note(text []byte) error {
	_, err := l.file.WriteAt(text, 0)
	return errors.Join(err, l.file.Truncate(int64(len(text))), l.file.Sync())
}

// Release removes the file.
func (l *Lock) Release() {
	os.Remove(l.file.Name())
	l.file.Close()
}
