package table

import (
	"errors"
	"fmt"
	"iter"
	"reflect"
	"slices"

	"github.com/gamelan-dataflow/gamelan/internal/batch"
	"github.com/gamelan-dataflow/gamelan/internal/bridge"
	"github.com/gamelan-dataflow/gamelan/internal/graph"
	"github.com/gamelan-dataflow/gamelan/internal/rel"
	"github.com/gamelan-dataflow/gamelan/internal/resolve"
	"github.com/gamelan-dataflow/gamelan/internal/tablerow"
	"github.com/gamelan-dataflow/gamelan/rdd"
	"github.com/gamelan-dataflow/gamelan/rdd/parquet"
)

// Decimal is the Go type of an exact number of up to 38 digits.
type Decimal = parquet.Decimal

// NewDecimal returns unscaled / 10^scale. It panics unless scale is from 0 to 38.
func NewDecimal(unscaled int64, scale int) Decimal { return parquet.NewDecimal(unscaled, scale) }

// ParseDecimal reads digits with an optional sign and point, such as "-12.50".
func ParseDecimal(text string) (Decimal, error) { return parquet.ParseDecimal(text) }

// FromDataset returns a table with a column for each exported field of the
// struct T, which is a bool, an integer, a float, a string, a []byte, a
// [Decimal], a time.Time or a time.Duration. A pointer to one, or a type such as
// sql.Null[int64], may be NULL, and so may a []byte.
//
// The field OrderID makes the column order_id. The tag table:"day,date" gives a
// name, a type to cast to, or both; table:"-" leaves a field out.
func FromDataset[T any](d rdd.Dataset[T]) Table {
	d.NumPartitions() // which refuses the zero value
	bytes := float64(bridge.Node(d).Estimate)
	rows := bytes / float64(max(1, reflect.TypeFor[T]().Size()))
	if op := bridge.Node(d).Operator; op.Hinted && op.Rows > 0 {
		rows = float64(op.Rows)
	}
	return fromDataset(d, rel.Stats{Rows: max(rows, 1), Bytes: bytes, From: "the dataset's estimate"})
}

// FromRows returns a copy of rows as a table, as [FromDataset] would.
func FromRows[T any](c *rdd.Context, rows []T) Table {
	d := rdd.Parallelize(c, rows)
	return fromDataset(d, rel.Stats{Rows: float64(len(rows)), Bytes: float64(bridge.Node(d).Estimate), From: "the rows themselves"})
}

func fromDataset[T any](d rdd.Dataset[T], stats rel.Stats) Table {
	c := bridge.Context(d)
	fields, err := tablerow.Fields(reflect.TypeFor[T]())
	if err != nil {
		return newTable(c, nil, err)
	}
	source := &datasetSource{name: reflect.TypeFor[T]().String(), stats: stats}
	var casts []Expr
	for _, f := range fields {
		if source.fields = append(source.fields, f.Column); f.Cast != "" {
			casts = append(casts, Col(f.Column.Name).Cast(Type(f.Cast)))
		}
	}
	source.open = func(scan *rel.Scan) rdd.Dataset[batch.Batch] {
		wanted, types := pick(fields, scan.Fields), batch.Types(scan.Output)
		return rdd.MapPartitions(d, func(_ *rdd.Task, rows iter.Seq[T], emit func(batch.Batch)) error {
			b, row := batch.NewBuilder(types), new(T)
			for *row = range rows {
				if err := tablerow.Add(b, wanted, row); err != nil {
					return err
				} else if b.Full() {
					emit(b.Finish())
				}
			}
			if b.Len > 0 {
				emit(b.Finish())
			}
			return nil
		}, rdd.Named(source.name))
	}
	if casts == nil {
		return scanOf(c, source)
	}
	return scanOf(c, source).With(casts...)
}

// ToDataset returns the rows as structs, whose fields are as [FromDataset] has
// them. Each takes the column of its name, whatever the case and the underscores,
// and other columns are not computed. A field tagged table:",optional" may have none.
//
// A string takes any column but bytes, and a float any number. A NULL, a fraction
// or a large number that a field cannot hold fails the action.
func ToDataset[T any](t Table) rdd.Dataset[T] {
	var fields []tablerow.Field
	batches, err := t.then(func(s *scope) (plan rel.Node, aliases []string, err error) {
		var outputs []output
		if fields, outputs, err = s.outputsFor(reflect.TypeFor[T]()); err != nil {
			return nil, nil, err
		}
		return s.project(outputs)
	}).batches()
	if err != nil {
		n := graph.New[T](bridge.Run(t.c).Graph, graph.Label{}.Describe(1))
		refuse(n.Operator, err)
		return bridge.Dataset(t.c, n)
	}
	return rdd.MapPartitions(batches, func(_ *rdd.Task, batches iter.Seq[batch.Batch], emit func(T)) error {
		row := new(T)
		for b := range batches {
			for i := range b.Len {
				if err := tablerow.Read(row, fields, b, i); err != nil {
					return err
				}
				emit(*row)
			}
		}
		return nil
	})
}

// Collect returns all the rows as structs. See [ToDataset] and [rdd.Dataset.Collect].
func Collect[T any](t Table) ([]T, error) { return ToDataset[T](t).Collect() }

// refuse has a dataset's actions report a table's mistake, at the mistake's own line.
func refuse(op *graph.Operator, err error) {
	m := &graph.Mistake{Operator: op.Operator, Err: err}
	if placed, ok := errors.AsType[*rdd.Error](err); ok {
		m.Operator.Site = placed.Site
	}
	op.Err = m
}

// outputsFor returns the fields of a struct that have a column, and those
// columns in types that the fields take.
func (s *scope) outputsFor(t reflect.Type) (fields []tablerow.Field, outputs []output, err error) {
	all, err := tablerow.Fields(t)
	if err != nil {
		return nil, nil, err
	}
	positions, err := tablerow.Match(all, schemaOf(rel.FieldsOf(s.columns)).Names())
	if err != nil {
		return nil, nil, err
	} else if slices.Max(positions) < 0 {
		return nil, nil, fmt.Errorf("no field of %v has a column", t)
	}
	for i, f := range all {
		if positions[i] < 0 {
			continue
		}
		c := s.columns[positions[i]]
		wanted, ok := f.Wants(c.Type)
		if !ok {
			return nil, nil, fmt.Errorf("the field %s is of type %v, and cannot hold the column %q, of type %v; change the field, or cast the column",
				f.GoName, f.Type, c.Name, c.Type)
		}
		e, err := resolve.Cast(c, wanted)
		if err != nil {
			return nil, nil, err
		}
		f.Column.Name = c.Name
		fields, outputs = append(fields, f), append(outputs, output{expr: e, name: c.Name})
	}
	return fields, outputs, nil
}
