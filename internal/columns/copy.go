package columns

import (
	"reflect"
	"unsafe"
)

// Copier returns a function that copies f, which must be a field of T, from one
// row to another.
func Copier[T any](f Field) func(to, from *T) {
	switch f.Type.Kind() {
	case reflect.String:
		return copyAs[T, string](f.Offset)
	case reflect.Int:
		return copyAs[T, int](f.Offset)
	case reflect.Int64:
		return copyAs[T, int64](f.Offset)
	case reflect.Pointer:
		return copyAs[T, unsafe.Pointer](f.Offset)
	}
	return func(to, from *T) {
		reflect.ValueOf(to).Elem().FieldByIndex(f.Index).Set(reflect.ValueOf(from).Elem().FieldByIndex(f.Index))
	}
}

func copyAs[T, V any](offset uintptr) func(to, from *T) {
	return func(to, from *T) {
		*(*V)(unsafe.Add(unsafe.Pointer(to), offset)) = *(*V)(unsafe.Add(unsafe.Pointer(from), offset))
	}
}
