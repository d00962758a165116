// Package statestore is the folder in which a stream keeps what spans its
// batches, on a disk or on S3. It knows no row type.
//
//	_commit.json   the [Record] of the last batch; replacing it is the commit
//	_lock          held by the one runner
//	segments/      immutable sorted files, named after the batch that wrote them
//	outbox/        committed rows on their way to a database
//
// A table of keys is a list of runs, oldest first, of which the newest to hold a
// key has its value. A run is segments that cover disjoint ranges of the keys'
// hashes. Since shuffles divide keys by the same ranges, any number of tasks can
// share a table, and each batch may use another number.
//
// A segment is a line that names its format, and two sections: entries and
// timers. A section is blocks of about 4 KiB, and then their index:
//
//	record  uvarint length of the key, uvarint length of the value, key, value
//	index   for each block: its first key's first 8 bytes, its end (8), its checksum (4)
//	entry   key: XXH3 of the canonical key (8), that key
//	        value: 0 if deleted; 1 and the row; or 2, when it is due (8) and the row
//	timer   key: when an entry is due (8), that entry's key; no value
//
// Numbers are big-endian, times with their sign flipped. Rows and canonical keys
// are as package codec has them. The record has the sections' places.
//
// It is an engine part, not offered to users: it may change in any release.
package statestore
