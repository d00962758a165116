package storage

import (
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
	lock *os.File
}

// ClaimFolder makes and locks the folder prefix+name in parent, and removes
// the others with that prefix that no process has locked.
func ClaimFolder(parent, prefix, name string, perm fs.FileMode) (*Claim, error) {
	if err := os.MkdirAll(parent, 0o777); err != nil {
		return nil, err
	}
	entries, _ := os.ReadDir(parent) // a folder that cannot be listed may still be written
	for _, entry := range entries {
		if entry.IsDir() && strings.HasPrefix(entry.Name(), prefix) {
			if stale, err := lock(filepath.Join(parent, entry.Name())); err == nil {
				stale.Release()
			}
		}
	}
	// It takes its name once locked, or another run could find it unclaimed.
	path := filepath.Join(parent, prefix+name)
	unnamed := filepath.Join(parent, ".gamelan-new-"+name)
	if err := os.Mkdir(unnamed, perm); err != nil {
		return nil, err
	}
	c, err := lock(unnamed)
	if err != nil {
		os.Remove(unnamed)
		return nil, err
	}
	if err := os.Rename(unnamed, path); err != nil {
		c.Release()
		return nil, err
	}
	c.Path = path
	return c, nil
}

func lock(path string) (*Claim, error) {
	dir, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	if err := syscall.Flock(int(dir.Fd()), syscall.LOCK_EX|syscall.LOCK_NB); err != nil {
		dir.Close()
		return nil, fmt.Errorf("locking %s: %w", path, err)
	}
	return &Claim{Path: path, lock: dir}, nil
}

// Release removes the folder. What it cannot remove, a later claim will.
func (c *Claim) Release() {
	os.RemoveAll(c.Path)
	c.lock.Close()
}
