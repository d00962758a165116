package parquet

import (
	"encoding"
	"fmt"
	"reflect"
	"slices"
	"strings"
	"time"

	"github.com/gamelan-dataflow/gamelan/internal/columns"
	"github.com/gamelan-dataflow/gamelan/internal/parquetfile"
)

// form is how a Go type holds its values.
type form uint8

const (
	single form = iota
	structure
	list
	mapping
	pointer
	sqlNull
)

// shape is a Go type as Parquet sees it, whatever the file.
type shape struct {
	typ  reflect.Type
	form form
	name string // of the field, from the row down, for messages

	column parquetfile.Type // of a single: what it is written as
	text   bool             // a single that travels by MarshalText
	parts  []*shape         // a structure's fields; a mapping's key and value; otherwise the one element
	fields []columns.Field
}

var (
	timeType        = reflect.TypeFor[time.Time]()
	durationType    = reflect.TypeFor[time.Duration]()
	decimalType     = reflect.TypeFor[Decimal]()
	marshalerType   = reflect.TypeFor[encoding.TextMarshaler]()
	unmarshalerType = reflect.TypeFor[encoding.TextUnmarshaler]()
)

func rowShape[T any]() (*shape, error) {
	s := &shape{typ: reflect.TypeFor[T](), form: structure}
	return s, s.addFields([]reflect.Type{s.typ})
}

// shapeOf describes t. The tag's type belongs to the single values at the
// bottom of it, a map's keys apart; around lists the types that hold t.
func shapeOf(t reflect.Type, name, tag string, around []reflect.Type) (*shape, error) {
	s := &shape{typ: t, name: name}
	if slices.Contains(around, t) {
		return nil, s.refuse(`which holds itself, as no Parquet column can; leave it out with the tag "-"`)
	}
	around = append(around, t)
	var element reflect.Type
	switch {
	case s.findColumn():
		return s, s.applyTag(tag)
	case t.Kind() == reflect.Pointer:
		s.form, element = pointer, t.Elem()
	case t.Kind() == reflect.Struct && t.PkgPath() == "database/sql" && t.NumField() == 2 && t.Field(1).Name == "Valid":
		s.form, element = sqlNull, t.Field(0).Type
	case t.Kind() == reflect.Slice:
		s.form, element = list, t.Elem()
	case t.Kind() == reflect.Map:
		key, err := shapeOf(t.Key(), name, "", around)
		if err != nil {
			return nil, err
		}
		s.form, element, s.parts = mapping, t.Elem(), []*shape{key}
	case t.Kind() == reflect.Struct:
		s.form = structure
		if err := s.addFields(around); err != nil {
			return nil, err
		} else if len(s.fields) == 0 {
			return nil, s.refuse(`which has no exported field; leave it out with the tag "-"`)
		}
		return s, s.applyTag(tag)
	default:
		return nil, s.refuse(`which Parquet has no column for; change it, or leave it out with the tag "-"`)
	}
	part, err := shapeOf(element, name, tag, around)
	if err != nil {
		return nil, err
	} else if s.wraps() && part.wraps() {
		return nil, s.refuse("which has two ways to be NULL; keep one")
	}
	s.parts = append(s.parts, part)
	return s, nil
}

func (s *shape) refuse(why string) error {
	return fmt.Errorf("the field %s holds %v, %s", s.name, s.typ, why)
}

// wraps reports whether s only adds NULL to another type.
func (s *shape) wraps() bool { return s.form == pointer || s.form == sqlNull }

// nullable reports whether the zero value of s stands for NULL.
func (s *shape) nullable() bool {
	return s.form != structure && (s.form != single || s.typ.Kind() == reflect.Slice)
}

func (s *shape) addFields(around []reflect.Type) error {
	all, err := columns.Of(s.typ, "parquet")
	if err != nil {
		return err
	} else if s.name != "" && len(all.Files)+len(all.Folders) > 0 {
		return s.refuse("which has a field with a gamelan tag; move that to the row's own struct")
	}
	s.fields = all.Columns
	for _, f := range s.fields {
		// The comma of decimal(P,S) has been taken for one between options.
		tag := strings.Join(slices.DeleteFunc(slices.Clone(f.Options), func(o string) bool { return o == "optional" }), ",")
		part, err := shapeOf(f.Type, strings.TrimPrefix(s.name+"."+f.GoName, "."), tag, around)
		if err != nil {
			return err
		}
		s.parts = append(s.parts, part)
	}
	return nil
}

// findColumn sets the type that s is written as without a tag, if s is a single.
func (s *shape) findColumn() bool {
	t, c := s.typ, &s.column
	switch zero := reflect.Zero(t); {
	case t == timeType:
		c.Kind, c.Unit = parquetfile.Timestamp, time.Microsecond
	case t == decimalType:
		c.Kind = parquetfile.Decimal
	case t.Kind() == reflect.Bool:
		c.Kind = parquetfile.Bool
	case zero.CanInt():
		c.Kind, c.Bits = parquetfile.Int, t.Bits()
	case zero.CanUint():
		c.Kind, c.Bits = parquetfile.Uint, t.Bits()
	case zero.CanFloat():
		c.Kind, c.Bits = parquetfile.Float, t.Bits()
	case t.Kind() == reflect.String:
		c.Kind = parquetfile.Text
	case t.Kind() == reflect.Slice && t.Elem().Kind() == reflect.Uint8:
		c.Kind = parquetfile.Bytes
	case t.Kind() == reflect.Array && t.Elem().Kind() == reflect.Uint8 && t.Len() > 0:
		c.Kind, c.Length = parquetfile.Bytes, t.Len()
	case t.Kind() == reflect.Struct && reflect.PointerTo(t).Implements(marshalerType) && reflect.PointerTo(t).Implements(unmarshalerType):
		c.Kind, s.text = parquetfile.Text, true
	default:
		return false
	}
	return true
}

// applyTag replaces the type that s is written as by the one that its tag names.
func (s *shape) applyTag(tag string) error {
	if tag == "" {
		return nil
	}
	tagged, known := parseType(strings.ReplaceAll(tag, " ", ""))
	if !known {
		return fmt.Errorf("the field %s has %q in its tag; use optional, date, uuid, decimal(P,S) with S <= P <= %d, "+
			"or timestamp(U), localtimestamp(U) or time(U) with ms, us or ns for U", s.name, tag, parquetfile.MaxPrecision)
	}
	var suits bool
	switch isString := s.typ.Kind() == reflect.String; tagged.Kind {
	case parquetfile.Date, parquetfile.Timestamp:
		suits = s.typ == timeType
	case parquetfile.TimeOfDay:
		suits = s.typ == durationType
	case parquetfile.UUID:
		suits = isString || s.column.Length == 16
	default:
		suits = isString || s.typ == decimalType || s.column.Kind == parquetfile.Int
	}
	if !suits {
		return s.refuse(fmt.Sprintf("which cannot be a %v; change its type or its tag", tagged))
	}
	s.column = tagged
	return nil
}

func parseType(tag string) (parquetfile.Type, bool) {
	known := []parquetfile.Type{{Kind: parquetfile.Date, Unit: parquetfile.Day}, {Kind: parquetfile.UUID}}
	for _, unit := range []time.Duration{time.Millisecond, time.Microsecond, time.Nanosecond} {
		known = append(known, []parquetfile.Type{
			{Kind: parquetfile.TimeOfDay, Unit: unit}, {Kind: parquetfile.Timestamp, Unit: unit}, {Kind: parquetfile.Timestamp, Unit: unit, Local: true},
		}...)
	}
	var p, s int
	if _, err := fmt.Sscanf(tag, "decimal(%d,%d)", &p, &s); err == nil && 0 <= s && max(s, 1) <= p && p <= parquetfile.MaxPrecision {
		known = append(known, parquetfile.Type{Kind: parquetfile.Decimal, Precision: p, Scale: s})
	}
	for _, t := range known {
		if t.String() == tag {
			return t, true
		}
	}
	return parquetfile.Type{}, false
}
