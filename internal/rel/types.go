package rel

import "fmt"

// Kind is a family of types.
type Kind uint8

// The kinds. Unknown is that of a NULL or a quoted literal that has yet to take
// its type from its context; no finished plan has it.
const (
	Unknown Kind = iota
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

var kindNames = [...]string{
	"unknown", "boolean", "smallint", "integer", "bigint", "real", "double precision", "numeric",
	"text", "character", "bytea", "date", "timestamp", "timestamp with time zone", "interval",
}

func (k Kind) String() string { return kindNames[k] }

// Integer reports whether k is Int16, Int32 or Int64.
func (k Kind) Integer() bool { return k >= Int16 && k <= Int64 }

// Float reports whether k is Float32 or Float64.
func (k Kind) Float() bool { return k == Float32 || k == Float64 }

// Number reports whether k is an integer, a float or a decimal.
func (k Kind) Number() bool { return k >= Int16 && k <= Decimal }

// Textual reports whether k is Text or Char.
func (k Kind) Textual() bool { return k == Text || k == Char }

// Instant reports whether k is a date or a timestamp.
func (k Kind) Instant() bool { return k >= Date && k <= TimestampTZ }

const (
	// MaxPrecision is the most digits that a decimal has.
	MaxPrecision = 38
	// FreeScale is the scale of a decimal type whose values each have their own,
	// as those of PostgreSQL's unconstrained numeric and of a quotient do.
	FreeScale = -1
)

// Type is the type of a column or an expression. Any may hold NULL.
type Type struct {
	Kind             Kind
	Precision, Scale int8  // of a Decimal
	Length           int32 // of a Char, in characters
}

// Type returns the type of a kind, with no limit beyond the kind's own.
func (k Kind) Type() Type {
	if k == Decimal {
		return DecimalType(MaxPrecision, FreeScale)
	}
	return Type{Kind: k}
}

// DecimalType returns numeric(precision, scale).
func DecimalType(precision, scale int) Type {
	return Type{Kind: Decimal, Precision: int8(precision), Scale: int8(scale)}
}

// CharType returns character(length).
func CharType(length int) Type { return Type{Kind: Char, Length: int32(length)} }

// String spells a type as SQL does.
func (t Type) String() string {
	switch {
	case t.Kind == Decimal && t.Scale != FreeScale:
		return fmt.Sprintf("numeric(%d,%d)", t.Precision, t.Scale)
	case t.Kind == Char && t.Length > 0:
		return fmt.Sprintf("character(%d)", t.Length)
	}
	return t.Kind.String()
}

// Field is a named column of a source.
type Field struct {
	Name    string
	Type    Type
	NotNull bool // the source promises that it holds no NULL
}
