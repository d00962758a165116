package codec

import (
	"encoding/binary"
	"reflect"
	"strings"
	"unsafe"
)

// A layout is a compiled type: its fields, with nested structs flattened and adjacent numbers merged.
type layout struct {
	typ   reflect.Type
	steps []step
	size  int
	least int  // bytes in the shortest encoding
	flat  bool // holds no pointers
	plain bool // the encoding is the memory
	deep  bool // refers to memory that a clone must copy
}

type op uint8

const (
	opCopy op = iota // size bytes as they are
	opBool
	opString
	opCoder
)

type step struct {
	op           op
	offset, size int
	coder        coder
}

// A coder handles a kind of field that is too rare or too large for a layout's own loops. The walk is nil unless the
// row's type is recursive.
type coder interface {
	encode(dst []byte, p unsafe.Pointer, w *walk) ([]byte, error)
	decode(src []byte, p unsafe.Pointer, w *walk) (rest []byte, err error)
	clone(p unsafe.Pointer, w *walk) error
	heapSize(p unsafe.Pointer, w *walk) int
}

func (l *layout) encode(dst []byte, base unsafe.Pointer, w *walk) ([]byte, error) {
	for i := range l.steps {
		s := &l.steps[i]
		p := unsafe.Add(base, s.offset)
		switch s.op {
		case opCopy:
			if s.size == 8 {
				dst = binary.LittleEndian.AppendUint64(dst, binary.LittleEndian.Uint64((*[8]byte)(p)[:]))
			} else {
				dst = append(dst, memory(p, s.size)...)
			}
		case opBool:
			dst = append(dst, *(*byte)(p))
		case opString:
			dst = appendString(dst, *(*string)(p))
		case opCoder:
			var err error
			if dst, err = s.coder.encode(dst, p, w); err != nil {
				return nil, err
			}
		}
	}
	return dst, nil
}

func (l *layout) decode(src []byte, base unsafe.Pointer, w *walk) ([]byte, error) {
	for i := range l.steps {
		s := &l.steps[i]
		p := unsafe.Add(base, s.offset)
		switch s.op {
		case opCopy:
			if len(src) < s.size {
				return nil, errDamaged
			}
			if s.size == 8 {
				*(*[8]byte)(p) = [8]byte(src)
			} else {
				copy(memory(p, s.size), src)
			}
			src = src[s.size:]
		case opBool:
			if len(src) == 0 || src[0] > 1 {
				return nil, errDamaged
			}
			*(*bool)(p), src = src[0] == 1, src[1:]
		case opString:
			if len(src) > 0 && src[0] < 0x80 && int(src[0]) < len(src) {
				end := 1 + int(src[0])
				*(*string)(p), src = alias(src[1:end]), src[end:]
				continue
			}
			var ok bool
			if *(*string)(p), src, ok = cutString(src); !ok {
				return nil, errDamaged
			}
		case opCoder:
			var err error
			if src, err = s.coder.decode(src, p, w); err != nil {
				return nil, err
			}
		}
	}
	return src, nil
}

// clone replaces all that the value at base refers to by copies.
func (l *layout) clone(base unsafe.Pointer, w *walk) error {
	for i := range l.steps {
		s := &l.steps[i]
		p := unsafe.Add(base, s.offset)
		switch s.op {
		case opString:
			*(*string)(p) = strings.Clone(*(*string)(p))
		case opCoder:
			if err := s.coder.clone(p, w); err != nil {
				return err
			}
		}
	}
	return nil
}

func (l *layout) heapSize(base unsafe.Pointer, w *walk) int {
	total := 0
	for i := range l.steps {
		s := &l.steps[i]
		p := unsafe.Add(base, s.offset)
		switch s.op {
		case opString:
			total += len(*(*string)(p))
		case opCoder:
			total += s.coder.heapSize(p, w)
		}
	}
	return total
}

// A span is n adjacent values: an array, the elements of a slice, or the target of a pointer.
type span struct {
	elem *layout
	data unsafe.Pointer
	n    int
}

func (s span) at(i int) unsafe.Pointer { return unsafe.Add(s.data, i*s.elem.size) }

func (s span) bytes() int { return s.n * s.elem.size }

func (s span) encode(dst []byte, w *walk) (_ []byte, err error) {
	if s.elem.plain {
		return append(dst, memory(s.data, s.bytes())...), nil
	}
	for i := 0; i < s.n && err == nil; i++ {
		dst, err = s.elem.encode(dst, s.at(i), w)
	}
	return dst, err
}

func (s span) decode(src []byte, w *walk) (_ []byte, err error) {
	if s.elem.plain {
		if len(src) < s.bytes() {
			return nil, errDamaged
		}
		return src[copy(memory(s.data, s.bytes()), src):], nil
	}
	for i := 0; i < s.n && err == nil; i++ {
		src, err = s.elem.decode(src, s.at(i), w)
	}
	return src, err
}

func (s span) clone(w *walk) (err error) {
	for i := 0; s.elem.deep && i < s.n && err == nil; i++ {
		err = s.elem.clone(s.at(i), w)
	}
	return err
}

func (s span) heapSize(w *walk) int {
	total := 0
	for i := 0; s.elem.deep && i < s.n; i++ {
		total += s.elem.heapSize(s.at(i), w)
	}
	return total
}
