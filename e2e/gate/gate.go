// Package gate lets a test stop a job's tasks at named points, and see which
// have come by, through a folder that all the processes share. It serves the
// project's tests, and is not offered to users.
package gate

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"strconv"
	"time"
)

// Dir is a folder of gates, which are open until they are closed. The empty
// Dir stops and records nothing.
type Dir string

// Visit is the arrival of a task, or of the driver, at a gate.
type Visit struct {
	Partition int
	PID       int
	Parent    int // of an executor, its worker's process
}

func (d Dir) bar(name string) string { return filepath.Join(string(d), name+".closed") }
func (d Dir) log(name string) string { return filepath.Join(string(d), name+".visits") }

// Close stops the partitions from the given one up.
func (d Dir) Close(name string, from int) error {
	// A link is made together with its content, as a file is not.
	return os.Symlink(strconv.Itoa(from), d.bar(name))
}

// Open lets every partition through again.
func (d Dir) Open(name string) error { return os.Remove(d.bar(name)) }

// Pass records a visit, and waits while the gate is closed to the partition.
func (d Dir) Pass(ctx context.Context, name string, partition int) error {
	if d == "" {
		return nil
	}
	log, err := os.OpenFile(d.log(name), os.O_WRONLY|os.O_CREATE|os.O_APPEND, 0o666)
	if err != nil {
		return err
	}
	err = json.NewEncoder(log).Encode(Visit{partition, os.Getpid(), os.Getppid()})
	if err := errors.Join(err, log.Close()); err != nil {
		return err
	}
	for {
		bar, err := os.Readlink(d.bar(name))
		if errors.Is(err, fs.ErrNotExist) {
			return nil
		} else if err != nil {
			return err
		}
		if from, err := strconv.Atoi(bar); err != nil || partition < from {
			return err
		}
		select {
		case <-ctx.Done():
			return ctx.Err()
		case <-time.After(10 * time.Millisecond):
		}
	}
}

// Visits returns a gate's visits so far, in order of arrival.
func (d Dir) Visits(name string) ([]Visit, error) {
	log, err := os.ReadFile(d.log(name))
	if errors.Is(err, fs.ErrNotExist) {
		return nil, nil
	}
	var visits []Visit
	for line := range bytes.Lines(log[:bytes.LastIndexByte(log, '\n')+1]) {
		var v Visit
		if err := json.Unmarshal(line, &v); err != nil {
			return nil, err
		}
		visits = append(visits, v)
	}
	return visits, err
}
