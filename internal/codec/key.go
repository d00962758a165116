package codec

import (
	"encoding/binary"
	"fmt"
	"reflect"
	"slices"
)

// Shape tells a hash table which keys it can encode by itself.
type Shape uint8

const (
	// General keys need [Key.Append].
	General Shape = iota
	// Text keys have kind string, and their canonical form is their bytes.
	Text
	// Signed64 keys have kind int or int64, and their canonical form is uint64(k)^1<<63, big-endian.
	Signed64
	// Unsigned64 keys have kind uint, uint64 or uintptr, and their canonical form is big-endian.
	Unsigned64
)

// Key gives values of K their canonical form: bytes whose equality and order are those of the keys, in every process.
// -0 equals 0; all NaNs are one key, which sorts last; a time.Time is its instant; netip types sort as their Compare
// methods do; false precedes true; complex numbers, structs, arrays and slices sort part by part; a nil slice equals
// an empty one; blank fields and marshalling methods are ignored. A Key is safe for concurrent use.
type Key[K any] struct {
	layout  keyLayout
	shape   Shape
	aliases bool
}

// KeyFor returns the key codec of K, or an error that names the field that cannot be part of a key.
func KeyFor[K any]() (*Key[K], error) {
	t := reflect.TypeFor[K]()
	if k, ok := keys.Load(t); ok {
		return k.(*Key[K]), nil
	}
	layout, aliases, err := compileKey(t)
	if err != nil {
		return nil, fmt.Errorf("%v cannot be a key: %w", t, err)
	}
	k, _ := keys.LoadOrStore(t, &Key[K]{layout: layout, shape: shapeOf(t.Kind()), aliases: aliases})
	return k.(*Key[K]), nil
}

func shapeOf(kind reflect.Kind) Shape {
	switch kind {
	case reflect.String:
		return Text
	case reflect.Int, reflect.Int64:
		return Signed64
	case reflect.Uint, reflect.Uint64, reflect.Uintptr:
		return Unsigned64
	default:
		return General
	}
}

// Append appends the canonical form of *key to dst. The form is not self-delimiting: store its length, or wrap it
// with [AppendDelimited].
func (k *Key[K]) Append(dst []byte, key *K) []byte {
	p := address(key)
	switch k.shape {
	case Text:
		return append(dst, *(*string)(p)...)
	case Signed64:
		return binary.BigEndian.AppendUint64(dst, *(*uint64)(p)^signBit)
	case Unsigned64:
		return binary.BigEndian.AppendUint64(dst, *(*uint64)(p))
	default:
		return k.layout.encode(dst, p)
	}
}

// Decode overwrites *key with the representative of the canonical form src: times are in UTC, zeros positive and
// empty slices nil. Strings may alias src.
func (k *Key[K]) Decode(src []byte, key *K) error {
	p := address(key)
	switch {
	case k.shape == Text:
		*(*string)(p) = alias(src)
	case k.shape == Signed64 && len(src) == 8:
		*(*uint64)(p) = binary.BigEndian.Uint64(src) ^ signBit
	default:
		if rest, ok := k.layout.decode(src, p); !ok || len(rest) > 0 {
			return failure[K]("decode the key", errDamaged)
		}
	}
	return nil
}

// Aliases reports whether decoded keys may point into the bytes that they came from.
func (k *Key[K]) Aliases() bool { return k.aliases }

// Lossless reports whether every key is the representative of its canonical form.
func (k *Key[K]) Lossless() bool {
	return !slices.ContainsFunc(k.layout, func(s keyStep) bool { return s.op == keyFloat || s.op == keyByteSlice || s.op == keyOther })
}

// Shape returns the shape of K.
func (k *Key[K]) Shape() Shape { return k.shape }
