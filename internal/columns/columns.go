// Package columns sees a struct's fields as named columns, and converts them
// from and to text. Reflection is done once a field, never for a row. It knows
// no file format and does no I/O.
//
// It is an engine part, not offered to users: it may change in any release.
package columns

import (
	"fmt"
	"reflect"
	"slices"
	"strings"
	"unicode"
)

// Field is an exported field of a struct, or of one that it embeds.
type Field struct {
	Name    string   // of its column or its folder's key: the tag's, or else GoName
	GoName  string   // as declared
	Options []string // what follows the name in the format's tag
	Type    reflect.Type
	Index   []int   // for reflect.Value.FieldByIndex
	Offset  uintptr // from the start of the outermost struct
}

// Optional reports whether a file may lack the field's column.
func (f Field) Optional() bool { return slices.Contains(f.Options, "optional") }

// Struct is a struct's fields by where their values are kept, in the order of
// their declaration.
type Struct struct {
	Columns []Field // in the file
	Files   []Field // `gamelan:"file"`: the file's path
	Folders []Field // `gamelan:"folder=KEY"`: in the name of a KEY=value folder
}

// Of returns the fields of a struct, named by the given tag. Unexported fields
// and those tagged "-" are left out. An embedded struct without a name in its
// tag gives its own fields.
func Of(t reflect.Type, tag string) (Struct, error) {
	if t.Kind() != reflect.Struct {
		return Struct{}, fmt.Errorf("the rows are of type %v; use a struct, with a field for each column", t)
	}
	var s Struct
	if err := s.add(t, tag, Field{}); err != nil {
		return Struct{}, err
	}
	for _, fields := range [][]Field{s.Columns, s.Folders} {
		for i, f := range fields {
			if j := slices.IndexFunc(fields[:i], func(g Field) bool { return g.Name == f.Name }); j >= 0 {
				return Struct{}, fmt.Errorf("the fields %s and %s of %v are both named %q; change the tag of one", fields[j].GoName, f.GoName, t, f.Name)
			}
		}
	}
	return s, nil
}

// Special returns only the fields with a gamelan tag, which mean the same in
// every format. A type that is not a struct has none.
func Special(t reflect.Type) (Struct, error) {
	var s Struct
	var err error
	if t.Kind() == reflect.Struct {
		err = s.add(t, "", Field{})
	}
	s.Columns = nil
	return s, err
}

func (s *Struct) add(t reflect.Type, tag string, outer Field) error {
	for declared := range t.Fields() {
		f := Field{
			Name: declared.Name, GoName: declared.Name, Type: declared.Type,
			Index: slices.Concat(outer.Index, declared.Index), Offset: outer.Offset + declared.Offset,
		}
		parts := strings.Split(declared.Tag.Get(tag), ",")
		special, isSpecial := declared.Tag.Lookup("gamelan")
		key, isFolder := strings.CutPrefix(special, "folder=")
		switch {
		case isSpecial && !declared.IsExported():
			return fmt.Errorf("the field %s of %v has a gamelan tag, so it must be exported", f.GoName, t)
		case special == "file" && f.Type.Kind() == reflect.String:
			s.Files = append(s.Files, f)
		case isFolder && key != "":
			f.Name = key
			s.Folders = append(s.Folders, f)
		case isSpecial:
			return fmt.Errorf(`the field %s of %v has the tag gamelan:%q; use gamelan:"file" on a string, or gamelan:"folder=KEY"`, f.GoName, t, special)
		case len(parts) == 1 && parts[0] == "-":
		case declared.Anonymous && parts[0] == "" && f.Type.Kind() == reflect.Struct && !isScalar(f.Type):
			if err := s.add(f.Type, tag, f); err != nil {
				return err
			}
		case declared.IsExported():
			if f.Options = parts[1:]; parts[0] != "" {
				f.Name = parts[0]
			}
			s.Columns = append(s.Columns, f)
		}
	}
	return nil
}

// isScalar reports whether a struct is one value, and not a group of columns.
func isScalar(t reflect.Type) bool {
	return isSQLNull(t) || reflect.PointerTo(t).Implements(unmarshalerType) || reflect.PointerTo(t).Implements(marshalerType)
}

// Fold returns what two spellings of a name have in common, so that
// "Order ID", "order_id", "order-id" and "OrderID" are one.
func Fold(name string) string {
	return strings.Map(func(r rune) rune {
		if r == '_' || r == '-' || unicode.IsSpace(r) {
			return -1
		}
		return unicode.ToLower(r)
	}, name)
}

// MissingError is the error of a file that lacks a field's column.
type MissingError struct {
	Field Field
	Names []string // the file's columns
}

func (e *MissingError) Error() string {
	return fmt.Sprintf("there is no column %q for the field %s, only %s", e.Field.Name, e.Field.GoName, List(e.Names))
}

// Match returns the position of each field's column among a file's names, or
// -1 for an optional field without one. The exact name wins over one that only
// folds alike. A column that is missing, or there twice, is an error.
func Match(fields []Field, names []string) ([]int, error) {
	folded := make([]string, len(names))
	for i, name := range names {
		folded[i] = Fold(name)
	}
	positions := make([]int, len(fields))
	for i, f := range fields {
		among, want := names, f.Name
		if !slices.Contains(among, want) {
			among, want = folded, Fold(want)
		}
		at := slices.Index(among, want)
		if positions[i] = at; at < 0 && f.Optional() {
			continue
		} else if at < 0 {
			return nil, &MissingError{f, names}
		}
		if again := slices.Index(among[at+1:], want); again >= 0 {
			return nil, fmt.Errorf("columns %d and %d are both named %s; rename one", at+1, at+again+2, Quote(names[at]))
		}
		if other := slices.Index(positions[:i], at); other >= 0 {
			return nil, fmt.Errorf("the fields %s and %s both match the column %s; change the tag of one", fields[other].GoName, f.GoName, Quote(names[at]))
		}
	}
	return positions, nil
}

// Quote shows a value in a message, cut short if it is long.
func Quote(text string) string {
	const most = 60
	if len(text) > 4*most || len([]rune(text)) > most {
		return fmt.Sprintf("%.*q...", most, text)
	}
	return fmt.Sprintf("%q", text)
}

// List shows names in a message, only the first if they are many.
func List(names []string) string {
	const most = 20
	var shown []string
	for _, name := range names[:min(len(names), most)] {
		shown = append(shown, Quote(name))
	}
	if len(names) > most {
		shown = append(shown, fmt.Sprintf("and %d more", len(names)-most))
	}
	return strings.Join(shown, ", ")
}
