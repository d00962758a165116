package codec

import (
	"fmt"
	"reflect"
	"strings"
)

// traits are facts about all the types that a row can reach.
type traits struct {
	aliases, mutable, recursive bool
}

type compiler struct {
	traits
	layouts map[reflect.Type]*layout
	open    map[reflect.Type]bool // layouts that are still being filled
}

func compile(t reflect.Type) (*layout, traits, error) {
	c := compiler{layouts: map[reflect.Type]*layout{}, open: map[reflect.Type]bool{}}
	l, err := c.layoutOf(t, "")
	return l, c.traits, err
}

// layoutOf returns the one layout of t. In a recursive type it may be unfinished, and is not to be read yet.
func (c *compiler) layoutOf(t reflect.Type, at path) (*layout, error) {
	if l, ok := c.layouts[t]; ok {
		c.recursive = c.recursive || c.open[t]
		return l, nil
	}
	l := new(layout)
	c.layouts[t], c.open[t] = l, true
	defer delete(c.open, t)
	return l, c.fill(l, t, at)
}

func (c *compiler) fill(l *layout, t reflect.Type, at path) error {
	*l = layout{typ: t, size: int(t.Size()), flat: isFlat(t)}
	err := c.add(l, t, 0, at)
	l.plain = l.size == 0 || len(l.steps) == 1 && l.steps[0].op == opCopy && l.steps[0].size == l.size
	return err
}

// add appends the steps for a t at the given offset.
func (c *compiler) add(l *layout, t reflect.Type, offset int, at path) error {
	if t.Size() == 0 {
		return nil
	}
	known := knownAs(t)
	if known != t && marshalsItself(t) {
		flat := isFlat(t)
		c.mutable = c.mutable || !flat
		l.addCoder(offset, marshalerCoder{typ: t, flat: flat, appends: appendsItself(t)}, 1, !flat)
		return nil
	}
	if known != nil {
		l.addCoder(offset, knownCoders[known], 1, false)
		return nil
	}
	switch kind := t.Kind(); {
	case kind == reflect.Bool:
		l.steps = append(l.steps, step{op: opBool, offset: offset})
		l.least++
	case isNumber(kind):
		l.addCopy(offset, int(t.Size()))
	case kind == reflect.String:
		l.steps = append(l.steps, step{op: opString, offset: offset})
		l.least++
		l.deep, c.aliases = true, true
	case kind == reflect.Struct && !isHandle(t):
		for f := range t.Fields() {
			if err := c.add(l, f.Type, offset+int(f.Offset), at.field(f.Name)); err != nil {
				return err
			}
		}
	case kind == reflect.Array:
		return c.addArray(l, t, offset, at)
	case kind == reflect.Pointer, kind == reflect.Slice, kind == reflect.Map:
		coder, err := c.reference(t, at)
		c.mutable = true
		l.addCoder(offset, coder, 1, true)
		return err
	default:
		return refuse(t, at)
	}
	return nil
}

func (c *compiler) addArray(l *layout, t reflect.Type, offset int, at path) error {
	// The element's facts are needed now, so it gets a layout of its own.
	elem := new(layout)
	if err := c.fill(elem, t.Elem(), at.element()); err != nil {
		return err
	}
	if elem.plain {
		l.addCopy(offset, int(t.Size()))
	} else {
		l.addCoder(offset, arrayCoder{elem, t.Len()}, t.Len()*elem.least, elem.deep)
	}
	return nil
}

func (c *compiler) reference(t reflect.Type, at path) (coder, error) {
	switch t.Kind() {
	case reflect.Pointer:
		elem, err := c.layoutOf(t.Elem(), at)
		return pointerCoder{elem}, err
	case reflect.Slice:
		elem, err := c.layoutOf(t.Elem(), at.element())
		return &sliceCoder{t, elem}, err
	}
	key, err := c.layoutOf(t.Key(), at+"[key]")
	if err != nil {
		return nil, err
	}
	elem, err := c.layoutOf(t.Elem(), at.element())
	return newMapCoder(t, key, elem), err
}

func (l *layout) addCopy(offset, size int) {
	l.least += size
	if n := len(l.steps); n > 0 {
		if last := &l.steps[n-1]; last.op == opCopy && last.offset+last.size == offset {
			last.size += size
			return
		}
	}
	l.steps = append(l.steps, step{op: opCopy, offset: offset, size: size})
}

func (l *layout) addCoder(offset int, c coder, least int, deep bool) {
	l.steps = append(l.steps, step{op: opCoder, offset: offset, coder: c})
	l.least += least
	l.deep = l.deep || deep
}

func isNumber(k reflect.Kind) bool { return reflect.Int <= k && k <= reflect.Complex128 }

func isFlat(t reflect.Type) bool {
	switch kind := t.Kind(); {
	case t.Size() == 0:
		return true
	case kind == reflect.Array:
		return isFlat(t.Elem())
	case kind == reflect.Struct:
		for f := range t.Fields() {
			if !isFlat(f.Type) {
				return false
			}
		}
		return true
	default:
		return kind == reflect.Bool || isNumber(kind)
	}
}

// isHandle reports whether t is a unique.Handle or is defined over one. Its meaning is its address in one process.
func isHandle(t reflect.Type) bool {
	return t.Kind() == reflect.Struct && t.NumField() > 0 && t.Field(0).PkgPath == "unique"
}

// A path leads from a row to one of its parts, such as ".Items[].Name".
type path string

func (p path) field(name string) path { return p + "." + path(name) }

func (p path) element() path { return p + "[]" }

// String names the part as the subject of a sentence.
func (p path) String() string {
	if name, ok := strings.CutPrefix(string(p), "."); ok {
		return "field " + name
	}
	if p == "" {
		return "it"
	}
	return "element " + string(p)
}

// refuse explains why a t can be part of neither a row nor a key.
func refuse(t reflect.Type, at path) error {
	switch t.Kind() {
	case reflect.Func:
		return fmt.Errorf("%v is a func; keep data in rows, and call the function from the operator's closure", at)
	case reflect.Chan:
		return fmt.Errorf("%v is a channel; keep data in rows, and make channels inside the operator", at)
	case reflect.Interface:
		return fmt.Errorf("%v is an interface (%v); use a concrete type, such as a string for an error", at, t)
	case reflect.Struct:
		return fmt.Errorf("%v is a unique.Handle, which has a meaning in one process only; store its Value", at)
	default:
		return fmt.Errorf("%v is an unsafe.Pointer; store the value that it points to", at)
	}
}
