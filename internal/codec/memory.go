package codec

import (
	"encoding/binary"
	"errors"
	"reflect"
	"unsafe"
)

var errDamaged = errors.New("the bytes are cut short, damaged or of another type")

// sliceHeader is the layout of every slice. Its typed pointer keeps the collector's write barrier.
type sliceHeader struct {
	data     unsafe.Pointer
	len, cap int
}

// never is always false, which the compiler cannot know; sink is therefore never assigned.
var (
	never bool
	sink  any //nolint:unused // exists only for escape analysis to see an assignment
)

// address returns v without making *v escape, which would cost callers an allocation a row. This is sound because
// no step stores the address or shows it to users' code, and because all that *v refers to is made to escape.
func address[T any](v *T) unsafe.Pointer {
	if never {
		sink = *v
	}
	return hide(unsafe.Pointer(v))
}

// hide is the identity, opaque to escape analysis. The directives keep the stack from moving while the pointer is
// an integer. It must be converted back: one that is read from memory as a pointer may stay an integer to the
// compiler, and is then left behind when the stack moves.
//
//go:nosplit
//go:nocheckptr
//go:norace
func hide(p unsafe.Pointer) unsafe.Pointer {
	x := uintptr(p)
	return unsafe.Pointer(x) //nolint:govet // the stack cannot have moved
}

// memory views n bytes that hold no pointers, so that they move as one copy.
func memory(p unsafe.Pointer, n int) []byte { return unsafe.Slice((*byte)(p), n) }

// alias views immutable bytes as a string. An empty string points nowhere, so that it pins nothing.
func alias(b []byte) string {
	if len(b) == 0 {
		return ""
	}
	return unsafe.String(&b[0], len(b))
}

// bytesOf views a string as bytes, which must only be read.
func bytesOf(s string) []byte { return unsafe.Slice(unsafe.StringData(s), len(s)) }

// valueAt gives settable access to the t at p, even if it is an unexported field. The result must not outlive the call
// that was given p.
func valueAt(t reflect.Type, p unsafe.Pointer) reflect.Value { return reflect.NewAt(t, p).Elem() }

// copyOf returns a pointer to a shallow copy, on the heap, of the t at p.
func copyOf(t reflect.Type, p unsafe.Pointer) reflect.Value {
	v := reflect.New(t)
	v.Elem().Set(valueAt(t, p))
	return v
}

func appendString(dst []byte, s string) []byte {
	if len(s) < 0x80 {
		return append(append(dst, byte(len(s))), s...)
	}
	return append(binary.AppendUvarint(dst, uint64(len(s))), s...)
}

// cutString undoes appendString. The string aliases src.
func cutString(src []byte) (s string, rest []byte, ok bool) {
	n, width := binary.Uvarint(src)
	if width <= 0 || n > uint64(len(src)-width) {
		return "", nil, false
	}
	end := width + int(n)
	return alias(src[width:end]), src[end:], true
}

// cutLength reads the length of a slice or map, which is -1 for nil.
func cutLength(src []byte) (n int, rest []byte, ok bool) {
	u, width := binary.Uvarint(src)
	if width <= 0 || u > 1<<63 {
		return 0, nil, false
	}
	return int(u - 1), src[width:], true
}
