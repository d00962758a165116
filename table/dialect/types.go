package dialect

import (
	"github.com/gamelan-dataflow/gamelan/internal/rel"
	"github.com/gamelan-dataflow/gamelan/internal/scalar"
)

// Kind is a family of types.
type Kind uint8

// The kinds. Unmapped is that of a column which the engine cannot read.
const (
	Unmapped Kind = iota
	Bool
	Int16
	Int32
	Int64
	Float32
	Float64
	Decimal
	Text
	Char // padded with spaces, which comparisons ignore
	Bytes
	Date
	Timestamp
	TimestampTZ
	Interval
)

// Integer reports whether k is Int16, Int32 or Int64.
func (k Kind) Integer() bool { return rel.Kind(k).Integer() }

// Float reports whether k is Float32 or Float64.
func (k Kind) Float() bool { return rel.Kind(k).Float() }

// Textual reports whether k is Text or Char.
func (k Kind) Textual() bool { return rel.Kind(k).Textual() }

// Instant reports whether k is a date or a timestamp.
func (k Kind) Instant() bool { return rel.Kind(k).Instant() }

// Type is the type of a column or an expression.
type Type struct {
	Kind Kind

	// A Decimal has Precision digits, of which Scale follow the point. If Precision
	// is 0 each value has a scale of its own, as in PostgreSQL's plain numeric.
	Precision, Scale int

	Length int // of a Char, in characters; 0 if it has no limit
}

// DecimalOf returns the type of a database's numeric(precision, scale), which
// has no fixed scale if the engine's decimals cannot have that one.
func DecimalOf(precision, scale int) Type {
	if precision < 1 || precision > rel.MaxPrecision || scale < 0 || scale > precision {
		return Type{Kind: Decimal}
	}
	return Type{Kind: Decimal, Precision: precision, Scale: scale}
}

// String spells a type as PostgreSQL does.
func (t Type) String() string {
	if t.Kind == Decimal && t.Precision > 0 {
		return rel.DecimalType(t.Precision, t.Scale).String()
	} else if t.Kind == Char {
		return rel.CharType(t.Length).String()
	}
	return rel.Kind(t.Kind).String()
}

// Value is one value. Fields that its type does not use are zero.
type Value struct {
	Type Type
	Null bool

	// Int holds an integer, a Bool as 0 or 1, a Date as days since 1970, and a
	// timestamp as microseconds since then.
	Int   int64
	Float float64
	// Text holds Text, Bytes, a Char without its padding, and a Decimal or an
	// Interval as PostgreSQL spells it.
	Text string
}

// Append spells a value as PostgreSQL does, without quotes or padding. NULL
// adds nothing.
func (v Value) Append(dst []byte) []byte {
	if kind := v.Type.Kind; kind.Textual() || kind == Decimal || kind == Interval {
		return append(dst, v.Text...)
	}
	return scalar.Append(dst, rel.Value{Type: rel.Kind(v.Type.Kind).Type(), Null: v.Null, Int: v.Int, Float: v.Float, Text: v.Text})
}

func (v Value) String() string { return string(v.Append(nil)) }

// Table describes a table or a view. A figure that is zero is unknown.
type Table struct {
	Schema, Name string // as statements should have them; Schema may be empty
	Columns      []Column
	Rows         float64
	Stale        bool // the database has no statistics of it, or it has changed much since

	// Extent is how many parts a [Divider] could cut the table into at most.
	Extent int64

	// Files is set in a table that a [Mounter] has made of some.
	Files *Files
}

// Column describes a table's column.
type Column struct {
	Name    string
	Type    Type
	NotNull bool

	Native string // the type as the database names it
	Note   string // for the dialect's own use

	Opaque  bool // the database can return its values, but not compute with them
	Long    bool // see [Expr]
	Untyped bool // it takes values of any type, so a write casts none to Type
	Indexed bool // an index finds the rows that have a given value

	// Estimates: how many values differ, the share that is NULL, and the bytes of one.
	Distinct, NullShare, Width float64
}
