// Package codec turns rows and keys into bytes and back. It is an engine part, not offered to users, and imports
// nothing else of the project.
//
// A type is compiled once into a list of steps over field offsets, so that no reflection runs per row except for
// maps, marshalling methods and allocation. Both formats are for little-endian 64-bit machines. The state
// of streams is stored in them, so a change in either needs a new version of package statestore's format.
//
// A row (see [Codec]) is its fields in order, without padding:
//
//	number      its bytes in memory
//	bool        0 or 1
//	string      uvarint length, bytes
//	pointer     0 for nil, or 1 and the value
//	slice, map  uvarint 0 for nil, or length+1 and the elements; entries in key order
//	time.Time   seconds (8), nanoseconds (4), zone
//	marshaler   uvarint length, the bytes of MarshalBinary
//
// In a recursive type, what a pointer or slice refers to follows the value that holds it, last reference first,
// so that a long list needs no deep stack.
//
// A key (see [Key]) is its fields in order, in a form that sorts as bytes:
//
//	integer     big-endian, the sign bit flipped
//	float       big-endian; negative numbers inverted, others with the sign bit set; NaN all ones
//	string      0x00 written as 0x00 0xFF, and ended by 0x00 0x01; in last position just its bytes
//	slice       1 before each element, and 0 at the end; a slice of bytes as a string
//	time.Time   seconds since year 1 (8), nanoseconds (4)
//
// # Use of unsafe
//
// Unexported fields cannot be reached otherwise, and reflection costs too much per row. Every unsafe.Pointer here
// points at a value of the type that its step was compiled from, and is converted only to that type, to one of
// the same layout, or to bytes where the memory holds no pointers. Other uses give their own reason.
package codec
