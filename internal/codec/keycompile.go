package codec

import (
	"fmt"
	"reflect"
)

type keyCompiler struct {
	aliases bool
	open    map[reflect.Type]bool // slice types that are being compiled
}

func compileKey(t reflect.Type) (l keyLayout, aliases bool, err error) {
	c := keyCompiler{open: map[reflect.Type]bool{}}
	if err := c.add(&l, t, 0, ""); err != nil {
		return nil, false, err
	}
	if len(l) > 0 {
		l[len(l)-1].last = true
	}
	return l, c.aliases, nil
}

// add appends the steps for a t at the given offset.
func (c *keyCompiler) add(l *keyLayout, t reflect.Type, offset int, at path) error {
	size := int(t.Size())
	if size == 0 {
		return nil
	}
	s := keyStep{offset: offset, size: size}
	switch kind, known := t.Kind(), knownKeys[knownAs(t)]; {
	case known != nil:
		s.op, s.coder = keyOther, known
	case kind == reflect.Bool:
		s.op = keyBool
	case reflect.Int <= kind && kind <= reflect.Int64:
		s.op, s.flip = keyInteger, 1<<(8*size-1)
	case reflect.Uint <= kind && kind <= reflect.Uintptr:
		s.op = keyInteger
	case kind == reflect.Float32, kind == reflect.Float64:
		s.op = keyFloat
	case kind == reflect.Complex64, kind == reflect.Complex128:
		*l = append(*l, keyStep{op: keyFloat, offset: offset, size: size / 2})
		s = keyStep{op: keyFloat, offset: offset + size/2, size: size / 2}
	case kind == reflect.String:
		s.op, c.aliases = keyString, true
	case kind == reflect.Array && t.Elem().Kind() == reflect.Uint8:
		s.op = keyByteArray
	case kind == reflect.Slice && t.Elem().Kind() == reflect.Uint8:
		s.op = keyByteSlice
	case kind == reflect.Array:
		return c.addArray(l, t, offset, at)
	case kind == reflect.Slice:
		return c.addSlice(l, t, offset, at)
	case kind == reflect.Struct && !isHandle(t):
		return c.addStruct(l, t, offset, at)
	case kind == reflect.Pointer:
		return fmt.Errorf("%v is a pointer, whose address means nothing in another process; use the value itself", at)
	case kind == reflect.Map:
		return fmt.Errorf("%v is a map, which has no order; use a struct or a string", at)
	default:
		return refuse(t, at)
	}
	*l = append(*l, s)
	return nil
}

func (c *keyCompiler) addStruct(l *keyLayout, t reflect.Type, offset int, at path) error {
	if t.Field(0).PkgPath == "math/big" {
		return fmt.Errorf("%v is a %v, whose fields do not sort as the number does; use a fixed-width number or a string", at, t)
	}
	for f := range t.Fields() {
		if f.Name == "_" {
			continue
		}
		if err := c.add(l, f.Type, offset+int(f.Offset), at.field(f.Name)); err != nil {
			return err
		}
	}
	return nil
}

// addArray loops over all elements but the last, which is laid out in line as it may end the key.
func (c *keyCompiler) addArray(l *keyLayout, t reflect.Type, offset int, at path) error {
	array := keyArray{n: t.Len() - 1, stride: int(t.Elem().Size())}
	if err := c.add(&array.elem, t.Elem(), 0, at.element()); err != nil {
		return err
	}
	*l = append(*l, keyStep{op: keyOther, offset: offset, coder: array})
	for _, s := range array.elem {
		s.offset += offset + array.n*array.stride
		*l = append(*l, s)
	}
	return nil
}

func (c *keyCompiler) addSlice(l *keyLayout, t reflect.Type, offset int, at path) error {
	if c.open[t] {
		return fmt.Errorf("%v is of the recursive type %v; use a key of fixed depth, such as a path", at, t)
	}
	c.open[t] = true
	defer delete(c.open, t)
	slice := keySlice{typ: t, stride: int(t.Elem().Size())}
	err := c.add(&slice.elem, t.Elem(), 0, at.element())
	*l = append(*l, keyStep{op: keyOther, offset: offset, coder: slice})
	return err
}
