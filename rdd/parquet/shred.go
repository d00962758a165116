package parquet

import (
	"cmp"
	"fmt"
	"reflect"
	"slices"

	"github.com/gamelan-dataflow/gamelan/internal/parquetfile"
)

// node returns the column that s is written as.
func (s *shape) node(name string) (*parquetfile.Node, error) {
	if s.wraps() {
		n, err := s.parts[0].node(name)
		if err == nil {
			n.Optional = true
		}
		return n, err
	}
	n := &parquetfile.Node{Name: name, Optional: s.nullable(), Type: s.column}
	var names []string
	switch s.form {
	case structure:
		n.Form = parquetfile.Struct
		for _, f := range s.fields {
			names = append(names, f.Name)
		}
		if len(names) == 0 {
			return nil, fmt.Errorf("%v has no field to write as a column; export one", s.typ)
		}
	case list:
		n.Form, names = parquetfile.List, []string{"element"}
	case mapping:
		if n.Form, names = parquetfile.Map, []string{"key", "value"}; keyOrder(s.typ.Key()) == nil {
			return nil, s.refuse("and only maps with strings or integers as keys are written; use a slice of structs")
		}
	default:
		if s.column.Kind == parquetfile.Decimal && s.column.Precision == 0 {
			return nil, s.refuse(`which needs a precision and a scale; give it a tag such as parquet:",decimal(18,2)"`)
		}
	}
	for i, part := range s.parts {
		child, err := part.node(names[i])
		if err != nil {
			return nil, err
		}
		n.Children = append(n.Children, child)
	}
	if s.form == mapping {
		n.Children = []*parquetfile.Node{{Form: parquetfile.Struct, Children: n.Children}}
	}
	return n, nil
}

// keyOrder sorts a map's keys, so that every attempt writes the same bytes.
func keyOrder(key reflect.Type) func(a, b reflect.Value) int {
	switch zero := reflect.Zero(key); {
	case key.Kind() == reflect.String:
		return func(a, b reflect.Value) int { return cmp.Compare(a.String(), b.String()) }
	case zero.CanInt():
		return func(a, b reflect.Value) int { return cmp.Compare(a.Int(), b.Int()) }
	case zero.CanUint():
		return func(a, b reflect.Value) int { return cmp.Compare(a.Uint(), b.Uint()) }
	}
	return nil
}

// An adder gives the value at an address to the columns below it. The first
// entry of each has the repetition level rep.
type adder func(from address, rep int16)

// shredder compiles the adders of one file, and holds the first value that they refuse.
type shredder struct {
	columns []*parquetfile.Buffer
	next    int // the first column without an adder
	err     error
}

func (w *shredder) refuse(b *parquetfile.Buffer, err error) {
	if w.err == nil {
		w.err = fmt.Errorf("column %q: %w", b.Leaf.Path, err)
	}
}

func missing(below []*parquetfile.Buffer, rep, def int16) {
	for _, b := range below {
		b.Missing(rep, def)
	}
}

// field compiles an adder for a value that may be NULL.
func (w *shredder) field(s *shape, n *parquetfile.Node) adder {
	first, inner := w.next, s
	if s.wraps() {
		inner = s.parts[0]
	}
	present := w.present(inner, n)
	below := w.columns[first:w.next]
	switch {
	case !s.nullable():
		return present
	case s.form == sqlNull:
		valid := s.typ.Field(1).Offset
		return func(from address, rep int16) {
			if *(*bool)(offset(from, valid)) {
				present(from, rep)
			} else {
				missing(below, rep, n.Def-1)
			}
		}
	}
	return func(from address, rep int16) {
		// A pointer, a slice and a map each start with an address that is nil if they are.
		switch target := *(*address)(from); {
		case target == nil:
			missing(below, rep, n.Def-1)
		case s.form == pointer:
			present(target, rep)
		default:
			present(from, rep)
		}
	}
}

func (w *shredder) present(s *shape, n *parquetfile.Node) adder {
	switch s.form {
	case structure:
		return w.structure(s, n)
	case list:
		return w.list(s, n)
	case mapping:
		return w.mapping(s, n)
	}
	w.next++
	return w.single(s, w.columns[w.next-1])
}

func (w *shredder) structure(s *shape, n *parquetfile.Node) adder {
	members := make([]adder, len(s.parts))
	for i, part := range s.parts {
		members[i] = w.field(part, n.Children[i])
	}
	return func(from address, rep int16) {
		for i, add := range members {
			add(offset(from, s.fields[i].Offset), rep)
		}
	}
}

func (w *shredder) list(s *shape, n *parquetfile.Node) adder {
	first := w.next
	element, size := w.field(s.parts[0], n.Children[0]), s.typ.Elem().Size()
	below := w.columns[first:w.next]
	return func(from address, rep int16) {
		slice := (*sliceHeader)(from)
		if slice.len == 0 {
			missing(below, rep, n.Def)
		}
		for i := range slice.len {
			element(offset(slice.data, uintptr(i)*size), rep)
			rep = n.Rep + 1
		}
	}
}

func (w *shredder) mapping(s *shape, n *parquetfile.Node) adder {
	first, entry := w.next, n.Children[0].Children
	addKey, addValue := w.field(s.parts[0], entry[0]), w.field(s.parts[1], entry[1])
	below, order := w.columns[first:w.next], keyOrder(s.typ.Key())
	key, value := reflect.New(s.typ.Key()), reflect.New(s.typ.Elem())
	return func(from address, rep int16) {
		m := reflect.NewAt(s.typ, from).Elem()
		if m.Len() == 0 {
			missing(below, rep, n.Def)
		}
		keys := m.MapKeys()
		slices.SortFunc(keys, order)
		for _, k := range keys {
			key.Elem().Set(k)
			value.Elem().Set(m.MapIndex(k))
			addKey(key.UnsafePointer(), rep)
			addValue(value.UnsafePointer(), rep)
			rep = n.Rep + 1
		}
	}
}
