package table

import (
	"fmt"

	"github.com/gamelan-dataflow/gamelan/internal/rel"
)

// Type is the type of a column or an expression, as SQL spells it. Any may hold
// NULL. A type that is given may have any of its spellings, such as "int8" or
// "decimal(12, 2)"; one that is returned equals one of the constants, or a
// result of [NumericOf] or [CharOf].
type Type string

// The types without parameters.
const (
	Bool        Type = "boolean"
	Int16       Type = "smallint"
	Int32       Type = "integer"
	Int64       Type = "bigint"
	Float32     Type = "real"
	Float64     Type = "double precision"
	Numeric     Type = "numeric" // exact, of up to 38 digits; each value has its own scale
	Text        Type = "text"
	Bytes       Type = "bytea"
	Date        Type = "date"
	Timestamp   Type = "timestamp"
	TimestampTZ Type = "timestamp with time zone"
	Interval    Type = "interval"
)

// NumericOf returns the type of exact numbers with up to precision digits, of
// which scale follow the point.
func NumericOf(precision, scale int) Type {
	return Type(fmt.Sprintf("numeric(%d,%d)", precision, scale))
}

// CharOf returns the type of text that is padded with spaces to a length.
func CharOf(length int) Type { return Type(fmt.Sprintf("character(%d)", length)) }

// Field is a column's name and type.
type Field struct {
	Name string
	Type Type
}

// Schema is a table's columns, in order.
type Schema []Field

// Names returns the columns' names.
func (s Schema) Names() []string {
	names := make([]string, len(s))
	for i, f := range s {
		names[i] = f.Name
	}
	return names
}

func schemaOf(columns []rel.Column) Schema {
	s := make(Schema, len(columns))
	for i, c := range columns {
		s[i] = Field{c.Name, Type(c.Type.String())}
	}
	return s
}
