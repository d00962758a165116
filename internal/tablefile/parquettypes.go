package tablefile

import (
	"fmt"

	"github.com/gamelan-dataflow/gamelan/internal/parquetfile"
	"github.com/gamelan-dataflow/gamelan/internal/rel"
)

// typeOf returns the type that holds a column's values. It is Unknown for a
// column that can only be NULL.
func typeOf(n *parquetfile.Node) (rel.Type, error) {
	t, kind := n.Type, rel.Unknown
	if n.Form != parquetfile.Leaf || t.Precision > rel.MaxPrecision {
		return kind.Type(), fmt.Errorf("column %q is %v, for which tables have no type; leave it out, or read it with package rdd/parquet", n.Name, n)
	}
	switch t.Kind {
	case parquetfile.Bytes:
		if kind = rel.Bytes; t.Interval {
			kind = rel.Interval
		}
	case parquetfile.Text, parquetfile.UUID:
		kind = rel.Text
	case parquetfile.Bool:
		kind = rel.Bool
	case parquetfile.Int, parquetfile.Uint:
		bits := t.Bits
		if t.Kind == parquetfile.Uint {
			bits *= 2
		}
		if bits > 64 {
			return rel.DecimalType(20, 0), nil
		}
		kind = map[int]rel.Kind{8: rel.Int16, 16: rel.Int16, 32: rel.Int32, 64: rel.Int64}[bits]
	case parquetfile.Float:
		if kind = rel.Float32; t.Bits == 64 {
			kind = rel.Float64
		}
	case parquetfile.Decimal:
		return rel.DecimalType(t.Precision, t.Scale), nil
	case parquetfile.Date:
		kind = rel.Date
	case parquetfile.TimeOfDay:
		kind = rel.Interval
	case parquetfile.Timestamp:
		if kind = rel.TimestampTZ; t.Local {
			kind = rel.Timestamp
		}
	case parquetfile.Null:
	}
	return kind.Type(), nil
}

// widest returns a type that holds the values of both, if there is one.
func widest(a, b rel.Type) (rel.Type, bool) {
	if a.Kind > b.Kind {
		a, b = b, a
	}
	switch {
	case a == b, a.Kind == rel.Unknown, a.Kind.Integer() && b.Kind.Integer(), a.Kind.Float() && b.Kind.Float():
		return b, true
	case a.Kind == rel.Decimal && b.Kind == rel.Decimal && a.Scale == b.Scale:
		return rel.DecimalType(int(max(a.Precision, b.Precision)), int(a.Scale)), true
	}
	return rel.Decimal.Type(), b.Kind == rel.Decimal && !a.Kind.Float() && a.Kind.Number()
}
