package table

import (
	"fmt"

	"github.com/gamelan-dataflow/gamelan/internal/rel"
	"github.com/gamelan-dataflow/gamelan/internal/sqltext"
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

func (t Type) parse() (rel.Type, error) { return sqltext.ParseType(string(t)) }

// Field is a column's name and type.
type Field struct {
	Name string
	Type Type
}

// Schema is a table's columns, in order.
type Schema []Field

// ParseSchema reads columns as CREATE TABLE lists them: "id bigint, name text".
// A name keeps its case, and needs double quotes unless it is one word.
func ParseSchema(text string) (Schema, error) {
	fields, err := sqltext.ParseFields(text)
	if err != nil {
		return nil, err
	}
	return schemaOf(fields), nil
}

// fields checks a schema that a user gave.
func (s Schema) fields() ([]rel.Field, error) {
	fields, seen := make([]rel.Field, len(s)), map[string]bool{}
	for i, f := range s {
		t, err := f.Type.parse()
		switch {
		case err != nil:
			return nil, fmt.Errorf("column %q: %w", f.Name, err)
		case f.Name == "":
			return nil, fmt.Errorf("column %d of the schema has no name", i+1)
		case seen[f.Name]:
			return nil, fmt.Errorf("the schema has two columns named %q", f.Name)
		}
		fields[i], seen[f.Name] = rel.Field{Name: f.Name, Type: t}, true
	}
	return fields, nil
}

// Names returns the columns' names.
func (s Schema) Names() []string {
	names := make([]string, len(s))
	for i, f := range s {
		names[i] = f.Name
	}
	return names
}

func schemaOf(fields []rel.Field) Schema {
	s := make(Schema, len(fields))
	for i, f := range fields {
		s[i] = Field{f.Name, Type(f.Type.String())}
	}
	return s
}
