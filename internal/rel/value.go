package rel

import "github.com/apache/arrow-go/v18/arrow/decimal128"

// Int128 is a signed integer of 128 bits.
type Int128 = decimal128.Num

// Value is one value. Fields that its type does not use are zero.
type Value struct {
	Type Type
	Null bool

	// Int holds an integer, a Bool as 0 or 1, a Date as days since 1970, and a
	// timestamp as microseconds since then.
	Int   int64
	Float float64 // a Float32 too, exactly
	Text  string  // Text, Bytes, an Unknown literal, or a Char without its padding

	// A Decimal is Units × 10^-Scale. Scale is its type's, unless that is free.
	Units Int128
	Scale int8

	Span Span // an Interval
}

// Span is an interval. Its parts stay apart, since months and days vary in length.
type Span struct {
	Months, Days int32
	Micros       int64
}

// Null returns the NULL of a type.
func Null(t Type) Value { return Value{Type: t, Null: true} }

// BoolValue returns true or false.
func BoolValue(b bool) Value {
	v := Value{Type: Bool.Type()}
	if b {
		v.Int = 1
	}
	return v
}

// IntValue returns a bigint.
func IntValue(n int64) Value { return Value{Type: Int64.Type(), Int: n} }

// TextValue returns a text.
func TextValue(s string) Value { return Value{Type: Text.Type(), Text: s} }
