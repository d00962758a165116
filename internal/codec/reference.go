package codec

import (
	"encoding/binary"
	"reflect"
	"unsafe"
)

// arrayCoder handles arrays whose elements cannot move as one copy.
type arrayCoder struct {
	elem *layout
	n    int
}

func (c arrayCoder) encode(dst []byte, p unsafe.Pointer, w *walk) ([]byte, error) {
	return span{c.elem, p, c.n}.encode(dst, w)
}

func (c arrayCoder) decode(src []byte, p unsafe.Pointer, w *walk) ([]byte, error) {
	return span{c.elem, p, c.n}.decode(src, w)
}

func (c arrayCoder) clone(p unsafe.Pointer, w *walk) error { return span{c.elem, p, c.n}.clone(w) }

func (c arrayCoder) heapSize(p unsafe.Pointer, w *walk) int { return span{c.elem, p, c.n}.heapSize(w) }

type pointerCoder struct{ elem *layout }

func (c pointerCoder) target(p unsafe.Pointer) span { return span{c.elem, *(*unsafe.Pointer)(p), 1} }

func (c pointerCoder) encode(dst []byte, p unsafe.Pointer, w *walk) ([]byte, error) {
	s := c.target(p)
	if s.data == nil {
		return append(dst, 0), nil
	}
	return encodeTarget(append(dst, 1), s, w)
}

func (c pointerCoder) decode(src []byte, p unsafe.Pointer, w *walk) ([]byte, error) {
	if len(src) > 0 && src[0] == 0 {
		*(*unsafe.Pointer)(p) = nil
		return src[1:], nil
	}
	if len(src) == 0 || src[0] != 1 || !w.claim(src[1:], 1, c.elem.least) {
		return nil, errDamaged
	}
	*(*unsafe.Pointer)(p) = reflect.New(c.elem.typ).UnsafePointer()
	return decodeTarget(src[1:], c.target(p), w)
}

func (c pointerCoder) clone(p unsafe.Pointer, w *walk) error {
	origin := c.target(p)
	if origin.data == nil {
		return nil
	}
	*(*unsafe.Pointer)(p) = copyOf(c.elem.typ, origin.data).UnsafePointer()
	return cloneTarget(c.target(p), origin, w)
}

func (c pointerCoder) heapSize(p unsafe.Pointer, w *walk) int {
	s := c.target(p)
	if s.data == nil {
		return 0
	}
	return sizeOfTarget(s, w)
}

type sliceCoder struct {
	typ  reflect.Type
	elem *layout
}

func (c *sliceCoder) target(p unsafe.Pointer) span {
	h := (*sliceHeader)(p)
	return span{c.elem, h.data, h.len}
}

// allocate makes the slice at p a fresh one of n zero elements. Memory without pointers has no type to the
// collector, so words serve for any such element and spare the allocation of reflection's slice header.
func (c *sliceCoder) allocate(p unsafe.Pointer, n int) span {
	var data unsafe.Pointer
	switch {
	case c.elem.flat:
		data = unsafe.Pointer(unsafe.SliceData(make([]uint64, (n*c.elem.size+7)/8)))
	case c.elem.typ.Kind() == reflect.String:
		data = unsafe.Pointer(unsafe.SliceData(make([]string, n)))
	default:
		data = reflect.MakeSlice(c.typ, n, n).UnsafePointer()
	}
	*(*sliceHeader)(p) = sliceHeader{data, n, n}
	return span{c.elem, data, n}
}

func (c *sliceCoder) encode(dst []byte, p unsafe.Pointer, w *walk) ([]byte, error) {
	s := c.target(p)
	if s.data == nil {
		return append(dst, 0), nil
	}
	return encodeTarget(binary.AppendUvarint(dst, uint64(s.n)+1), s, w)
}

func (c *sliceCoder) decode(src []byte, p unsafe.Pointer, w *walk) ([]byte, error) {
	n, src, ok := cutLength(src)
	if ok && n < 0 {
		*(*sliceHeader)(p) = sliceHeader{}
		return src, nil
	}
	if !ok || !w.claim(src, n, c.elem.least) {
		return nil, errDamaged
	}
	return decodeTarget(src, c.allocate(p, n), w)
}

func (c *sliceCoder) clone(p unsafe.Pointer, w *walk) error {
	origin := c.target(p)
	if origin.data == nil {
		return nil
	}
	fresh := c.allocate(p, origin.n)
	switch {
	case c.elem.flat:
		copy(memory(fresh.data, fresh.bytes()), memory(origin.data, origin.bytes()))
	case c.elem.typ.Kind() == reflect.String:
		copy(unsafe.Slice((*string)(fresh.data), fresh.n), unsafe.Slice((*string)(origin.data), origin.n))
	default:
		reflect.Copy(reflect.SliceAt(c.elem.typ, fresh.data, fresh.n), reflect.SliceAt(c.elem.typ, origin.data, origin.n))
	}
	return cloneTarget(fresh, origin, w)
}

func (c *sliceCoder) heapSize(p unsafe.Pointer, w *walk) int { return sizeOfTarget(c.target(p), w) }

// encodeTarget encodes what a pointer or slice refers to, at once or later in the walk. The three functions below
// do likewise.
func encodeTarget(dst []byte, s span, w *walk) ([]byte, error) {
	if w.postpones(s) {
		return dst, w.postpone(s, s)
	}
	return s.encode(dst, w)
}

func decodeTarget(src []byte, s span, w *walk) ([]byte, error) {
	if w.postpones(s) {
		return src, w.postpone(s, s)
	}
	return s.decode(src, w)
}

func cloneTarget(fresh, origin span, w *walk) error {
	if w.postpones(fresh) {
		return w.postpone(fresh, origin)
	}
	return fresh.clone(w)
}

func sizeOfTarget(s span, w *walk) int {
	if !w.postpones(s) {
		return s.bytes() + s.heapSize(w)
	}
	if w.postpone(s, s) != nil {
		w.cyclic = true
	}
	return s.bytes()
}
