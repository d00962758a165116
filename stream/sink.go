package stream

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"strings"

	"github.com/gamelan-dataflow/gamelan/internal/bridge"
	"github.com/gamelan-dataflow/gamelan/internal/statestore"
	"github.com/gamelan-dataflow/gamelan/rdd"
	"github.com/gamelan-dataflow/gamelan/table"
)

// sink is a destination that a commit cannot reach. Its rows are committed as
// files in an outbox, and sent from there until that has succeeded.
type sink struct {
	name string
	send func(outbox string) error
}

// Upsert updates a database's table by key with a batch's rows, as
// [table.Database.Upsert] does, but only once the batch is committed. The rows
// should be whole values, such as those of [State.Changed], and not increments.
//
// The table never holds a row of a batch that was not committed. It gets each
// batch in one transaction and in order, after a crash before any later one.
func Upsert(b *Batch, name string, db table.Database, tableName string, rows table.Table, key ...string) error {
	if err := b.refuse(b.claim("sink", name)); err != nil {
		return err
	} else if len(key) == 0 {
		return b.refuse(errors.New("name the columns of the key"))
	}
	s := sink{name, func(outbox string) error { return db.Upsert(tableName, table.ReadParquet(b.c, outbox), key...) }}
	b.sinks = append(b.sinks, s)
	if err := b.deliver(s); err != nil {
		return b.fail(err)
	}
	rows = rows.Cache()
	defer rows.Uncache()
	// Rows that no table can take must not be committed, or they would block all later ones.
	if faults, err := keyFaults(rows, key).Count(); err != nil {
		return b.fail(err)
	} else if faults > 0 {
		return b.refuse(fmt.Errorf("the key (%s) is NULL or repeated in the rows for table %q; give one row for each key", strings.Join(key, ", "), tableName))
	}
	return b.fail(rows.WriteParquet(b.outbox(name)))
}

// keyFaults returns the keys that are NULL or that two rows have.
func keyFaults(rows table.Table, key []string) table.Table {
	columns, faults := make([]table.Expr, len(key)), []table.Expr{table.Col("n").Gt(1)}
	for i, name := range key {
		alias := fmt.Sprint("k", i)
		columns[i], faults = table.Col(name).As(alias), append(faults, table.Col(alias).IsNull())
	}
	return rows.GroupBy(columns...).Agg(table.CountRows().As("n")).Filter(table.Or(faults...))
}

func (b *Batch) outbox(name string) string {
	return statestore.Open(bridge.Run(b.c).Files, b.Target.Folder).Outbox(name)
}

// deliver sends what a sink's outbox holds, and empties that. Sending the last
// batch a second time changes nothing.
func (b *Batch) deliver(s sink) error {
	waiting, err := rdd.Once(b.c, func(ctx context.Context) (bool, error) { return runnerOf(ctx).undelivered(ctx, s.name) })
	if err != nil || !waiting {
		return err
	}
	if err := s.send(b.outbox(s.name)); err != nil {
		return fmt.Errorf("%w; the rows are committed, and wait in %s for the next run", err, b.outbox(s.name))
	}
	_, err = rdd.Once(b.c, func(ctx context.Context) (rdd.None, error) {
		return rdd.None{}, runnerOf(ctx).folder.Delivered(ctx, s.name)
	})
	return err
}

func (r *runner) undelivered(ctx context.Context, name string) (bool, error) {
	files, err := r.files.List(ctx, []string{r.folder.Outbox(name)}, nil)
	if errors.Is(err, fs.ErrNotExist) {
		return false, nil
	}
	return len(files) > 0, err
}
