package parquet

import (
	"errors"
	"fmt"
	"reflect"

	"github.com/gamelan-dataflow/gamelan/internal/columns"
	"github.com/gamelan-dataflow/gamelan/internal/parquetfile"
)

// maxRow bounds the memory of the lists and maps of one row, since a few bytes
// of levels can claim billions of elements.
const maxRow = 256 << 20

// A filler sets the zero value at an address from the cursors' current
// entries, and moves the cursors past them.
type filler func(to address)

// assembler compiles the fillers of one file, and holds what they find wrong with a row.
type assembler struct {
	scan *parquetfile.Scan
	// cursors are those that fillers read, in the order of compilation, so that a node's lie together.
	cursors []*parquetfile.Cursor

	room      int // what is left of maxRow
	bad       error
	badColumn string
}

func (a *assembler) reject(n *parquetfile.Node, err error) {
	if a.bad == nil {
		a.bad, a.badColumn = err, n.Path
	}
}

// span is the cursors below a node. Any of them tells whether the node is NULL or goes on.
type span []*parquetfile.Cursor

// skip passes over a node that is NULL or empty at level def.
func (s span) skip(def int16) {
	for _, c := range s {
		if c.Def() != def {
			c.Disagree()
		}
		c.Skip()
	}
}

// continues reports whether the list whose elements repeat at level rep has another.
func (s span) continues(rep int16) bool {
	next := s[0].Rep()
	for _, c := range s[1:] {
		if c.Rep() != next {
			c.Disagree()
		}
	}
	return next >= rep
}

// field compiles a filler for a node that may be NULL.
func (a *assembler) field(s *shape, n *parquetfile.Node) (filler, error) {
	first := len(a.cursors)
	present, err := a.present(s, n)
	if err != nil {
		return nil, err
	}
	below, defined := span(a.cursors[first:]), n.Def
	if !n.Optional && n.Form != parquetfile.Leaf {
		return present, nil
	}
	lead, null := below[0], error(nil)
	if !s.nullable() {
		null = fmt.Errorf("NULL does not fit in the field %s (use *%v or sql.Null[%[2]v])", s.name, s.typ)
	}
	return func(to address) {
		def := lead.Def()
		if def >= defined {
			present(to)
			return
		} else if !n.Optional || def != defined-1 {
			lead.Disagree()
		}
		if below.skip(def); null != nil {
			a.reject(n, null)
		}
	}, nil
}

// present compiles a filler for a node that is known not to be NULL. It adds at least one cursor.
func (a *assembler) present(s *shape, n *parquetfile.Node) (filler, error) {
	switch {
	case s.wraps():
		return a.wrapped(s, n)
	case n.Form == parquetfile.Leaf:
		c := a.cursor(n)
		if store := a.converter(s, c); store != nil {
			return store, nil
		}
	case s.form == structure && n.Form == parquetfile.Struct:
		first := len(a.cursors)
		fill, err := a.structure(s, n)
		if err == nil && len(a.cursors) == first {
			err = fmt.Errorf("column %q is %v, and has none of the fields of %s", n.Path, n, s.name)
		}
		return fill, err
	case s.form == list && n.Form != parquetfile.Struct:
		return a.list(s, n)
	case s.form == mapping && n.Form == parquetfile.Map:
		return a.mapping(s, n)
	}
	return nil, fmt.Errorf("column %q is %v, which the field %s cannot hold as %v; use %s", n.Path, n, s.name, s.typ, suitableType(n))
}

func (a *assembler) cursor(leaf *parquetfile.Node) *parquetfile.Cursor {
	c := a.scan.Cursor(leaf)
	a.cursors = append(a.cursors, c)
	return c
}

func (a *assembler) wrapped(s *shape, n *parquetfile.Node) (filler, error) {
	fill, err := a.present(s.parts[0], n)
	if s.form == sqlNull {
		valid := s.typ.Field(1).Offset
		return func(to address) {
			*(*bool)(offset(to, valid)) = true
			fill(to)
		}, err
	}
	values := newSlab(s.typ.Elem())
	return func(to address) {
		value := values.next()
		*(*address)(to) = value
		fill(value)
	}, err
}

func (a *assembler) structure(s *shape, n *parquetfile.Node) (filler, error) {
	positions, err := columns.Match(s.fields, n.Names())
	if missing := (*columns.MissingError)(nil); errors.As(err, &missing) {
		err = fmt.Errorf(`%w; name the column in the tag, as in parquet:"name", or add ",optional" to leave this %v zero`, err, missing.Field.Type)
	}
	if err != nil && n.Path != "" {
		return nil, fmt.Errorf("in column %q, %w", n.Path, err)
	} else if err != nil {
		return nil, err
	}
	type member struct {
		fill   filler
		offset uintptr
	}
	var members []member
	for i, position := range positions {
		if position >= 0 {
			fill, err := a.field(s.parts[i], n.Children[position])
			if err != nil {
				return nil, err
			}
			members = append(members, member{fill, s.fields[i].Offset})
		}
	}
	return func(to address) {
		for _, m := range members {
			m.fill(offset(to, m.offset))
		}
	}, nil
}

// repeat returns a filler that calls add for each element of a list or map, which weighs size bytes.
func (a *assembler) repeat(n *parquetfile.Node, below span, size uintptr, add filler) filler {
	tooLarge := fmt.Errorf("the row's lists and maps take over %d MiB", maxRow>>20)
	return func(to address) {
		if def := below[0].Def(); def <= n.Def {
			below.skip(n.Def)
			return
		}
		for more := true; more; more = below.continues(n.Rep + 1) {
			if a.room -= int(size); a.room >= 0 {
				add(to)
				continue
			}
			a.reject(n, tooLarge)
			for _, c := range below {
				for c.Skip(); c.Rep() > n.Rep; {
					c.Skip()
				}
			}
			return
		}
	}
}

func (a *assembler) list(s *shape, n *parquetfile.Node) (filler, error) {
	first := len(a.cursors)
	element, err := a.field(s.parts[0], n.Children[0])
	if err != nil {
		return nil, err
	}
	size, empty := s.typ.Elem().Size(), reflect.MakeSlice(s.typ, 0, 0).UnsafePointer()
	elements := a.repeat(n, a.cursors[first:], size, func(to address) {
		slice := (*sliceHeader)(to)
		if slice.len == slice.cap {
			reflect.NewAt(s.typ, to).Elem().Grow(4)
		}
		slice.len++
		element(offset(slice.data, uintptr(slice.len-1)*size))
	})
	return func(to address) {
		slice := (*sliceHeader)(to)
		slice.data = empty
		elements(to)
		slice.cap = slice.len // rows are shared, so an append must not write in place
	}, nil
}

func (a *assembler) mapping(s *shape, n *parquetfile.Node) (filler, error) {
	first := len(a.cursors)
	var fill [2]filler
	var entry [2]reflect.Value
	for i, part := range s.parts {
		var err error
		if fill[i], err = a.field(part, n.Children[0].Children[i]); err != nil {
			return nil, err
		}
		entry[i] = reflect.New(part.typ).Elem()
	}
	var m reflect.Value
	entries := a.repeat(n, a.cursors[first:], s.typ.Key().Size()+s.typ.Elem().Size(), func(address) {
		for i, v := range entry {
			v.SetZero()
			fill[i](v.Addr().UnsafePointer())
		}
		before := m.Len()
		if m.SetMapIndex(entry[0], entry[1]); m.Len() == before && a.bad == nil {
			a.reject(n, fmt.Errorf("the key %v is there twice (read the map as a slice of structs with the fields Key and Value)", entry[0]))
		}
	})
	return func(to address) {
		m = reflect.MakeMap(s.typ)
		reflect.NewAt(s.typ, to).Elem().Set(m)
		entries(to)
	}, nil
}
