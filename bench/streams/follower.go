package main

import (
	"context"
	"os"
	"os/exec"
	"path/filepath"
	"time"

	"github.com/gamelan-dataflow/gamelan/internal/statestore"
	"github.com/gamelan-dataflow/gamelan/internal/storage"
)

// self returns a command for this program.
func (s site) self(role string, flags ...string) *exec.Cmd {
	path, _ := os.Executable() // an empty one fails to start
	cmd := exec.Command(path, append([]string{role, "--dir", s.Dir, "--state-dir", s.path("history"), "--progress=none"}, flags...)...)
	cmd.Stderr = os.Stderr
	return cmd
}

func (s site) runner(flags ...string) *exec.Cmd {
	return s.self("stream", append(flags, "--state", s.path("state"))...)
}

func (s site) record(ctx context.Context) statestore.Record {
	r, _ := statestore.Open(storage.NewFiles(s.Dir), s.path("state")).Load(ctx) // there is none at first
	return r
}

// published waits until a batch is committed, and its files are in the output.
func (s site) published(ctx context.Context, p *process, batch int64) error {
	var r statestore.Record
	var seen os.FileInfo
	return p.await(ctx, func() bool {
		if now, err := os.Stat(s.path("state", "_commit.json")); err == nil && r.Batch < batch && (seen == nil || !now.ModTime().Equal(seen.ModTime()) || !os.SameFile(now, seen)) {
			r, seen = s.record(ctx), now
		}
		for _, held := range r.Outputs {
			for _, part := range held.Parts {
				if _, err := os.Stat(filepath.Join(held.Path, part.Name)); err != nil {
					return false
				}
			}
		}
		return r.Batch >= batch
	})
}

// feed gives an idle follower a file, and returns how long that took to show in the output.
func (s site) feed(ctx context.Context, p *process, text []byte) (time.Duration, error) {
	batch := s.record(ctx).Batch + 1
	began, err := s.put(1_000_000+int(batch), text)
	if err == nil {
		err = s.published(ctx, p, batch)
	}
	return time.Since(began), err
}
