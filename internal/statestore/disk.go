package statestore

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"syscall"
	"time"

	"github.com/gamelan-dataflow/gamelan/internal/storage"
)

// disk is a state folder on a file system whose locks every user of it shares.
type disk string

func (d disk) join(names ...string) string { return filepath.Join(string(d), filepath.Join(names...)) }

// lock takes a lock that the kernel gives up when the process ends, however it does.
func (d disk) lock(ctx context.Context, owner Owner, _ func(error)) (func(), error) {
	// A runner that has just been killed may not be gone, nor one that has just come have given its name.
	const patience, pause = time.Second, 20 * time.Millisecond
	if err := os.MkdirAll(d.join(segmentsDir), 0o777); err != nil {
		return nil, err
	}
	for began := time.Now(); ; {
		lock, err := storage.LockFile(d.join(lockName), false)
		if err == nil {
			text, _ := json.Marshal(owner) // texts always encode
			if err := lock.Note(text); err != nil {
				lock.Release()
				return nil, err
			}
			return lock.Release, nil
		} else if !errors.Is(err, syscall.EWOULDBLOCK) {
			return nil, err
		}
		if holder := d.holder(); owner.succeeds(holder) {
			began = time.Now()
		} else if time.Since(began) > patience {
			return nil, inUse(string(d), holder)
		}
		select {
		case <-ctx.Done():
			return nil, context.Cause(ctx)
		case <-time.After(pause):
		}
	}
}

// holder returns as much as can be told of who has the lock.
func (d disk) holder() (o Owner) {
	if text, err := os.ReadFile(d.join(lockName)); err == nil {
		_ = json.Unmarshal(text, &o)
	}
	return o
}

// Reaches reports whether this process sees the very folder that a runner has
// locked, and not a namesake on another machine.
func (f *Folder) Reaches(token string) bool {
	d, onDisk := f.place.(disk)
	return !onDisk || d.holder().Token == token
}

// LockPath is a file that exists while a runner has the folder.
func (f *Folder) LockPath() string { return f.Path + "/" + lockName }

func (d disk) readRecord(context.Context) ([]byte, error) { return os.ReadFile(d.join(recordName)) }

func (d disk) writeRecord(_ context.Context, data []byte) error {
	next, err := os.Create(d.join(recordName + ".next"))
	if err != nil {
		return err
	}
	_, err = next.Write(data)
	if err := errors.Join(err, next.Sync(), next.Close(), storage.Sync(d.join(segmentsDir))); err != nil {
		return err
	}
	if err := os.Rename(next.Name(), d.join(recordName)); err != nil {
		return err
	}
	return storage.Sync(string(d))
}

type diskDraft struct{ *os.File }

func (d disk) create(_ context.Context, name string) (Draft, error) {
	file, err := os.OpenFile(d.join(segmentsDir, name), os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o666)
	if err != nil {
		return nil, err
	}
	return diskDraft{file}, nil
}

func (d diskDraft) Finish() (Segment, error) {
	info, err := d.Stat()
	if err := errors.Join(err, d.Sync(), d.Close()); err != nil {
		return Segment{}, err
	}
	return Segment{Name: info.Name(), Size: info.Size()}, nil
}

func (d diskDraft) Discard() {
	d.Close()
	os.Remove(d.Name())
}

func (d disk) locate(s Segment) (storage.File, error) {
	return storage.Describe(d.join(segmentsDir, s.Name))
}

func (d disk) segments(context.Context) (names []string, err error) {
	entries, err := os.ReadDir(d.join(segmentsDir))
	for _, entry := range entries {
		names = append(names, entry.Name())
	}
	return names, err
}

// sweep leaves a segment that a reader has locked for a later call.
func (d disk) sweep(ctx context.Context, dead func(string) bool) error {
	names, err := d.segments(ctx)
	for _, name := range names {
		if !dead(name) {
			continue
		}
		file, openErr := os.OpenFile(d.join(segmentsDir, name), os.O_RDWR, 0)
		if openErr == nil {
			if syscall.Flock(int(file.Fd()), syscall.LOCK_EX|syscall.LOCK_NB) == nil {
				openErr = os.Remove(file.Name())
			}
			file.Close()
		}
		if !errors.Is(openErr, fs.ErrNotExist) {
			err = errors.Join(err, openErr)
		}
	}
	return err
}

// pin needs no right to write. A file that is swept before it is locked is then
// not located.
func (d disk) pin(t Table) (func(), error) {
	var held []*os.File
	release := func() {
		for _, file := range held {
			file.Close()
		}
	}
	for s := range t.Segments() {
		file, err := os.Open(d.join(segmentsDir, s.Name))
		if err == nil {
			held = append(held, file)
			err = syscall.Flock(int(file.Fd()), syscall.LOCK_SH)
		}
		if err != nil {
			release()
			return nil, fmt.Errorf("the state %s is not whole: %w", d, err)
		}
	}
	return release, nil
}

func (disk) empty(_ context.Context, outbox string) error { return os.RemoveAll(outbox) }
