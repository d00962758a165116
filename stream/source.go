package stream

import (
	"context"
	"reflect"
	"time"

	"github.com/gamelan-dataflow/gamelan/internal/codec"
	"github.com/gamelan-dataflow/gamelan/internal/statestore"
	"github.com/gamelan-dataflow/gamelan/rdd"
)

// Source is anything whose rows of type T can be read again from a position of
// type P, such as a log with offsets. P is stored, and its zero value is the start.
type Source[P, S, T any] interface {
	// Next says what follows a position, up to about limit bytes. It runs on the
	// driver, does not wait, and takes nothing away: it may be asked about the same
	// position again, and may then have more.
	Next(ctx context.Context, from P, limit int64) (Span[P, S], error)
	// Read emits the rows of a split, as [rdd.Source] does.
	Read(t *rdd.Task, split S, emit func(T)) error
}

// Span is the input of one batch, in splits of type S.
type Span[P, S any] struct {
	Splits []S  // none if nothing is new
	To     P    // the position after them
	More   bool // input beyond To is waiting

	// These are for showing progress, and may be left zero.
	Bytes        int64     // of the splits
	PendingBytes int64     // beyond To
	Oldest       time.Time // when the first row arrived
}

// ReadSource returns the rows of a source that no earlier batch had.
func ReadSource[P, S, T any](b *Batch, name string, source Source[P, S, T], opts ...rdd.Option) rdd.Dataset[T] {
	mistake := b.claim("source", name)
	span, err := rdd.Once(b.c, func(ctx context.Context) (span Span[P, S], err error) {
		if mistake != nil {
			return span, mistake
		}
		r, f := runnerOf(ctx), &positionFeed[P, S]{name: name, next: source.Next}
		if span, err = f.span(ctx, r); err != nil {
			return span, err
		}
		after := statestore.Source{Type: new(codec.FormOf(reflect.TypeFor[P]())), Position: r.record.Sources[name].Position}
		if len(span.Splits) > 0 {
			after.Position, err = codec.Marshal(span.To)
		}
		if span.More = span.More && len(span.Splits) > 0; !span.More {
			span.PendingBytes = 0
		}
		r.noteTake(name, take{
			feed: f, taken: backlog{len(span.Splits) > 0, span.Bytes, span.Oldest}, left: backlog{span.More, span.PendingBytes, span.Oldest},
			after: func(context.Context) (statestore.Source, error) { return after, nil },
		})
		return span, err
	})
	b.more = b.more || span.More
	return rdd.ReadSource[S, T](b.c, spanSource[S, T]{span.Splits, bare(b.fail(err)), source.Read}, opts...)
}

// spanSource is an [rdd.Source] of one span.
type spanSource[S, T any] struct {
	splits []S
	err    error
	read   func(*rdd.Task, S, func(T)) error
}

func (s spanSource[S, T]) Splits(context.Context) ([]S, error) { return s.splits, s.err }

func (s spanSource[S, T]) Read(t *rdd.Task, split S, emit func(T)) error {
	return s.read(t, split, emit)
}

type positionFeed[P, S any] struct {
	name string
	next func(context.Context, P, int64) (Span[P, S], error)
}

func (f *positionFeed[P, S]) span(ctx context.Context, r *runner) (span Span[P, S], err error) {
	var from P
	if _, err := codec.For[P](); err != nil {
		return span, err
	}
	stored, found := r.record.Sources[f.name]
	if wanted := (statestore.Source{Type: new(codec.FormOf(reflect.TypeFor[P]()))}); found && spellSource(stored) != spellSource(wanted) {
		return span, incompatible("source", f.name, r.folder.Path, spellSource(stored), spellSource(wanted))
	}
	if len(stored.Position) > 0 {
		if from, err = codec.Unmarshal[P](stored.Position); err != nil {
			return span, err
		}
	}
	return f.next(ctx, from, r.config.BatchSize)
}

func (f *positionFeed[P, S]) look(ctx context.Context, r *runner) (backlog, error) {
	span, err := f.span(ctx, r)
	return backlog{len(span.Splits) > 0, span.Bytes + span.PendingBytes, span.Oldest}, err
}

func (*positionFeed[P, S]) committed() {}

func (*positionFeed[P, S]) close() {}

func spellSource(s statestore.Source) string {
	if s.Type == nil {
		return "files"
	}
	return "a source with positions " + s.Type.String()
}
