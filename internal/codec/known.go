package codec

import (
	"net/netip"
	"reflect"
	"time"
	"unsafe"
)

var (
	timeType     = reflect.TypeFor[time.Time]()
	locationType = reflect.TypeFor[*time.Location]()
	addrType     = reflect.TypeFor[netip.Addr]()
	addrPortType = reflect.TypeFor[netip.AddrPort]()
	prefixType   = reflect.TypeFor[netip.Prefix]()

	knownTypes = []reflect.Type{timeType, locationType, addrType, addrPortType, prefixType}
)

// knownCoders handle the standard types whose pointers mean something in one process only.
var knownCoders = map[reflect.Type]coder{
	timeType:     immutable[time.Time]{appendTime, cutTime},
	locationType: immutable[*time.Location]{appendLocation, cutLocation},
	addrType:     immutable[netip.Addr]{appendAddr, cutAddr},
	addrPortType: immutable[netip.AddrPort]{appendAddrPort, cutAddrPort},
	prefixType:   immutable[netip.Prefix]{appendPrefix, cutPrefix},
}

// knownKeys are the canonical forms of those that can be keys.
var knownKeys = map[reflect.Type]keyCoder{
	timeType:     immutable[time.Time]{appendInstant, cutInstant},
	addrType:     immutable[netip.Addr]{appendAddr, cutAddr},
	addrPortType: immutable[netip.AddrPort]{appendAddrPort, cutAddrPort},
	prefixType:   immutable[netip.Prefix]{appendPrefixKey, cutPrefixKey},
}

// knownAs returns the standard type that t is or is defined over, or nil.
func knownAs(t reflect.Type) reflect.Type {
	for _, known := range knownTypes {
		if t.Kind() == known.Kind() && t.ConvertibleTo(known) {
			return known
		}
	}
	return nil
}

// immutable handles a type that refers only to memory that is shared and never changed, so that a plain copy is a clone.
type immutable[T any] struct {
	put func(dst []byte, v T) []byte
	cut func(src []byte) (v T, rest []byte, ok bool)
}

func (c immutable[T]) encodeKey(dst []byte, p unsafe.Pointer) []byte { return c.put(dst, *(*T)(p)) }

func (c immutable[T]) decodeKey(src []byte, p unsafe.Pointer) (rest []byte, ok bool) {
	*(*T)(p), rest, ok = c.cut(src)
	return rest, ok
}

func (c immutable[T]) encode(dst []byte, p unsafe.Pointer, _ *walk) ([]byte, error) {
	return c.encodeKey(dst, p), nil
}

func (c immutable[T]) decode(src []byte, p unsafe.Pointer, _ *walk) ([]byte, error) {
	rest, ok := c.decodeKey(src, p)
	if !ok {
		return nil, errDamaged
	}
	return rest, nil
}

func (immutable[T]) clone(unsafe.Pointer, *walk) error { return nil }

func (immutable[T]) heapSize(unsafe.Pointer, *walk) int { return 0 }
