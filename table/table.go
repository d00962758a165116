package table

import (
	"errors"
	"fmt"

	"github.com/gamelan-dataflow/gamelan/internal/bridge"
	"github.com/gamelan-dataflow/gamelan/internal/callsite"
	"github.com/gamelan-dataflow/gamelan/internal/rel"
	"github.com/gamelan-dataflow/gamelan/rdd"
)

// Table is a handle on rows with a schema. It never changes, is cheap to copy,
// and belongs to the run that made it.
type Table struct {
	c    *rdd.Context
	plan rel.Node // nil if err is not
	err  error    // an *rdd.Error: the first mistake on the way here

	aliases []string // what [Table.As] gave each column, or nil
	steps   int      // transformations behind the plan
	uncache func()   // if the table is what Cache returned
}

// newTable returns the table of a plan or, if err is not nil, one whose actions
// report that as a mistake of the user's current line.
func newTable(c *rdd.Context, plan rel.Node, err error) Table {
	if err != nil {
		return Table{c: c, err: mistake(err)}
	}
	return Table{c: c, plan: plan}
}

// mistake gives an error the user's current call and line, unless it has them.
func mistake(err error) error {
	if placed, ok := errors.AsType[*rdd.Error](err); ok {
		return placed
	}
	return bridge.Misuse(err)
}

// here is the user's current line, as the place of an operator.
func here() rel.At { return rel.At{Site: callsite.Here().Site} }

// scanOf returns all the rows and fields of a source.
func scanOf(c *rdd.Context, source rel.Source) Table {
	scan := &rel.Scan{At: here(), Source: source}
	for i, field := range source.Fields() {
		scan.Output, scan.Fields = append(scan.Output, rel.NewColumn(field)), append(scan.Fields, i)
	}
	return newTable(c, scan, nil)
}

// check returns the mistake that an action on the table must report.
func (t Table) check() error {
	if t.c == nil {
		panic("table.Table is the zero value; make one with a source such as table.ReadCSV")
	}
	return t.err
}

// maxSteps bounds a plan, which doubles whenever a table is combined with itself.
const maxSteps = 2000

// then returns the table that a transformation makes, whose columns have the
// given aliases. It passes an earlier mistake on.
func (t Table) then(transform func(s *scope) (plan rel.Node, aliases []string, err error)) Table {
	if err := t.check(); err != nil {
		return t
	} else if t.steps >= maxSteps {
		return newTable(t.c, nil, fmt.Errorf("the table takes more than %d transformations; Cache it on the way", maxSteps))
	}
	plan, aliases, err := transform(t.scope())
	next := newTable(t.c, plan, err)
	next.aliases, next.steps = aliases, t.steps+1
	return next
}

// thenWith is then for two tables. The second gets columns of its own, since it
// may be the first, or share a part with it.
func (t Table) thenWith(other Table, combine func(left, right *scope) (rel.Node, []string, error)) Table {
	if t.check() == nil && other.check() != nil {
		return newTable(t.c, nil, other.err)
	}
	t.steps += other.steps
	return t.then(func(left *scope) (rel.Node, []string, error) {
		if other.c != t.c {
			return nil, nil, errOtherRun
		}
		other.plan = rel.Copy(other.plan)
		return combine(left, other.scope())
	})
}

var errOtherRun = errors.New("the table belongs to another run")

// Schema returns the table's columns, or the first mistake in making it. It
// computes no rows.
func (t Table) Schema() (Schema, error) {
	if err := t.check(); err != nil {
		return nil, err
	}
	return schemaOf(rel.FieldsOf(t.plan.Columns())), nil
}
