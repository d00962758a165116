package database

import (
	"github.com/gamelan-dataflow/gamelan/internal/rel"
	"github.com/gamelan-dataflow/gamelan/internal/scalar"
	"github.com/gamelan-dataflow/gamelan/table/dialect"
)

// EngineType converts a dialect's type. One with no mapping becomes text.
func EngineType(t dialect.Type) rel.Type {
	switch t.Kind {
	case dialect.Unmapped:
		return rel.Text.Type()
	case dialect.Char:
		return rel.CharType(t.Length)
	case dialect.Decimal:
		if t = dialect.DecimalOf(t.Precision, t.Scale); t.Precision > 0 {
			return rel.DecimalType(t.Precision, t.Scale)
		}
	}
	return rel.Kind(t.Kind).Type()
}

// DialectType undoes [EngineType].
func DialectType(t rel.Type) dialect.Type {
	if t.Kind == rel.Decimal {
		return dialect.DecimalOf(int(t.Precision), int(t.Scale))
	}
	return dialect.Type{Kind: dialect.Kind(t.Kind), Length: int(t.Length)}
}

// DialectValue converts a value.
func DialectValue(v rel.Value) dialect.Value {
	out := dialect.Value{Type: DialectType(v.Type), Null: v.Null, Int: v.Int, Float: v.Float, Text: v.Text}
	if v.Type.Kind == rel.Decimal || v.Type.Kind == rel.Interval {
		out.Text = string(scalar.Append(nil, v))
	}
	return out
}
