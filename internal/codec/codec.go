package codec

import (
	"encoding/binary"
	"fmt"
	"reflect"
	"sync"
)

// Codec encodes, decodes, copies and measures values of T. It is safe for concurrent use.
type Codec[T any] struct {
	root *layout
	traits
	text bool // T is one string
	word bool // T is eight bytes that move as they are
}

var codecs, keys sync.Map // from reflect.Type to *Codec and *Key

// For returns the codec of T, or an error that names the field that cannot travel between processes.
func For[T any]() (*Codec[T], error) {
	t := reflect.TypeFor[T]()
	if c, ok := codecs.Load(t); ok {
		return c.(*Codec[T]), nil
	}
	root, traits, err := compile(t)
	if err != nil {
		return nil, fmt.Errorf("%v cannot travel between processes: %w", t, err)
	}
	c, _ := codecs.LoadOrStore(t, &Codec[T]{
		root:   root,
		traits: traits,
		text:   t.Kind() == reflect.String && root.steps[0].op == opString,
		word:   root.plain && root.size == 8,
	})
	return c.(*Codec[T]), nil
}

// Append appends the self-delimiting, deterministic encoding of *v to dst. It fails on a cyclic value or a failed
// MarshalBinary, and then returns dst at its old length.
func (c *Codec[T]) Append(dst []byte, v *T) ([]byte, error) {
	p := address(v)
	switch {
	case c.text:
		return appendString(dst, *(*string)(p)), nil
	case c.word:
		return append(dst, (*[8]byte)(p)[:]...), nil
	case c.root.plain:
		return append(dst, memory(p, c.root.size)...), nil
	}
	var out []byte
	var err error
	if c.recursive {
		out, err = new(walk).encode(dst, c.root, p)
	} else {
		out, err = c.root.encode(dst, p, nil)
	}
	if err != nil {
		return dst, failure[T]("encode", err)
	}
	return out, nil
}

// Decode overwrites *v with the value at the start of src, and returns the bytes after it. Strings alias src, which
// must stay unchanged while they live; slices, maps and pointers are fresh. After an error *v is unspecified.
func (c *Codec[T]) Decode(src []byte, v *T) (rest []byte, err error) {
	p := address(v)
	switch {
	case c.text && len(src) > 0 && src[0] < 0x80 && int(src[0]) < len(src):
		end := 1 + int(src[0])
		*(*string)(p) = alias(src[1:end])
		return src[end:], nil
	case c.word && len(src) >= 8:
		binary.LittleEndian.PutUint64((*[8]byte)(p)[:], binary.LittleEndian.Uint64(src))
		return src[8:], nil
	case c.root.plain && len(src) >= c.root.size:
		return src[copy(memory(p, c.root.size), src):], nil
	case c.recursive:
		rest, err = (&walk{unclaimed: len(src)}).decode(src, c.root, p)
	default:
		rest, err = c.root.decode(src, p, nil)
	}
	if err != nil {
		return nil, failure[T]("decode", err)
	}
	return rest, nil
}

// Clone replaces *v by a deep copy that shares nothing with it, not even the bytes of strings. It fails on a cyclic
// value, which it never changes beyond *v itself.
func (c *Codec[T]) Clone(v *T) error {
	if !c.root.deep {
		return nil
	}
	if err := c.newWalk().clone(c.root, address(v)); err != nil {
		return failure[T]("copy", err)
	}
	return nil
}

// HeapSize estimates the bytes that *v refers to, beyond its own size. It counts lengths, never capacities, so equal
// values have equal sizes. Of a cyclic value it counts only a part.
func (c *Codec[T]) HeapSize(v *T) int {
	switch {
	case c.text:
		return len(*(*string)(address(v)))
	case !c.root.deep:
		return 0
	}
	return c.newWalk().heapSize(c.root, address(v))
}

// Flat reports whether T holds no pointers of any kind.
func (c *Codec[T]) Flat() bool { return c.root.flat }

// Aliases reports whether decoded values may point into the bytes that they came from.
func (c *Codec[T]) Aliases() bool { return c.aliases }

// Mutable reports whether T holds slices, maps or pointers that a function could write through.
func (c *Codec[T]) Mutable() bool { return c.mutable }

func (c *Codec[T]) newWalk() *walk {
	if c.recursive {
		return new(walk)
	}
	return nil
}

// Marshal returns the encoding of v.
func Marshal[T any](v T) ([]byte, error) {
	c, err := For[T]()
	if err != nil {
		return nil, err
	}
	return c.Append(nil, &v)
}

// Unmarshal decodes b, which must hold exactly one value. Strings in the result alias b.
func Unmarshal[T any](b []byte) (T, error) {
	var v, zero T
	c, err := For[T]()
	if err != nil {
		return zero, err
	}
	rest, err := c.Decode(b, &v)
	if err != nil {
		return zero, err
	}
	if len(rest) > 0 {
		return zero, failure[T]("decode", fmt.Errorf("%d bytes follow the value: %w", len(rest), errDamaged))
	}
	return v, nil
}

func failure[T any](verb string, err error) error {
	return fmt.Errorf("cannot %s %v: %w", verb, reflect.TypeFor[T](), err)
}
