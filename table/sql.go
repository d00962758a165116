package table

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/gamelan-dataflow/gamelan/internal/rel"
	"github.com/gamelan-dataflow/gamelan/internal/sqltext"
	"github.com/gamelan-dataflow/gamelan/rdd"
)

// Catalog is what a query can name: a [Table], or a [Database], whose tables are
// then NAME.table and NAME.schema.table.
type Catalog interface {
	// lookup is given the parts of a name that follow the catalog's own.
	lookup(name []string) Table
}

// Tables names the tables and databases of a query.
type Tables map[string]Catalog

// SQL returns the table of a SELECT in PostgreSQL's dialect. The parameters are
// $1, $2 and so on, and are values such as [Lit] takes: they are never read as SQL.
func SQL(c *rdd.Context, query string, tables Tables, params ...any) Table {
	q := sqltext.Query{Text: query, Now: func() (time.Time, error) {
		return rdd.Once(c, func(context.Context) (time.Time, error) { return time.Now().UTC(), nil })
	}}
	for i, param := range params {
		v, err := valueOf(param)
		if err != nil {
			return newTable(c, nil, fmt.Errorf("$%d: %w", i+1, err))
		}
		q.Params = append(q.Params, v)
	}
	q.Catalog = func(name []string) (rel.Node, error) { return tables.find(c, name) }
	plan, err := q.Plan()
	if err != nil {
		return newTable(c, nil, err)
	}
	// A query may use a table many times, so only its plan tells its size.
	t := newTable(c, plan, nil)
	rel.Walk(plan, func(n rel.Node) bool {
		if len(n.Inputs()) == 0 {
			t.steps++
		}
		return t.steps < maxSteps
	})
	return t
}

func (tables Tables) find(c *rdd.Context, name []string) (rel.Node, error) {
	names := slices.Sorted(maps.Keys(tables))
	catalog := tables[name[0]]
	alike := slices.DeleteFunc(slices.Clone(names), func(n string) bool { return !strings.EqualFold(n, name[0]) })
	if catalog == nil && len(alike) == 1 {
		catalog = tables[alike[0]]
	}
	if catalog == nil {
		return nil, tables.missing(name, names)
	}
	t := catalog.lookup(name[1:])
	if err := t.check(); err != nil {
		return nil, err
	} else if t.c != c {
		return nil, errOtherRun
	}
	return t.plan, nil
}

func (tables Tables) missing(name, names []string) error {
	if len(names) == 0 {
		return fmt.Errorf("there is no table %q, and none was given", strings.Join(name, "."))
	}
	for i, n := range names {
		if _, ok := tables[n].(Table); !ok {
			names[i] += ".*"
		}
	}
	return fmt.Errorf("there is no table %q, only %s", strings.Join(name, "."), strings.Join(names, ", "))
}

func (t Table) lookup(name []string) Table {
	if t.check() == nil && len(name) > 0 {
		return Table{c: t.c, err: errors.New("only a database has tables within it")}
	}
	return t
}
