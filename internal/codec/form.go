package codec

import (
	"fmt"
	"reflect"
	"slices"
	"strings"
)

// Form describes a type as far as its encoding depends on it. It is stored
// beside bytes that outlive the program: two types whose forms print alike read
// each other's bytes as the same values.
type Form struct {
	Kind   string      `json:"kind"`           // a reflect.Kind, or one of the constants
	Name   string      `json:"name,omitempty"` // of a defined type, with its package
	Len    int         `json:"len,omitempty"`  // of an array; for FormAgain, how many forms up it refers
	Key    *Form       `json:"key,omitempty"`
	Elem   *Form       `json:"elem,omitempty"`
	Fields []FormField `json:"fields,omitempty"`
}

// FormField is a field of a struct that takes room in the encoding.
type FormField struct {
	Name   string `json:"name"`
	Column string `json:"column,omitempty"` // the name in its table tag
	Form   Form   `json:"form"`
}

// The kinds that package reflect does not have.
const (
	FormKnown     = "known"     // a standard type with an encoding of its own
	FormMarshaler = "marshaler" // a type with binary marshalling methods
	FormAgain     = "again"     // a type within itself
)

// FormOf describes a type that [For] accepts.
func FormOf(t reflect.Type) Form { return formOf(t, false, nil) }

// KeyFormOf describes a type that [KeyFor] accepts.
func KeyFormOf(t reflect.Type) Form { return formOf(t, true, nil) }

func formOf(t reflect.Type, key bool, above []reflect.Type) Form {
	f := Form{Kind: t.Kind().String()}
	if t.PkgPath() != "" {
		f.Name = t.String()
	}
	known := knownAs(t)
	switch i := slices.Index(above, t); {
	case t.Size() == 0:
		return Form{Kind: reflect.Struct.String()}
	case i >= 0:
		return Form{Kind: FormAgain, Len: len(above) - i}
	case !key && known != t && marshalsItself(t):
		return Form{Kind: FormMarshaler, Name: t.String()}
	case known != nil:
		return Form{Kind: FormKnown, Name: known.String()}
	}
	above = append(above, t)
	switch t.Kind() {
	case reflect.Int:
		f.Kind = reflect.Int64.String()
	case reflect.Uint, reflect.Uintptr:
		f.Kind = reflect.Uint64.String()
	case reflect.Struct:
		for field := range t.Fields() {
			if field.Type.Size() > 0 && (!key || field.Name != "_") {
				column, _, _ := strings.Cut(field.Tag.Get("table"), ",")
				f.Fields = append(f.Fields, FormField{field.Name, column, formOf(field.Type, key, above)})
			}
		}
	case reflect.Map:
		f.Key, f.Elem = new(formOf(t.Key(), key, above)), new(formOf(t.Elem(), key, above))
	case reflect.Array:
		f.Len, f.Elem = t.Len(), new(formOf(t.Elem(), key, above))
	case reflect.Pointer, reflect.Slice:
		f.Elem = new(formOf(t.Elem(), key, above))
	default:
	}
	return f
}

// String spells the form much as Go would, without the names of defined types.
func (f *Form) String() string {
	if f == nil {
		return "?"
	}
	switch f.Kind {
	case FormKnown, FormMarshaler:
		return f.Name
	case FormAgain:
		return fmt.Sprintf("(itself, %d up)", f.Len)
	case "ptr":
		return "*" + f.Elem.String()
	case "slice":
		return "[]" + f.Elem.String()
	case "array":
		return fmt.Sprintf("[%d]%v", f.Len, f.Elem)
	case "map":
		return fmt.Sprintf("map[%v]%v", f.Key, f.Elem)
	case "struct":
		fields := make([]string, len(f.Fields))
		for i, field := range f.Fields {
			fields[i] = field.Name + " " + field.Form.String()
		}
		return "struct{" + strings.Join(fields, "; ") + "}"
	}
	return f.Kind
}

var plainTypes = []any{
	false, "", int8(0), int16(0), int32(0), int64(0), uint8(0), uint16(0), uint32(0), uint64(0),
	float32(0), float64(0), complex64(0), complex128(0),
}

// Type makes a type of this form, for a program that lacks the real one. A
// marshaler becomes a string of its bytes. Of the preferred types, one is taken
// wherever it has the name and the form.
func (f *Form) Type(preferred ...reflect.Type) (reflect.Type, error) {
	const longestArray = 1 << 20
	if f == nil {
		return nil, errDamaged
	}
	for _, t := range slices.Concat(preferred, knownTypes) {
		if f.Name == t.String() && f.String() == new(FormOf(t)).String() {
			return t, nil
		}
	}
	for _, plain := range plainTypes {
		if t := reflect.TypeOf(plain); t.Kind().String() == f.Kind {
			return t, nil
		}
	}
	switch f.Kind {
	case FormMarshaler:
		return reflect.TypeFor[string](), nil
	case FormAgain:
		return nil, fmt.Errorf("a type that holds itself can be read only by a program that has it")
	case "struct":
		fields := make([]reflect.StructField, len(f.Fields))
		for i, field := range f.Fields {
			t, err := field.Form.Type(preferred...)
			if err != nil {
				return nil, err
			}
			fields[i] = reflect.StructField{Name: fmt.Sprint("F", i), Type: t, Tag: reflect.StructTag(fmt.Sprintf("json:%q", field.Name))}
		}
		return reflect.StructOf(fields), nil
	}
	elem, err := f.Elem.Type(preferred...)
	switch {
	case err != nil:
		return nil, err
	case f.Kind == "ptr":
		return reflect.PointerTo(elem), nil
	case f.Kind == "slice":
		return reflect.SliceOf(elem), nil
	case f.Kind == "array" && f.Len >= 0 && f.Len <= longestArray:
		return reflect.ArrayOf(f.Len, elem), nil
	}
	key, err := f.Key.Type(preferred...)
	if err != nil || !key.Comparable() {
		return nil, fmt.Errorf("no type has the form %v", f)
	}
	return reflect.MapOf(key, elem), nil
}

// Decoder fills an addressable value from the whole of src. Strings alias src.
type Decoder func(src []byte, into reflect.Value) error

// DecoderOf returns the decoder of rows of a type that [Form.Type] made.
func DecoderOf(t reflect.Type) (Decoder, error) {
	root, _, err := compile(t)
	return func(src []byte, into reflect.Value) error {
		rest, err := root.decode(src, into.Addr().UnsafePointer(), nil)
		if err == nil && len(rest) > 0 {
			return errDamaged
		}
		return err
	}, err
}

// KeyDecoderOf returns the decoder of canonical keys of such a type.
func KeyDecoderOf(t reflect.Type) (Decoder, error) {
	layout, _, err := compileKey(t)
	return func(src []byte, into reflect.Value) error {
		if rest, ok := layout.decode(src, into.Addr().UnsafePointer()); !ok || len(rest) > 0 {
			return errDamaged
		}
		return nil
	}, err
}
