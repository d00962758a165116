package master

import (
	"context"
	"fmt"
	"io"
	"log/slog"
	"sync"
	"time"

	"github.com/hashicorp/go-hclog"
)

const hushTime = 30 * time.Second

// raftLogger passes Raft's warnings and errors to a log, with their fields.
func raftLogger(log *slog.Logger) hclog.Logger {
	logger := hclog.NewInterceptLogger(&hclog.LoggerOptions{Level: hclog.Off, Output: io.Discard})
	logger.RegisterSink(&hush{log: log, said: map[string]time.Time{}})
	return logger
}

// hush drops Raft's repeats of a message, of which a dead master would cause
// several a second for as long as it is away.
type hush struct {
	log *slog.Logger

	mu   sync.Mutex
	said map[string]time.Time
}

func (h *hush) Accept(_ string, level hclog.Level, message string, fields ...any) {
	if level < hclog.Warn || h.repeats(message) {
		return
	}
	var attrs []slog.Attr
	for i := 0; i+1 < len(fields); i += 2 {
		attrs = append(attrs, slog.String(fmt.Sprint(fields[i]), fmt.Sprint(fields[i+1])))
	}
	severity := slog.LevelWarn
	if level > hclog.Warn {
		severity = slog.LevelError
	}
	// The group keeps Raft's "time" and "node" apart from the record's own.
	h.log.LogAttrs(context.Background(), severity, "raft: "+message, slog.GroupAttrs("raft", attrs...))
}

func (h *hush) repeats(message string) bool {
	h.mu.Lock()
	defer h.mu.Unlock()
	if time.Since(h.said[message]) < hushTime {
		return true
	}
	h.said[message] = time.Now()
	return false
}
