package shuffle

import (
	"sync"
	"sync/atomic"
)

// Pool bounds the memory that blocks hold. What it refuses goes to disk. A
// nil Pool refuses everything.
type Pool struct {
	free atomic.Int64
}

// NewPool returns a pool of the given number of bytes.
func NewPool(bytes int64) *Pool {
	p := &Pool{}
	p.free.Store(bytes)
	return p
}

func (p *Pool) take(n int64) bool {
	if p == nil {
		return false
	}
	if p.free.Add(-n) < 0 {
		p.free.Add(n)
		return false
	}
	return true
}

func (p *Pool) give(n int64) {
	if p != nil {
		p.free.Add(n)
	}
}

// bufferSize holds a frame whose last row is not unusually long.
const bufferSize = frameSize + frameSize/8

// buffers lends room for one frame. Fresh pages cost more than copying does.
var buffers = sync.Pool{New: func() any { return new(make([]byte, bufferSize)) }}
