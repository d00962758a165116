package codec

import (
	"encoding/binary"
	"math"
	"reflect"
	"unsafe"
)

// A keyLayout is a compiled key type: its fields in order, with nested structs flattened.
type keyLayout []keyStep

type keyOp uint8

const (
	keyInteger keyOp = iota
	keyFloat
	keyBool
	keyString
	keyByteSlice
	keyByteArray
	keyOther
)

type keyStep struct {
	op           keyOp
	last         bool // nothing follows, so a string needs no end
	offset, size int
	flip         uint64 // the sign bit of a signed integer
	coder        keyCoder
}

// A keyCoder handles a part of a key that is too rare or too large for a keyLayout's own loops. Its form is prefix-free.
type keyCoder interface {
	encodeKey(dst []byte, p unsafe.Pointer) []byte
	decodeKey(src []byte, p unsafe.Pointer) (rest []byte, ok bool)
}

func (l keyLayout) encode(dst []byte, base unsafe.Pointer) []byte {
	for i := range l {
		s := &l[i]
		p := unsafe.Add(base, s.offset)
		switch s.op {
		case keyInteger:
			dst = appendBigEndian(dst, load(p, s.size)^s.flip, s.size)
		case keyFloat:
			dst = appendBigEndian(dst, orderFloat(load(p, s.size), s.size), s.size)
		case keyBool, keyByteArray:
			dst = append(dst, memory(p, s.size)...)
		case keyString:
			dst = s.appendText(dst, bytesOf(*(*string)(p)))
		case keyByteSlice:
			dst = s.appendText(dst, *(*[]byte)(p))
		case keyOther:
			dst = s.coder.encodeKey(dst, p)
		}
	}
	return dst
}

func (l keyLayout) decode(src []byte, base unsafe.Pointer) (rest []byte, ok bool) {
	for i := range l {
		s := &l[i]
		p := unsafe.Add(base, s.offset)
		var text []byte
		switch s.op {
		case keyString:
			text, src, ok = s.cutText(src)
			*(*string)(p) = alias(text)
		case keyByteSlice:
			text, src, ok = s.cutText(src)
			*(*[]byte)(p) = append([]byte(nil), text...)
		case keyOther:
			src, ok = s.coder.decodeKey(src, p)
		default:
			src, ok = s.decodeFixed(src, p)
		}
		if !ok {
			return nil, false
		}
	}
	return src, true
}

func (s *keyStep) decodeFixed(src []byte, p unsafe.Pointer) (rest []byte, ok bool) {
	if len(src) < s.size || s.op == keyBool && src[0] > 1 {
		return nil, false
	}
	switch s.op {
	case keyInteger:
		store(p, bigEndian(src[:s.size])^s.flip, s.size)
	case keyFloat:
		store(p, unorderFloat(bigEndian(src[:s.size]), s.size), s.size)
	default:
		copy(memory(p, s.size), src)
	}
	return src[s.size:], true
}

func (s *keyStep) appendText(dst, text []byte) []byte {
	if s.last {
		return append(dst, text...)
	}
	return AppendDelimited(dst, text)
}

func (s *keyStep) cutText(src []byte) (text, rest []byte, ok bool) {
	if s.last {
		return src, nil, true
	}
	return cutEscaped(src)
}

// load returns the bits of the number of the given size at p.
func load(p unsafe.Pointer, size int) uint64 {
	switch size {
	case 8:
		return *(*uint64)(p)
	case 4:
		return uint64(*(*uint32)(p))
	case 2:
		return uint64(*(*uint16)(p))
	default:
		return uint64(*(*uint8)(p))
	}
}

func store(p unsafe.Pointer, bits uint64, size int) {
	switch size {
	case 8:
		*(*uint64)(p) = bits
	case 4:
		*(*uint32)(p) = uint32(bits)
	case 2:
		*(*uint16)(p) = uint16(bits)
	default:
		*(*uint8)(p) = uint8(bits)
	}
}

func appendBigEndian(dst []byte, bits uint64, size int) []byte {
	switch size {
	case 8:
		return binary.BigEndian.AppendUint64(dst, bits)
	case 4:
		return binary.BigEndian.AppendUint32(dst, uint32(bits))
	case 2:
		return binary.BigEndian.AppendUint16(dst, uint16(bits))
	default:
		return append(dst, byte(bits))
	}
}

func bigEndian(b []byte) (bits uint64) {
	if len(b) == 8 {
		return binary.BigEndian.Uint64(b)
	}
	for _, c := range b {
		bits = bits<<8 | uint64(c)
	}
	return bits
}

// orderFloat maps a float's bits to an integer whose low size bytes sort as the key does.
func orderFloat(bits uint64, size int) uint64 {
	sign, infinity := uint64(signBit), math.Float64bits(math.Inf(1))
	if size == 4 {
		sign, infinity = 1<<31, uint64(math.Float32bits(float32(math.Inf(1))))
	}
	switch magnitude := bits &^ sign; {
	case magnitude > infinity:
		return math.MaxUint64
	case magnitude == 0 || bits&sign == 0:
		return magnitude | sign
	default:
		return ^bits
	}
}

// unorderFloat undoes orderFloat. All ones become a quiet NaN.
func unorderFloat(bits uint64, size int) uint64 {
	if sign := uint64(1) << (8*size - 1); bits&sign != 0 {
		return bits ^ sign
	}
	return ^bits
}

type keyArray struct {
	elem      keyLayout
	n, stride int
}

func (a keyArray) encodeKey(dst []byte, p unsafe.Pointer) []byte {
	for i := range a.n {
		dst = a.elem.encode(dst, unsafe.Add(p, i*a.stride))
	}
	return dst
}

func (a keyArray) decodeKey(src []byte, p unsafe.Pointer) (rest []byte, ok bool) {
	for i := range a.n {
		if src, ok = a.elem.decode(src, unsafe.Add(p, i*a.stride)); !ok {
			return nil, false
		}
	}
	return src, true
}

type keySlice struct {
	typ    reflect.Type
	elem   keyLayout
	stride int
}

func (s keySlice) encodeKey(dst []byte, p unsafe.Pointer) []byte {
	h := (*sliceHeader)(p)
	for i := range h.len {
		dst = s.elem.encode(append(dst, 1), unsafe.Add(h.data, i*s.stride))
	}
	return append(dst, 0)
}

func (s keySlice) decodeKey(src []byte, p unsafe.Pointer) (rest []byte, ok bool) {
	h := (*sliceHeader)(p)
	*h = sliceHeader{}
	for len(src) > 0 && src[0] == 1 {
		if h.len == h.cap {
			valueAt(s.typ, p).Grow(1)
		}
		h.len++
		if src, ok = s.elem.decode(src[1:], unsafe.Add(h.data, (h.len-1)*s.stride)); !ok {
			return nil, false
		}
	}
	if len(src) == 0 || src[0] != 0 {
		return nil, false
	}
	return src[1:], true
}
