package stream

import (
	"context"
	"time"

	"github.com/gamelan-dataflow/gamelan/internal/statestore"
)

// feed is a source as the runner sees it between batches.
type feed interface {
	// look says what is waiting.
	look(ctx context.Context, r *runner) (backlog, error)
	// committed says that what the last batch took is committed.
	committed()
	close()
}

// backlog is some input of a source.
type backlog struct {
	any    bool
	bytes  int64
	oldest time.Time // zero if it is not known
}

func (b backlog) plus(other backlog) backlog {
	if !other.any {
		return b
	}
	if b.oldest.IsZero() || !other.oldest.IsZero() && other.oldest.Before(b.oldest) {
		b.oldest = other.oldest
	}
	return backlog{true, b.bytes + other.bytes, b.oldest}
}

// take is what the current batch takes from a source.
type take struct {
	feed        feed
	taken, left backlog
	// after returns what the batch's record is to say of the source.
	after func(ctx context.Context) (statestore.Source, error)
}

// noteTake adds to the current batch's input, all of which waits until the commit.
func (r *runner) noteTake(name string, t take) {
	r.current.takes[name] = t
	var waiting backlog
	for _, t := range r.current.takes {
		waiting = waiting.plus(t.taken).plus(t.left)
	}
	r.status.waiting(waiting)
}
