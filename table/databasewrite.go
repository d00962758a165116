package table

import (
	"errors"
	"fmt"
	"slices"

	"github.com/gamelan-dataflow/gamelan/internal/bridge"
	"github.com/gamelan-dataflow/gamelan/internal/database"
	"github.com/gamelan-dataflow/gamelan/internal/pushdown"
	"github.com/gamelan-dataflow/gamelan/internal/rel"
	"github.com/gamelan-dataflow/gamelan/internal/resolve"
	"github.com/gamelan-dataflow/gamelan/table/dialect"
)

// Create writes the rows to a new table. One that exists is an error, unless the
// run has [rdd.Overwrite]: Create is then [Database.Replace].
//
// Each of the four writes is an action that happens whole or not at all, and once,
// however often tasks are retried. Each makes the table if there is none.
// Otherwise it matches columns by name and casts them to the table's types, and
// those that the rows lack get their defaults. Spark, which has no transactions,
// promises less, and writes rows that it computes without returning them.
func (d Database) Create(name string, rows Table) error {
	if d.check() == nil && bridge.Run(d.c).Overwrite {
		return d.Replace(name, rows)
	}
	return d.write(name, rows, dialect.Create, nil)
}

// Append adds the rows to a table. See [Database.Create].
func (d Database) Append(name string, rows Table) error {
	return d.write(name, rows, dialect.Append, nil)
}

// Replace deletes a table's rows and adds these, which may come from it. The
// table keeps its columns, indexes and grants. See [Database.Create].
func (d Database) Replace(name string, rows Table) error {
	return d.write(name, rows, dialect.Replace, nil)
}

// Upsert updates a table's rows by a key of one or more columns, and adds the
// rows whose key it lacks. Keys are compared as the table compares them. One that
// is NULL, or that two of the given rows have, is an error. A new table has the key
// as its primary key. See [Database.Create].
func (d Database) Upsert(name string, rows Table, key ...string) error {
	if len(key) == 0 {
		return mistake(errors.New("name the columns of the key"))
	}
	return d.write(name, rows, dialect.Upsert, key)
}

func (d Database) write(name string, rows Table, mode dialect.Mode, key []string) error {
	if err := d.check(); err != nil {
		return mistake(err)
	} else if err := rows.check(); err != nil {
		return err
	} else if rows.c != d.c {
		return mistake(errOtherRun)
	}
	target, err := d.db.Target(d.schema, name)
	if err != nil {
		return err
	} else if target != nil && mode == dialect.Create {
		return mistake(fmt.Errorf("%s has a table %q already; use Append, Replace or Upsert, or pass --overwrite", d.db.Name, name))
	}

	w := dialect.Write{Schema: d.schema, Name: name, Mode: mode}
	if rows.plan, w.Columns, err = fitTo(target, rows.plan); err != nil {
		return mistake(fmt.Errorf("%s: writing table %q: %w", d.db.Name, name, err))
	}
	for _, column := range key {
		i := slices.IndexFunc(w.Columns, func(c dialect.Column) bool { return c.Name == column })
		if i < 0 || slices.Contains(w.Key, i) {
			return mistake(fmt.Errorf("the key's column %q is named twice, or is not one of the rows'", column))
		}
		w.Key = append(w.Key, i)
	}
	plan, err := rows.optimized()
	if err != nil {
		return err
	}
	if d.db.Dialect.Traits().Copies {
		if statement, whole := pushdown.Whole(d.c, plan); whole && d.db.Copies(statement) {
			return d.db.Copy(statement, w)
		}
	}
	batches, err := lower(d.c, plan)
	if err != nil {
		return err
	}
	return d.db.Write(batches, w)
}

// fitTo casts a plan's columns to those of a table, which is nil if it is new.
func fitTo(target *dialect.Table, plan rel.Node) (_ rel.Node, columns []dialect.Column, err error) {
	if len(plan.Columns()) == 0 {
		return nil, nil, errors.New("the rows have no columns")
	}
	project := &rel.Project{At: here(), Input: plan}
	for _, c := range plan.Columns() {
		named := func(other dialect.Column) bool { return other.Name == c.Name }
		if slices.ContainsFunc(columns, named) {
			return nil, nil, fmt.Errorf("the rows have two columns named %q; rename one", c.Name)
		}
		column, value := dialect.Column{Name: c.Name, Type: database.DialectType(c.Type)}, rel.Expr(c)
		if target != nil {
			i := slices.IndexFunc(target.Columns, named)
			if i < 0 {
				return nil, nil, fmt.Errorf("it has no column %q", c.Name)
			}
			if !target.Columns[i].Untyped {
				column = target.Columns[i]
			}
			if value, err = assigned(c, column); err != nil {
				return nil, nil, err
			}
		}
		columns, project.Exprs = append(columns, column), append(project.Exprs, value)
		project.Output = append(project.Output, rel.NewColumn(rel.Field{Name: c.Name, Type: value.ResultType()}))
	}
	return project, columns, nil
}

// assigned converts a value for a column, within its family or from text. Text
// is never cut to fit, and a type with no mapping is the database's to read.
func assigned(c rel.Column, to dialect.Column) (rel.Expr, error) {
	from, t := c.Type.Kind, database.EngineType(to.Type)
	switch {
	case from.Textual() && t.Kind.Textual():
		return c, nil
	case from == t.Kind, from.Textual(), from.Number() && t.Kind.Number(), from.Instant() && t.Kind.Instant(),
		from == rel.Bool && t.Kind.Integer():
		return resolve.Cast(c, t)
	}
	return nil, fmt.Errorf("its column %q has type %s, and the rows have %v; cast them", c.Name, to.Native, c.Type)
}
