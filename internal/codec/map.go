package codec

import (
	"bytes"
	"encoding/binary"
	"errors"
	"reflect"
	"slices"
	"time"
	"unsafe"
)

// mapOverhead is roughly what a map costs before its first entry.
const mapOverhead = 48

var errSameKey = errors.New("two keys of a map became equal; use keys that differ in value, not only in address")

type mapCoder struct {
	typ       reflect.Type
	key, elem *layout
	order     keyLayout // empty if the map's keys have no canonical form
}

func newMapCoder(t reflect.Type, key, elem *layout) *mapCoder {
	c := &mapCoder{typ: t, key: key, elem: elem}
	if order, _, err := compileKey(t.Key()); err == nil {
		c.order = order
	}
	return c
}

// identity stands for the map at p in the search for cycles. A map is one pointer, nil for the nil map.
func (c *mapCoder) identity(p unsafe.Pointer) span { return span{c.elem, *(*unsafe.Pointer)(p), -1} }

// open returns the map at p in a form that does not refer to p, which may be on a stack.
func (c *mapCoder) open(p unsafe.Pointer) reflect.Value {
	return reflect.ValueOf(valueAt(c.typ, p).Interface())
}

// each calls fn with pointers to copies of every entry of m. They are overwritten by the next entry.
func (c *mapCoder) each(m reflect.Value, fn func(key, elem reflect.Value) error) error {
	key, elem := reflect.New(c.key.typ), reflect.New(c.elem.typ)
	for it := m.MapRange(); it.Next(); {
		key.Elem().SetIterKey(it)
		elem.Elem().SetIterValue(it)
		if err := fn(key, elem); err != nil {
			return err
		}
	}
	return nil
}

// encode sorts entries by canonical key and then by encoding, which settles NaNs, one instant in several zones,
// and keys without a canonical form.
func (c *mapCoder) encode(dst []byte, p unsafe.Pointer, w *walk) ([]byte, error) {
	m := c.open(p)
	if m.IsNil() {
		return append(dst, 0), nil
	}
	type entry struct{ start, body, end int } // in buf: the canonical key, then the encoded key and element
	var buf []byte
	entries := make([]entry, 0, m.Len())
	err := w.inMap(c.identity(p), func() error {
		return c.each(m, func(key, elem reflect.Value) (err error) {
			start := len(buf)
			buf = c.order.encode(buf, key.UnsafePointer())
			body := len(buf)
			if buf, err = w.encode(buf, c.key, key.UnsafePointer()); err != nil {
				return err
			}
			buf, err = w.encode(buf, c.elem, elem.UnsafePointer())
			entries = append(entries, entry{start, body, len(buf)})
			return err
		})
	})
	if err != nil {
		return nil, err
	}
	slices.SortFunc(entries, func(a, b entry) int {
		if order := bytes.Compare(buf[a.start:a.body], buf[b.start:b.body]); order != 0 {
			return order
		}
		return bytes.Compare(buf[a.body:a.end], buf[b.body:b.end])
	})
	dst = binary.AppendUvarint(dst, uint64(len(entries))+1)
	for _, e := range entries {
		dst = append(dst, buf[e.body:e.end]...)
	}
	return dst, nil
}

func (c *mapCoder) decode(src []byte, p unsafe.Pointer, w *walk) ([]byte, error) {
	n, src, ok := cutLength(src)
	if ok && n < 0 {
		*(*unsafe.Pointer)(p) = nil
		return src, nil
	}
	if !ok || c.key.size == 0 && n > 1 || !w.claim(src, n, c.key.least+c.elem.least) {
		return nil, errDamaged
	}
	m := reflect.MakeMapWithSize(c.typ, n)
	*(*unsafe.Pointer)(p) = m.UnsafePointer()
	key, elem := reflect.New(c.key.typ), reflect.New(c.elem.typ)
	err := w.inMap(c.identity(p), func() (err error) {
		for range n {
			if src, err = w.decode(src, c.key, key.UnsafePointer()); err != nil {
				return err
			}
			if src, err = w.decode(src, c.elem, elem.UnsafePointer()); err != nil {
				return err
			}
			if err = c.insert(m, key, elem); err != nil {
				return err
			}
		}
		return nil
	})
	return src, err
}

// insert adds an entry, and never replaces one.
func (c *mapCoder) insert(m, key, elem reflect.Value) error {
	if !c.key.flat && c.key.typ.Kind() != reflect.String && m.MapIndex(key.Elem()).IsValid() {
		separate(c.key.typ, key.UnsafePointer())
	}
	before := m.Len()
	m.SetMapIndex(key.Elem(), elem.Elem())
	if m.Len() == before {
		return errSameKey
	}
	return nil
}

// separate gives each time in the key at p a location of its own. Times that differed only in their monotonic
// readings or in the addresses of their locations thus stay different keys.
func separate(t reflect.Type, p unsafe.Pointer) {
	switch {
	case t.Size() == 0:
	case knownAs(t) == timeType:
		*(*time.Time)(p) = (*time.Time)(p).In(copyLocation((*time.Time)(p).Location()))
	case t == locationType:
		if loc := (**time.Location)(p); *loc != nil {
			*loc = copyLocation(*loc)
		}
	case t.Kind() == reflect.Struct:
		for f := range t.Fields() {
			separate(f.Type, unsafe.Add(p, f.Offset))
		}
	case t.Kind() == reflect.Array:
		for i := range t.Len() {
			separate(t.Elem(), unsafe.Add(p, uintptr(i)*t.Elem().Size()))
		}
	}
}

func (c *mapCoder) clone(p unsafe.Pointer, w *walk) error {
	m := c.open(p)
	if m.IsNil() {
		return nil
	}
	fresh := reflect.MakeMapWithSize(c.typ, m.Len())
	err := w.inMap(c.identity(p), func() error {
		return c.each(m, func(key, elem reflect.Value) error {
			if err := w.clone(c.key, key.UnsafePointer()); err != nil {
				return err
			}
			if err := w.clone(c.elem, elem.UnsafePointer()); err != nil {
				return err
			}
			return c.insert(fresh, key, elem)
		})
	})
	if err == nil {
		*(*unsafe.Pointer)(p) = fresh.UnsafePointer()
	}
	return err
}

func (c *mapCoder) heapSize(p unsafe.Pointer, w *walk) int {
	m := c.open(p)
	if m.IsNil() {
		return 0
	}
	// A slot has a control byte, and about a third of the slots are free.
	total := mapOverhead + m.Len()*(c.key.size+c.elem.size+1)*3/2
	if !c.key.deep && !c.elem.deep {
		return total
	}
	err := w.inMap(c.identity(p), func() error {
		return c.each(m, func(key, elem reflect.Value) error {
			if w != nil && w.cyclic {
				return errCyclic
			}
			total += w.heapSize(c.key, key.UnsafePointer()) + w.heapSize(c.elem, elem.UnsafePointer())
			return nil
		})
	})
	if err != nil {
		w.cyclic = true
	}
	return total
}
