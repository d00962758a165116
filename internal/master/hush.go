package master

import (
	"sync"
	"time"

	"github.com/hashicorp/go-hclog"
)

const hushTime = 30 * time.Second

// hush drops Raft's repeats of a message, of which a dead master would cause
// several a second for as long as it is away.
type hush struct {
	mu   sync.Mutex
	said map[string]time.Time
}

func (h *hush) repeats(_ hclog.Level, message string, _ ...any) bool {
	h.mu.Lock()
	defer h.mu.Unlock()
	if time.Since(h.said[message]) < hushTime {
		return true
	}
	h.said[message] = time.Now()
	return false
}
