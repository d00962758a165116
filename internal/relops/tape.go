package relops

import (
	"github.com/gamelan-dataflow/gamelan/internal/batch"
	"github.com/gamelan-dataflow/gamelan/internal/piece"
	"github.com/gamelan-dataflow/gamelan/internal/rel"
	"github.com/gamelan-dataflow/gamelan/shuffle"
)

// room is memory that tapes share.
type room struct {
	worker
	free int
	buf  []byte
}

// tape is numbered batches, which go to disk once their room is full.
type tape struct {
	room  *room
	types []rel.Type
	shelf *shuffle.Shelf
	slots []slot

	rows, held int
}

type slot struct {
	batch.Batch // has no rows if it is on the shelf
	place       shuffle.Place
}

func (r *room) tape(types []rel.Type) *tape {
	return &tape{room: r, types: types, shelf: r.t.Scratch.Shelf()}
}

func (t *tape) add(b batch.Batch) { t.set(len(t.slots), b) }

// set fills a slot with a batch that has rows.
func (t *tape) set(i int, b batch.Batch) {
	for len(t.slots) <= i {
		t.slots = append(t.slots, slot{})
	}
	const vectorSize = 200
	r, size := t.room, b.Size()+vectorSize*(1+len(b.Columns))
	if t.rows += b.Len; size <= r.free {
		t.slots[i].Batch, t.held, r.free = b, t.held+size, r.free-size
		return
	}
	var err error
	r.buf = piece.Append(r.buf[:0], b)
	t.slots[i].place, err = t.shelf.Put(r.buf)
	r.t.CheckIO(r.op, err)
}

func (t *tape) get(i int) batch.Batch {
	r := t.room
	if r.t.Poll(); t.slots[i].Len > 0 {
		return t.slots[i].Batch
	}
	data, err := t.shelf.Get(t.slots[i].place)
	r.t.CheckIO(r.op, err)
	return piece.Decode(data, t.types)
}

// each pushes the rows in order, though not always in the same batches.
func (t *tape) each(emit sink) {
	g := gatherer{batch.NewBuilder(t.types), emit}
	for i := range t.slots {
		g.add(t.get(i))
	}
	g.flush()
}

func (t *tape) close() {
	t.shelf.Close()
	t.room.free += t.held
	t.slots, t.held = nil, 0
}

// fanOut is how many parts a spill has.
const fanOut = 16

// spill divides rows among tapes on disk by their keys. Spills of one depth
// divide keys alike, and those of another depth divide them afresh.
type spill struct {
	*scatter
	tapes [fanOut]*tape
}

func newSpill(w worker, types []rel.Type, keys []int, depth int) *spill {
	s, disk := &spill{}, &room{worker: w}
	for i := range s.tapes {
		s.tapes[i] = disk.tape(types)
	}
	s.scatter = newScatter(types, keys, fanOut, w.memory()/4, func(part int, b batch.Batch) { s.tapes[part].add(b) })
	s.hasher.Seed = uint64(depth + 1)
	return s
}
