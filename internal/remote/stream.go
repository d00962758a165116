package remote

import (
	"context"
	"encoding/json"
	"sync"
	"time"

	"google.golang.org/grpc"

	"github.com/gamelan-dataflow/gamelan/internal/transport"
	"github.com/gamelan-dataflow/gamelan/internal/view"
	"github.com/gamelan-dataflow/gamelan/internal/wire"
	"github.com/gamelan-dataflow/gamelan/lineage"
)

const (
	streamInterval = time.Second
	shownBatches   = 100
)

// StreamStatus is how a stream is keeping up.
type StreamStatus struct {
	Name         string
	Batches      int64         // committed so far
	Rows         int64         // of their input
	PendingBytes int64         // of input that has been seen and is not committed
	Lag          time.Duration // the age of the oldest such input
	LastBatch    time.Duration // how long it took
	LastCommit   time.Time

	// The page shows View with this job: a detached one, or else one that it lists
	// for as long as reports come.
	Job  lineage.JobID
	View view.Stream
}

// streamTeller sends the latest status of each stream, at a pace.
type streamTeller struct {
	mu      sync.Mutex
	untold  map[string]*wire.StreamNews
	closing context.CancelFunc // nil until the first status
	sender  sync.WaitGroup
}

// ReportStream has the leader told of a stream, for its metrics and its page. It
// returns at once. A status that cannot be delivered is dropped, so the caller
// reports regularly, even while it is idle. [Client.Close] sends the last.
func (c *Client) ReportStream(ctx context.Context, s StreamStatus) {
	news := &wire.StreamNews{
		Name: []byte(s.Name), Job: string(s.Job), Batches: s.Batches, Rows: s.Rows,
		PendingBytes: s.PendingBytes, Lag: int64(s.Lag), LastBatch: int64(s.LastBatch),
	}
	if !s.LastCommit.IsZero() {
		news.LastCommit = s.LastCommit.UnixNano()
	}
	s.View.Batches = append([]view.Batch{}, s.View.Batches[max(0, len(s.View.Batches)-shownBatches):]...)
	news.View, _ = json.Marshal(s.View) // Without it the metrics still work.
	t := &c.streams
	t.mu.Lock()
	defer t.mu.Unlock()
	if t.closing == nil {
		ctx, t.closing = context.WithCancel(context.WithoutCancel(ctx))
		t.untold = map[string]*wire.StreamNews{}
		t.sender.Go(func() {
			for c.tellStreams(); transport.Sleep(ctx, streamInterval); {
				c.tellStreams()
			}
			c.tellStreams()
		})
	}
	t.untold[s.Name] = news
}

func (c *Client) tellStreams() {
	t := &c.streams
	t.mu.Lock()
	untold := t.untold
	t.untold = map[string]*wire.StreamNews{}
	t.mu.Unlock()
	ctx, cancel := context.WithTimeout(context.Background(), 2*streamInterval)
	defer cancel()
	defer c.watch(ctx)()
	for _, news := range untold {
		_ = c.masters.Call(ctx, func(ctx context.Context, leader *grpc.ClientConn) error {
			_, err := wire.NewJobsClient(leader).TellStream(ctx, news)
			return err
		})
	}
}

func (t *streamTeller) close() {
	t.mu.Lock()
	if t.closing != nil {
		t.closing()
	}
	t.mu.Unlock()
	t.sender.Wait()
}
