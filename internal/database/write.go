package database

import (
	"bytes"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"io"
	"iter"
	"net/url"
	"slices"
	"sync"
	"unicode/utf8"

	"github.com/gamelan-dataflow/gamelan/crossplan"
	"github.com/gamelan-dataflow/gamelan/internal/batch"
	"github.com/gamelan-dataflow/gamelan/internal/bridge"
	"github.com/gamelan-dataflow/gamelan/internal/graph"
	"github.com/gamelan-dataflow/gamelan/internal/report"
	"github.com/gamelan-dataflow/gamelan/internal/storage"
	"github.com/gamelan-dataflow/gamelan/rdd"
	"github.com/gamelan-dataflow/gamelan/table/dialect"
)

// Write is an action that writes rows, which have w's columns. Tasks stage them
// on the driver, and that writes the winning attempts' in one transaction. So no
// attempt touches the database, and a write may read the table that it replaces.
func (db *DB) Write(rows rdd.Dataset[batch.Batch], w dialect.Write) error {
	return db.write(rows, w, nil)
}

// write takes its rows from a statement instead, if it is given one.
func (db *DB) write(rows rdd.Dataset[batch.Batch], w dialect.Write, from *Statement) error {
	if bridge.Run(db.c).Detached {
		// A job's own id would not do, since a later job may be given the same.
		var err error
		if w.ID, err = rdd.Once(db.c, func(context.Context) (string, error) { return rand.Text(), nil }); err != nil {
			return err
		}
	}
	return rdd.WriteTo(rows, &sink{db: db, write: w, from: from, rows: bridge.Node(rows).Operator}, rdd.Named(db.Scheme+": "+w.Name))
}

// staging holds what the attempts of one write have staged.
type staging struct {
	spool *spool

	mu       sync.Mutex
	attempts [][]piece
}

// stage keeps the packed batches that produce gives, and returns their receipt.
func (s *staging) stage(produce func(take func(packed []byte) error) error) (receipt int, err error) {
	var pieces []piece
	err = produce(func(packed []byte) error {
		p, err := s.spool.add(packed)
		pieces = append(pieces, p)
		return err
	})
	s.mu.Lock()
	defer s.mu.Unlock()
	s.attempts = append(s.attempts, pieces)
	return len(s.attempts) - 1, err
}

// rows yields the rows that some receipts stand for.
func (s *staging) rows(receipts []int) iter.Seq2[[]dialect.Value, error] {
	s.mu.Lock()
	defer s.mu.Unlock()
	var pieces []piece
	for _, receipt := range receipts {
		pieces = append(pieces, s.attempts[receipt]...)
	}
	return func(yield func([]dialect.Value, error) bool) {
		for _, p := range pieces {
			var b batch.Batch
			packed, err := s.spool.read(p)
			if err == nil {
				b, err = unpack(packed)
			}
			if err != nil {
				yield(nil, err)
				return
			}
			row := make([]dialect.Value, len(b.Columns))
			for i := range b.Len {
				for c, v := range b.Columns {
					row[c] = DialectValue(v.Value(i))
				}
				if !yield(row, nil) {
					return
				}
			}
		}
	}
}

// sink is the [rdd.Sink] of a write.
type sink struct {
	db      *DB
	write   dialect.Write
	from    *Statement      // or nil
	rows    *graph.Operator // to blame for a fault in staging
	staging *staging        // on the driver
}

func (s *sink) Begin(_ context.Context, id string) error {
	service := s.db.service
	s.staging = &staging{spool: service.newSpool()}
	service.mu.Lock()
	defer service.mu.Unlock()
	service.writes[id] = s.staging
	return nil
}

// admit makes the checks that not every database would.
func (s *sink) admit(b batch.Batch) error {
	for c, column := range s.write.Columns {
		v, key, limit := b.Columns[c], slices.Contains(s.write.Key, c), column.Type.Length
		for i := 0; i < b.Len && (key || limit > 0); i++ {
			switch null := v.Null(i); {
			case null && key:
				return fmt.Errorf("the key's column %q holds a NULL", column.Name)
			case !null && limit > 0 && utf8.RuneCount(bytes.TrimRight(v.Bytes(i), " ")) > limit:
				return fmt.Errorf("column %q: %.40q is too long for type %v", column.Name, v.Text(i), column.Type)
			}
		}
	}
	return nil
}

func (s *sink) Write(t *rdd.Task, id string, rows iter.Seq[batch.Batch]) (receipt int, err error) {
	produce := func(take func(packed []byte) error) error {
		for b := range rows {
			if err := s.admit(b); err != nil {
				return fmt.Errorf("writing table %q: %w", s.write.Name, err)
			}
			packed, err := pack(b)
			if err == nil {
				err = take(packed)
			}
			if err != nil {
				return err
			}
		}
		return nil
	}
	if s.db.service != nil {
		return s.staging.stage(produce)
	}

	// The rows have to be computed on this goroutine.
	body, pipe := io.Pipe()
	var asking sync.WaitGroup
	var refusal error
	asking.Go(func() {
		refusal = ask(t.Context(), bridge.Run(s.db.c), routeStage, url.Values{"write": {id}}, body, &receipt)
		body.Close()
	})
	defer asking.Wait()
	defer pipe.Close()
	if err = produce(func(packed []byte) error { return writeFrame(pipe, frameBatch, packed) }); err == nil {
		err = endStream(pipe, nil)
	}
	pipe.Close()
	asking.Wait()
	if refusal != nil && (err == nil || errors.Is(err, io.ErrClosedPipe)) {
		err = refusal
	}
	if errors.Is(err, dialect.ErrTransient) || errors.Is(err, storage.ErrTransient) {
		bridge.Task(t).CheckIO(s.rows, err)
	}
	return receipt, err
}

func (s *sink) Commit(ctx context.Context, id string, receipts []int) error {
	w, run := s.write, s.db.service.run
	w.Rows = s.staging.rows(receipts)
	w.Log = func(sql string) {
		platform := crossplan.Platform(s.db.Dialect.Traits().Platform)
		run.Driver.Sent(&report.Statement{Database: s.db.Name, Platform: platform, SQL: sql, Parameters: []string{}})
	}
	if s.from != nil {
		w.From = new(s.from.complete(s.from.Queries[0], nil))
		record := s.from.Report()
		record.Operator = &s.rows.ID
		run.Driver.Sent(record)
	}
	err := s.db.endpoint.retry(ctx, func(conn dialect.Conn) error {
		writer, ok := conn.(dialect.Writer)
		if !ok {
			return fmt.Errorf("the dialect %s cannot write", s.db.Scheme)
		}
		if err := writer.Write(ctx, w); err != nil {
			return fmt.Errorf("writing table %s: %w", qualified(w.Schema, w.Name), err)
		}
		return nil
	})
	if err != nil {
		return err
	}
	return s.Abort(ctx, id)
}

func (s *sink) Abort(_ context.Context, id string) error {
	service := s.db.service
	service.mu.Lock()
	defer service.mu.Unlock()
	delete(service.writes, id)
	s.staging.spool.close()
	return nil
}

// Target looks up a table that is to be written, and returns nil if there is none.
func (db *DB) Target(schema, name string) (*dialect.Table, error) {
	return rdd.Once(db.c, func(ctx context.Context) (*dialect.Table, error) { return db.endpoint.describe(ctx, schema, name) })
}
