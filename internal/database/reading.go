package database

import (
	"context"
	"slices"
	"time"

	"github.com/gamelan-dataflow/gamelan/internal/batch"
	"github.com/gamelan-dataflow/gamelan/table/dialect"
)

// Reading is the statements of one plan on one database, which all see the same
// snapshot. That is taken when a task first wants rows.
//
// A statement with ranges is run by the tasks. The others are run once, by the
// driver, which keeps their rows: no database promises the same order twice.
type Reading struct {
	db         *DB
	statements []*Statement

	// On the driver:
	turn     chan struct{} // a lock that a task can give up waiting for
	exported string
	spool    *spool // once the rows are kept
}

// NewReading returns a reading with no statements.
func (db *DB) NewReading() *Reading { return &Reading{db: db, turn: make(chan struct{}, 1)} }

// Add makes a statement part of the reading.
func (r *Reading) Add(s *Statement) { s.reading, r.statements = r, append(r.statements, s) }

func (r *Reading) locked(ctx context.Context, do func() error) error {
	select {
	case r.turn <- struct{}{}:
		defer func() { <-r.turn }()
		return do()
	case <-ctx.Done():
		return context.Cause(ctx)
	}
}

// export takes a snapshot that others can read, if there are ranges and no snapshot yet.
func (r *Reading) export(ctx context.Context) (err error) {
	if r.exported == "" && slices.ContainsFunc(r.statements, (*Statement).ranged) {
		r.exported, err = r.db.endpoint.export(ctx)
	}
	return err
}

// keep runs every statement that has no ranges, unless that has been done.
// Nothing of a failed attempt is kept, so the next starts clean.
func (r *Reading) keep(ctx context.Context, given keys) error {
	if err := r.export(ctx); err != nil || r.spool != nil {
		return err
	}
	spool := r.db.service.newSpool()
	var queries []dialect.Query
	var collectors []*collector
	var ran []*Statement
	var filtered []bool
	for _, s := range r.statements {
		if s.ranged() || s.record == nil {
			continue
		}
		query, narrowed := s.narrowed(given)
		ran, filtered = append(ran, s), append(filtered, narrowed)
		s.announce()
		s.pieces, s.record.Rows = nil, 0
		into := newCollector(s.Columns, func(b batch.Batch) error {
			packed, err := pack(b)
			if err != nil {
				return err
			}
			p, err := spool.add(packed)
			s.pieces, s.record.Rows = append(s.pieces, p), s.record.Rows+int64(b.Len)
			return err
		})
		queries, collectors = append(queries, s.complete(query, into)), append(collectors, into)
	}
	err := r.db.endpoint.use(ctx, func(conn dialect.Conn) error {
		began := time.Now()
		err := conn.Read(ctx, r.exported, queries)
		for i := 0; i < len(collectors) && err == nil; i++ {
			err = collectors[i].flush()
		}
		if err == nil {
			measure(ran, collectors, filtered, began)
		}
		return err
	})
	if err != nil {
		spool.close()
		return err
	}
	r.spool = spool
	return nil
}

// announce puts the statement in the report, once. It needs the reading's turn.
func (s *Statement) announce() {
	if !s.announced {
		s.announced = true
		s.reading.db.service.run.Driver.Sent(s.record)
	}
}

// snapshot returns the snapshot in which to read the statement's ranges.
func (s *Statement) snapshot(ctx context.Context) (snapshot string, err error) {
	r := s.reading
	err = r.locked(ctx, func() error {
		s.announce()
		err := r.export(ctx)
		snapshot = r.exported
		return err
	})
	return snapshot, err
}

// serve passes on a partition's packed batches, on the driver.
func (s *Statement) serve(ctx context.Context, partition int, given keys, take func(packed []byte) error) error {
	if s.ranged() {
		return s.readRangeHere(ctx, partition, func(b batch.Batch) error {
			packed, err := pack(b)
			if err != nil {
				return err
			}
			return take(packed)
		})
	}
	r := s.reading
	if err := r.locked(ctx, func() error { return r.keep(ctx, given) }); err != nil {
		return err
	}
	n := len(s.pieces)
	for _, p := range s.pieces[n*partition/s.Partitions : n*(partition+1)/s.Partitions] {
		packed, err := r.spool.read(p)
		if err == nil {
			err = take(packed)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

func (s *Statement) readRangeHere(ctx context.Context, partition int, emit func(batch.Batch) error) error {
	snapshot, err := s.snapshot(ctx)
	if err != nil {
		return err
	}
	return s.reading.db.endpoint.use(ctx, func(conn dialect.Conn) error { return s.readRange(ctx, conn, snapshot, partition, emit) })
}

func (s *Statement) readRange(ctx context.Context, conn dialect.Conn, snapshot string, partition int, emit func(batch.Batch) error) error {
	into, began := newCollector(s.Columns, emit), time.Now()
	err := conn.Read(ctx, snapshot, []dialect.Query{s.complete(s.Queries[partition], into)})
	if err == nil {
		err = into.flush()
	}
	if err == nil {
		s.measureRange(partition, into, time.Since(began)-into.emitting)
	}
	return err
}
