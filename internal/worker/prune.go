package worker

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"time"

	"github.com/gamelan-dataflow/gamelan/internal/transport"
)

const (
	pruneInterval = 5 * time.Minute
	cacheGrace    = 30 * time.Minute

	logLife     = 7 * 24 * time.Hour
	maxLogs     = 1000
	maxLogBytes = 1 << 30
)

// keepPruning deletes old blobs and executors' logs until the session ends.
func (s *session) keepPruning() {
	for transport.Sleep(s.ctx, pruneInterval) {
		var binaries [][]byte
		s.mu.Lock()
		for _, j := range s.jobs {
			binaries = append(binaries, j.spec.BinarySha256)
		}
		s.mu.Unlock()
		if err := errors.Join(s.cache.Sweep(binaries, time.Now().Add(-cacheGrace)), pruneLogs(s.logDir())); err != nil {
			s.Log.Warn("cannot delete old files", "error", err)
		}
	}
}

// pruneLogs keeps the logs that were written last.
func pruneLogs(dir string) error {
	entries, err := os.ReadDir(dir)
	var logs []fs.FileInfo
	for _, entry := range entries {
		// An empty log is deleted when its executor ends.
		if info, err := entry.Info(); err == nil {
			logs = append(logs, info)
		}
	}
	slices.SortFunc(logs, func(a, b fs.FileInfo) int { return b.ModTime().Compare(a.ModTime()) })
	total := int64(0)
	for i, log := range logs {
		if total += log.Size(); i >= maxLogs || total > maxLogBytes || time.Since(log.ModTime()) > logLife {
			err = errors.Join(err, os.Remove(filepath.Join(dir, log.Name())))
		}
	}
	return err
}
