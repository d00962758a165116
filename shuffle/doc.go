// Package shuffle holds rows between tasks and beyond memory: the block
// format, and the combining table, sorter and merge that fill and read blocks.
// It knows no graph and no network.
//
// A block is a sequence of independent frames, each of which belongs to one
// numbered segment. In a file, all integers are little-endian:
//
//	file   = frame* entry* footer
//	frame  = checksum:8 stored:4 raw:4 rows:4 compression:1 payload
//	entry  = segment:4 size:4 rows:4 offset:8     one a frame, by segment
//	footer = checksum:8 entries:4 "GBL" version:1
//
// A frame's checksum (XXH3) covers the rest of the frame, and the footer's
// covers the entries. Between processes, a span of segments travels as
//
//	stream = bytes:8 rows:8 frame*
//
// so that a reader can tell a whole span from one that was cut short.
//
// A payload is rows back to back. A keyed row, or record, is
//
//	record = keyLength:uvarint valueLength:uvarint key value
//
// where the key is in the canonical form that decides hash, equality and order.
//
// It is an engine part, not offered to users: it may change in any release.
package shuffle
