package worker

import (
	"context"
	"slices"
	"sync"
	"time"

	"google.golang.org/grpc"

	"github.com/gamelan-dataflow/gamelan/internal/transport"
	"github.com/gamelan-dataflow/gamelan/internal/wire"
)

const (
	maxResult = 16 << 20

	// A driver's log goes through the masters' own, so it is held to a pace. What
	// piles up beyond maxUntold is dropped, the oldest first.
	maxUntold    = 256 << 10
	logRate      = 32 << 10 // bytes a second
	newsInterval = 200 * time.Millisecond
)

// result keeps a driver's standard output, unless that is too long.
type result struct {
	kept []byte
	size int64
}

func (r *result) Write(p []byte) (int, error) {
	if r.size += int64(len(p)); r.size <= maxResult {
		r.kept = append(r.kept, p...)
	}
	return len(p), nil
}

// news is what the leader has yet to log about a driver. It is the writer of
// the driver's standard error.
type news struct {
	in      *incarnation
	job     string
	start   int64
	changed chan struct{}
	ended   chan struct{}

	mu      sync.Mutex
	pid     int
	untold  []byte
	printed int64
	exit    *wire.Exit
}

func newNews(in *incarnation, job string, start int64) *news {
	return &news{in: in, job: job, start: start, changed: make(chan struct{}, 1), ended: make(chan struct{})}
}

func (n *news) change(do func()) {
	n.mu.Lock()
	defer n.mu.Unlock()
	do()
	select {
	case n.changed <- struct{}{}:
	default:
	}
}

func (n *news) started(pid int) { n.change(func() { n.pid = pid }) }

func (n *news) end(exit *wire.Exit) {
	n.change(func() { n.exit = exit })
	close(n.ended)
}

func (n *news) Write(p []byte) (int, error) {
	n.change(func() {
		n.untold, n.printed = append(n.untold, p...), n.printed+int64(len(p))
		n.keepLast(maxUntold)
	})
	return len(p), nil
}

func (n *news) keepLast(size int64) { n.untold = n.untold[max(0, int64(len(n.untold))-size):] }

// keepTelling returns once the exit is logged, or ctx ends.
func (n *news) keepTelling(ctx context.Context) {
	for {
		select {
		case <-n.changed:
		case <-ctx.Done():
			return
		}
		told := n.tell(ctx)
		if told == nil || told.Exit != nil {
			return
		}
		select {
		case <-time.After(newsInterval + time.Duration(len(told.Text))*time.Second/logRate):
		case <-n.ended:
		case <-ctx.Done():
		}
	}
}

// tell returns what it got logged, or nil if ctx ended first.
func (n *news) tell(ctx context.Context) *wire.DriverNews {
	for ; ctx.Err() == nil; transport.Sleep(ctx, retryPause) {
		n.mu.Lock()
		message := &wire.DriverNews{Job: n.job, Start: n.start, Pid: int64(n.pid), Text: slices.Clone(n.untold), Printed: n.printed, Exit: n.exit}
		n.mu.Unlock()
		err := n.in.masters.Call(ctx, func(ctx context.Context, leader *grpc.ClientConn) error {
			_, err := wire.NewJobsClient(leader).Tell(ctx, message)
			return err
		})
		if err == nil {
			n.mu.Lock()
			defer n.mu.Unlock()
			n.keepLast(n.printed - message.Printed)
			return message
		}
	}
	return nil
}
