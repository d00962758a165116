package database

import (
	"context"
	"time"

	"github.com/gamelan-dataflow/gamelan/internal/batch"
	"github.com/gamelan-dataflow/gamelan/internal/dbcost"
	"github.com/gamelan-dataflow/gamelan/internal/rel"
	"github.com/gamelan-dataflow/gamelan/table/dialect"
)

// Question is a small query of the planner's. It is in no snapshot and no report.
type Question struct {
	SQL   string
	Args  []any
	Types []rel.Type
	Files *dialect.Table // that it reads, if that is one of files, which a connection has to mount

	// Once it is answered:
	Rows  [][]rel.Value
	ended time.Time
}

// Ask answers questions in turn, on the driver.
func (db *DB) Ask(ctx context.Context, questions ...*Question) error {
	var queries []dialect.Query
	var collectors []*collector
	for _, q := range questions {
		query, columns := dialect.Query{SQL: q.SQL, Args: q.Args}, make([]Column, len(q.Types))
		if q.Files != nil {
			query.Uses = []dialect.Use{{Table: q.Files}}
		}
		for i, t := range q.Types {
			columns[i].Type, query.Columns = t, append(query.Columns, DialectType(t))
		}
		into := newCollector(columns, func(b batch.Batch) error {
			for i := range b.Len {
				q.Rows = append(q.Rows, b.Row(i))
			}
			return nil
		})
		query.Into = into
		queries, collectors = append(queries, query), append(collectors, into)
	}
	return db.endpoint.use(ctx, func(conn dialect.Conn) error {
		err := conn.Read(ctx, "", queries)
		for i := 0; i < len(collectors) && err == nil; i++ {
			questions[i].ended, err = collectors[i].lately, collectors[i].flush()
		}
		return err
	})
}

// Sample is [dbcost.Sampler], on the driver. It finds nothing if the dialect has no way.
func (db *DB) Sample(ctx context.Context, t *dialect.Table, alias string, n int) (sample dbcost.Sample, err error) {
	err = db.endpoint.use(ctx, func(conn dialect.Conn) (err error) {
		if sampler, ok := conn.(dbcost.Sampler); ok {
			sample, err = sampler.Sample(ctx, t, alias, n)
		}
		return err
	})
	return sample, err
}

// Link is the seconds that a request takes to be answered, and that a byte adds.
type Link struct{ Latency, Byte float64 }

// TimeLink times the link with a few hundred kilobytes, or far fewer if it is slow.
func (db *DB) TimeLink(ctx context.Context) (link Link, ok bool) {
	const slow = 0.004 // seconds for the bytes, beyond which they are enough to go by
	padder, ok := db.Dialect.(dbcost.Padder)
	if !ok {
		return link, false
	}
	for _, bytes := range []int{32 << 10, 256 << 10} {
		var questions []*Question
		for _, n := range []int{1, 1, bytes, 1, bytes} {
			questions = append(questions, &Question{SQL: padder.Padding(n), Types: []rel.Type{rel.Text.Type()}})
		}
		if db.Ask(ctx, questions...) != nil {
			return link, false
		}
		// The better of two, since a busy host only ever adds time.
		took := func(i int) float64 { return questions[i].ended.Sub(questions[i-1].ended).Seconds() }
		link.Latency = min(took(1), took(3))
		extra := max(min(took(2), took(4))-link.Latency, 1e-6)
		if link.Byte = extra / float64(bytes); extra > slow {
			break
		}
	}
	return link, true
}

// Lookups returns the least seconds that looking up a table has taken, on the
// driver. That is a few times the link's latency.
func (db *DB) Lookups() float64 { return db.lookup.Seconds() }

// Cores is [dbcost.Sizer.Cores], on the driver. It is 0 if the database does not say.
func (db *DB) Cores(ctx context.Context) (cores int) {
	_ = db.endpoint.use(ctx, func(conn dialect.Conn) (err error) { // Whatever needs the database reports its faults.
		if sizer, ok := conn.(dbcost.Sizer); ok {
			cores, err = sizer.Cores(ctx)
		}
		return err
	})
	return cores
}
