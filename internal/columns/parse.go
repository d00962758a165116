package columns

import (
	"encoding"
	"fmt"
	"reflect"
	"strconv"
	"strings"
	"time"
	"unsafe"
)

// Style is how a file spells numbers and times. The zero value is Go's way of
// writing numbers, and ISO 8601.
type Style struct {
	Decimal   rune // '.' if zero
	Thousands rune // none if zero

	// Doubtful refuses a number such as 1.234, whose point may group thousands.
	Doubtful bool

	// Layouts are those of package time. Each is tried in reading, and the
	// first is written.
	Layouts []string
}

var (
	timeType        = reflect.TypeFor[time.Time]()
	durationType    = reflect.TypeFor[time.Duration]()
	marshalerType   = reflect.TypeFor[encoding.TextMarshaler]()
	unmarshalerType = reflect.TypeFor[encoding.TextUnmarshaler]()
)

// isSQLNull reports whether t is one of database/sql's pairs of a value and Valid.
func isSQLNull(t reflect.Type) bool {
	return t.Kind() == reflect.Struct && t.PkgPath() == "database/sql" && t.NumField() == 2 && t.Field(1).Name == "Valid"
}

func isBytes(t reflect.Type) bool {
	return t.Kind() == reflect.Slice && t.Elem().Kind() == reflect.Uint8
}

// Nullable reports whether the field can hold NULL, which is then its zero value.
func (f Field) Nullable() bool {
	return f.Type.Kind() == reflect.Pointer || isSQLNull(f.Type) || isBytes(f.Type)
}

// value returns the type of the field's values that are not NULL.
func (f Field) value() reflect.Type {
	if f.Type.Kind() == reflect.Pointer {
		return f.Type.Elem()
	} else if isSQLNull(f.Type) {
		return f.Type.Field(0).Type
	}
	return f.Type
}

// Textual reports whether the field takes any text as it is, the empty one too.
func (f Field) Textual() bool {
	t := f.value()
	return (t.Kind() == reflect.String || isBytes(t)) && !reflect.PointerTo(t).Implements(unmarshalerType)
}

// Numeric reports whether the field is written as an integer or a float.
func (f Field) Numeric() bool {
	t := f.value()
	return t.Kind() >= reflect.Int && t.Kind() <= reflect.Float64 && t != durationType && !reflect.PointerTo(t).Implements(marshalerType)
}

// A parseFunc stores at an address, which holds the type that it was made for.
// Addresses take the place of reflection, which would cost more than parsing.
type parseFunc func(to unsafe.Pointer, text string) error

// Parser sets one field of rows of type T. It is not safe for concurrent use.
type Parser[T any] struct {
	offset uintptr
	parse  parseFunc
}

// NewParser compiles a parser for f, which must be a field of T.
func NewParser[T any](f Field, style Style) (Parser[T], error) {
	parse := style.parser(f.Type)
	if parse == nil {
		return Parser[T]{}, unsupported(f, "encoding.TextUnmarshaler")
	}
	return Parser[T]{f.Offset, parse}, nil
}

func unsupported(f Field, implement string) error {
	return fmt.Errorf(`the field %s is of type %v, which has no form as text; implement %s, or leave it out with the tag "-"`, f.GoName, f.Type, implement)
}

// Parse sets the field, which must be zero, from text that is not NULL. A
// string keeps text without a copy. Other types pass over surrounding spaces.
func (p Parser[T]) Parse(row *T, text string) error {
	return p.parse(unsafe.Add(unsafe.Pointer(row), p.offset), text)
}

func (s Style) parser(t reflect.Type) parseFunc {
	switch {
	case t == timeType:
		return s.parseTime
	case t == durationType:
		return parseDuration
	case reflect.PointerTo(t).Implements(unmarshalerType):
		return unmarshalerParser(t)
	case isSQLNull(t):
		return s.sqlNullParser(t)
	case isBytes(t):
		return func(to unsafe.Pointer, text string) error {
			*(*[]byte)(to) = []byte(text)
			return nil
		}
	}
	switch t.Kind() {
	case reflect.Pointer:
		return s.pointerParser(t.Elem())
	case reflect.String:
		return func(to unsafe.Pointer, text string) error {
			*(*string)(to) = text
			return nil
		}
	case reflect.Bool:
		return parseBool
	case reflect.Int, reflect.Int8, reflect.Int16, reflect.Int32, reflect.Int64:
		return s.integerParser(t, true)
	case reflect.Uint, reflect.Uint8, reflect.Uint16, reflect.Uint32, reflect.Uint64, reflect.Uintptr:
		return s.integerParser(t, false)
	case reflect.Float32, reflect.Float64:
		return s.floatParser(t.Bits())
	case reflect.Complex64, reflect.Complex128:
		return func(to unsafe.Pointer, text string) error {
			v, err := strconv.ParseComplex(strings.TrimSpace(text), t.Bits())
			if err != nil {
				return fmt.Errorf("%s is not a complex number", Quote(text))
			}
			reflect.NewAt(t, to).Elem().SetComplex(v)
			return nil
		}
	}
	return nil
}

func (s Style) sqlNullParser(t reflect.Type) parseFunc {
	parse, valid := s.parser(t.Field(0).Type), t.Field(1).Offset
	if parse == nil {
		return nil
	}
	return func(to unsafe.Pointer, text string) error {
		*(*bool)(unsafe.Add(to, valid)) = true
		return parse(to, text)
	}
}

// pointerParser allocates values many at a time.
func (s Style) pointerParser(t reflect.Type) parseFunc {
	if t.Kind() == reflect.Pointer {
		return nil
	}
	parse, size := s.parser(t), t.Size()
	if parse == nil {
		return nil
	}
	var slab unsafe.Pointer
	var used, length int
	return func(to unsafe.Pointer, text string) error {
		if used == length {
			used, length = 0, min(2*length+1, 255)
			slab = reflect.MakeSlice(reflect.SliceOf(t), length, length).UnsafePointer()
		}
		value := unsafe.Add(slab, uintptr(used)*size)
		used++
		*(*unsafe.Pointer)(to) = value
		return parse(value, text)
	}
}

func unmarshalerParser(t reflect.Type) parseFunc {
	var buf []byte
	return func(to unsafe.Pointer, text string) error {
		buf = append(buf[:0], text...)
		if err := reflect.NewAt(t, to).Interface().(encoding.TextUnmarshaler).UnmarshalText(buf); err != nil {
			return fmt.Errorf("%s is not a valid %v: %.200s", Quote(text), t, err.Error())
		}
		return nil
	}
}

func parseBool(to unsafe.Pointer, text string) error {
	switch text {
	case "true", "t", "1", "yes", "y", "TRUE", "True":
		*(*bool)(to) = true
	case "false", "f", "0", "no", "n", "FALSE", "False":
	default:
		if plain := strings.ToLower(strings.TrimSpace(text)); plain == text || parseBool(to, plain) != nil {
			return fmt.Errorf("%s is not true or false", Quote(text))
		}
	}
	return nil
}

func parseDuration(to unsafe.Pointer, text string) (err error) {
	if *(*time.Duration)(to), err = time.ParseDuration(strings.TrimSpace(text)); err != nil {
		return fmt.Errorf("%s is not a duration such as 1h30m or 250ms", Quote(text))
	}
	return nil
}
