package parquet

import (
	"reflect"
	"strings"
	"unsafe"
)

// address points at a value of the type that a shape was made from. Fields are
// reached by address and offset because reflection on each value would cost
// more than decoding it. An address is converted only to that type, or to one
// of the same layout.
type address = unsafe.Pointer

func offset(a address, bytes uintptr) address { return unsafe.Add(a, bytes) }

func bytesAt(a address, n int) []byte { return unsafe.Slice((*byte)(a), n) }

// sliceHeader is the layout of every slice.
type sliceHeader struct {
	data     address
	len, cap int
}

// slabBytes is how much is allocated at once for small values. A value that is kept pins no more.
const slabBytes = 2 << 10

// slab hands out zero values of one type.
type slab struct {
	slice      reflect.Type
	size       uintptr
	free       address
	used, room int
}

func newSlab(t reflect.Type) *slab { return &slab{slice: reflect.SliceOf(t), size: t.Size()} }

func (s *slab) next() address {
	if s.used == s.room {
		s.used, s.room = 0, min(2*s.room, slabBytes/int(s.size))+1
		s.free = reflect.MakeSlice(s.slice, s.room, s.room).UnsafePointer()
	}
	s.used++
	return offset(s.free, uintptr(s.used-1)*s.size)
}

// textSlab makes strings that share allocations.
type textSlab struct{ block strings.Builder }

func (s *textSlab) copyOf(b []byte) string {
	if len(b) > slabBytes/8 {
		return string(b)
	}
	if s.block.Cap()-s.block.Len() < len(b) {
		s.block.Reset()
		s.block.Grow(slabBytes)
	}
	s.block.Write(b)
	return s.block.String()[s.block.Len()-len(b):]
}
