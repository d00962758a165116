// Package tablerow converts between Go structs and the rows of a table.
// Reflection is done once a field, never for a row: each field is reached at its
// offset, as the type that reflection found there.
//
// It is an engine part, not offered to users: it may change in any release.
package tablerow

import (
	"fmt"
	"reflect"
	"slices"
	"strings"
	"unicode"
	"unsafe"

	"github.com/gamelan-dataflow/gamelan/internal/batch"
	"github.com/gamelan-dataflow/gamelan/internal/columns"
	"github.com/gamelan-dataflow/gamelan/internal/rel"
)

// Field is a struct's field, seen as a column.
type Field struct {
	columns.Field
	Column rel.Field // what the field's values make
	Cast   string    // the type that its tag asks for, if any

	access
}

// Fields returns the fields of a struct. One whose tag gives no name makes a
// column named in snake case, which SQL can spell without quotes.
func Fields(t reflect.Type) ([]Field, error) {
	s, err := columns.Of(t, "table")
	if err != nil {
		return nil, err
	}
	// What a read of files filled from a path is a column like any other here.
	all := slices.Concat(s.Columns, s.Files, s.Folders)
	slices.SortFunc(all, func(a, b columns.Field) int { return slices.Compare(a.Index, b.Index) })
	if len(all) == 0 {
		return nil, fmt.Errorf("%v has no exported field", t)
	}
	fields := make([]Field, len(all))
	for i, f := range all {
		a, err := accessOf(f.Type)
		if err != nil {
			return nil, fmt.Errorf(`the field %s of %v: %w; change its type, or tag it table:"-"`, f.GoName, t, err)
		}
		name := f.Name
		if tagged, _, _ := strings.Cut(t.FieldByIndex(f.Index).Tag.Get("table"), ","); tagged == "" && name == f.GoName {
			name = SnakeCase(name)
		}
		if j := slices.IndexFunc(fields[:i], func(g Field) bool { return g.Column.Name == name }); j >= 0 {
			return nil, fmt.Errorf("the fields %s and %s of %v are both named %q; change the tag of one", all[j].GoName, f.GoName, t, name)
		}
		// A type such as numeric(12,2) has a comma of its own.
		cast := slices.DeleteFunc(slices.Clone(f.Options), func(o string) bool { return o == "optional" })
		fields[i] = Field{f, rel.Field{Name: name, Type: a.typ, NotNull: a.setNull == nil}, strings.Join(cast, ","), a}
	}
	return fields, nil
}

// SnakeCase returns the name of the column that a field without a tag makes:
// order_id for OrderID, and http_status for HTTPStatus.
func SnakeCase(name string) string {
	var out []rune
	runes := []rune(name)
	for i, r := range runes {
		if i > 0 && unicode.IsUpper(r) && runes[i-1] != '_' &&
			(!unicode.IsUpper(runes[i-1]) || i+1 < len(runes) && unicode.IsLower(runes[i+1])) {
			out = append(out, '_')
		}
		out = append(out, unicode.ToLower(r))
	}
	return string(out)
}

// Match returns the position of each field's column among a table's, or -1 for
// an optional field without one.
func Match(fields []Field, names []string) ([]int, error) {
	plain := make([]columns.Field, len(fields))
	for i, f := range fields {
		if plain[i] = f.Field; slices.Contains(names, f.Column.Name) {
			plain[i].Name = f.Column.Name
		}
	}
	return columns.Match(plain, names)
}

// Wants returns the type to which a column must be cast to be read into the
// field, or false if the field cannot take it.
func (f Field) Wants(t rel.Type) (rel.Type, bool) {
	switch own := f.typ.Kind; {
	case own == rel.Text:
		return f.typ, t.Kind != rel.Bytes
	case own.Float():
		return f.typ, t.Kind.Number()
	case f.whole:
		return t, t.Kind.Integer() || t.Kind == rel.Decimal
	case own == rel.Decimal && t.Kind.Integer():
		return f.typ, true
	case own == rel.TimestampTZ:
		return t, t.Kind.Instant()
	case own == rel.Bytes && t.Kind == rel.Text:
		return t, true
	}
	return t, t.Kind == f.typ.Kind
}

// Add adds a row to a builder that has a column for each of the fields, which
// must be T's.
func Add[T any](b *batch.Builder, fields []Field, row *T) error {
	for i := range fields {
		f := &fields[i]
		if err := f.add(b.Columns[i], unsafe.Add(unsafe.Pointer(row), f.Offset)); err != nil {
			return fmt.Errorf("the field %s: %w", f.GoName, err)
		}
	}
	b.Len++
	return nil
}

// Read fills the fields, which must be T's, from a row of a batch. That has a
// column for each, of a type that [Field.Wants] gave. Text shares its memory.
func Read[T any](row *T, fields []Field, b batch.Batch, i int) error {
	for c := range fields {
		f, v := &fields[c], b.Columns[c]
		to := unsafe.Add(unsafe.Pointer(row), f.Offset)
		switch {
		case !v.Null(i):
			if err := f.set(to, v, i); err != nil {
				return fmt.Errorf("column %q, for the field %s: %w", f.Column.Name, f.GoName, err)
			}
		case f.setNull != nil:
			f.setNull(to)
		default:
			return fmt.Errorf("column %q has a NULL, which the field %s cannot hold; make that a *%v or a sql.Null[%[3]v]",
				f.Column.Name, f.GoName, f.Type)
		}
	}
	return nil
}

// Value returns a Go value as a field of its type would give it.
func Value(value any) (rel.Value, error) {
	t := reflect.TypeOf(value)
	a, err := accessOf(t)
	if err != nil {
		return rel.Value{}, err
	}
	held := reflect.New(t)
	held.Elem().Set(reflect.ValueOf(value))
	v := batch.NewVector(a.typ, 1)
	if err := a.add(v, held.UnsafePointer()); err != nil {
		return rel.Value{}, err
	}
	return v.Value(0), nil
}
