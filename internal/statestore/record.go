package statestore

import (
	"encoding/json"
	"fmt"
	"iter"
	"slices"
	"time"

	"github.com/gamelan-dataflow/gamelan/internal/codec"
	"github.com/gamelan-dataflow/gamelan/internal/output"
	"github.com/gamelan-dataflow/gamelan/internal/storage"
)

const version = 1

// Record is all that one batch commits: how far its sources were read, the
// state that follows from them, and the output that is then published.
type Record struct {
	Version   int       `json:"gamelan_stream"`
	Stream    string    `json:"stream"` // the name of the job
	ID        string    `json:"id"`     // tells this folder's stream from its namesakes
	Batch     int64     `json:"batch"`  // 0 before the first
	Committed time.Time `json:"committed"`

	Sources  map[string]Source `json:"sources,omitempty"`
	States   map[string]State  `json:"states,omitempty"`
	Outputs  []output.Held     `json:"outputs,omitempty"`
	Outboxes []string          `json:"outboxes,omitempty"`
}

// Source is how far a source has been read: to a position, or the files taken.
type Source struct {
	Type     *codec.Form `json:"type,omitempty"`
	Position []byte      `json:"position,omitempty"`
	Taken    Table       `json:"taken,omitempty"`
	Root     string      `json:"root,omitempty"` // where the names of those start
}

// State is a table of keys, with what it takes to read it.
type State struct {
	Kind  string     `json:"kind"` // what gives the rows their meaning, as a message would put it
	Key   codec.Form `json:"key"`
	Value codec.Form `json:"value"`
	Table Table      `json:"table,omitempty"`
	Keys  int64      `json:"keys"`

	// Clock is in nanoseconds since 1970. Every live entry is due later.
	Clock int64 `json:"clock"`
	Late  int64 `json:"late,omitempty"` // rows, of all batches
}

// Table is runs, oldest first.
type Table []Run

// Run is segments in the order of their ranges.
type Run []Segment

// Segment describes one file.
type Segment struct {
	Name string `json:"name"`
	Size int64  `json:"size"`
	ETag string `json:"etag,omitempty"`
	Range
	Entries  Section `json:"entries"`
	Timers   Section `json:"timers,omitzero"`
	FirstDue int64   `json:"first_due,omitempty"`
	LastDue  int64   `json:"last_due,omitempty"`

	File storage.File `json:"-"` // set by [Folder.Locate]
}

// Section says where a segment's blocks and their index are.
type Section struct {
	Start int64  `json:"start"`
	Index int64  `json:"index"`
	End   int64  `json:"end"`
	Sum   uint32 `json:"sum"` // of the index
}

// Segments yields the table's segments.
func (t Table) Segments() iter.Seq[*Segment] {
	return func(yield func(*Segment) bool) {
		for _, run := range t {
			for i := range run {
				if !yield(&run[i]) {
					return
				}
			}
		}
	}
}

// Size is the bytes of the table's files.
func (t Table) Size() (size int64) {
	for s := range t.Segments() {
		size += s.Size
	}
	return size
}

// Files returns the table's files, which must have been located.
func (t Table) Files() (files []storage.File) {
	for s := range t.Segments() {
		files = append(files, s.File)
	}
	return files
}

// Kept returns how many of the oldest runs the next write leaves alone. It takes
// the others into its own run.
//
// A run is merged once the newer ones have three times its size, so an entry is
// rewritten about once each time its run grows fourfold. The oldest is merged as
// soon as they match it, which bounds the room that dead entries take.
func (t Table) Kept() int {
	const least, ratio = 8 << 10, 3
	kept, newer := len(t), int64(0)
	for i := range slices.Backward(t) {
		size := max(t[i:i+1].Size(), least)
		if newer >= ratio*size || i == 0 && newer >= size {
			kept = i
		}
		newer += size
	}
	return kept
}

// Replace returns the table with a run in the place of all but the kept ones.
func (t Table) Replace(kept int, run Run) Table {
	if len(run) == 0 {
		return t[:kept:kept]
	}
	return append(t[:kept:kept], run)
}

func (r *Record) tables() (all Table) {
	for _, s := range r.Sources {
		all = append(all, s.Taken...)
	}
	for _, s := range r.States {
		all = append(all, s.Table...)
	}
	return all
}

// sealed is the record's file. The sum catches damage that is still JSON.
type sealed struct {
	Sum    uint32          `json:"sum"`
	Record json.RawMessage `json:"record"`
}

func (r Record) encode() ([]byte, error) {
	r.Version = version
	text, err := json.Marshal(r)
	return fmt.Appendf(nil, "{\"sum\":%d,\"record\":%s}\n", checksum(text), text), err
}

func parseRecord(path string, data []byte) (r Record, err error) {
	var file sealed
	if err = json.Unmarshal(data, &file); err == nil {
		err = json.Unmarshal(file.Record, &r)
	}
	switch {
	case r.Version > version:
		return Record{}, fmt.Errorf("%s has format version %d, and this release reads version %d; upgrade", path, r.Version, version)
	case err != nil || file.Sum != checksum(file.Record):
		return Record{}, damaged(path)
	}
	return r, nil
}

func damaged(path string) error {
	return fmt.Errorf("%s is damaged; restore the stream's state folder from a copy, or start again with an empty one", path)
}
