package shuffle

import "unsafe"

// chain is the first and last of a key's rows, counted from 1.
type chain struct{ first, last uint32 }

// indexSlots is shared by all indexes, whose slots are alike.
var indexSlots Slots[chain]

// Index holds the build side of a hash join: rows by key, each key's in the
// order added. Once sealed, any number of probes may share it.
type Index[V any] struct {
	table table[chain]
	batch keyBatch
	rows  []indexed[V]
}

type indexed[V any] struct {
	value V
	next  uint32
}

// NewIndex returns an empty index.
func NewIndex[V any](seed uint64) *Index[V] {
	return &Index[V]{table: newTable(&indexSlots, seed), rows: make([]indexed[V], 1)}
}

// Add adds a row under a canonical key.
func (x *Index[V]) Add(key []byte, value V) {
	if len(x.rows) == cap(x.rows) {
		x.rows = append(make([]indexed[V], 0, 2*len(x.rows)), x.rows...)
	}
	x.rows = append(x.rows, indexed[V]{value: value})
	if x.batch.add(key); x.batch.n == BatchSize {
		x.Seal()
	}
}

// Seal makes every added row findable.
func (x *Index[V]) Seal() {
	b := &x.batch
	x.table.lookUp(b, true)
	for i := range b.n {
		row, rows := uint32(len(x.rows)-b.n+i), &x.table.slots[b.slots[i]].value
		if b.found[i] {
			x.rows[rows.last].next = row
		} else {
			rows.first = row
		}
		rows.last = row
	}
	b.reset()
}

// Size is the memory that the index holds, apart from what its rows refer to.
func (x *Index[V]) Size() int64 {
	return x.table.size() + int64(cap(x.rows))*int64(unsafe.Sizeof(indexed[V]{}))
}

// Rows is one more than the highest number that a [Match] can have.
func (x *Index[V]) Rows() int { return len(x.rows) }

// Match numbers a row of an index. Zero is no row.
type Match uint32

// Row returns a row, and the next with the same key.
func (x *Index[V]) Row(m Match) (value *V, next Match) {
	return &x.rows[m].value, Match(x.rows[m].next)
}

// Each calls fn with every key and its first row. The key lasts until fn returns.
func (x *Index[V]) Each(fn func(key []byte, first Match)) {
	x.table.each(func(key []byte, rows *chain) { fn(key, Match(rows.first)) })
}

// Close gives up the index's table. No probe may still be using it.
func (x *Index[V]) Close() { x.table.release() }

// Probe looks rows of type P up in an index, a batch at a time.
type Probe[P, V any] struct {
	index   *Index[V]
	batch   keyBatch
	rows    [BatchSize]P
	matches [BatchSize]Match
	visit   func(row *P, first Match)
}

// NewProbe returns a probe that calls visit with each row, in the order added,
// and the first of its matches.
func NewProbe[P, V any](index *Index[V], visit func(row *P, first Match)) *Probe[P, V] {
	return &Probe[P, V]{index: index, visit: visit}
}

// Add looks up a row by its canonical key, now or later.
func (p *Probe[P, V]) Add(key []byte, row P) {
	p.rows[p.batch.n%BatchSize] = row
	if p.batch.add(key); p.batch.n == BatchSize {
		p.Flush()
	}
}

// Flush looks up the rows that are waiting.
func (p *Probe[P, V]) Flush() {
	b, x := &p.batch, p.index
	x.table.lookUp(b, false)
	matches := p.matches[:b.n]
	for i := range matches {
		// An empty slot's chain starts at row zero, which is no match.
		matches[i] = Match(x.table.slots[b.slots[i]].value.first)
		b.touched += uint64(x.rows[matches[i]].next)
	}
	b.reset()
	for i, first := range matches {
		p.visit(&p.rows[i], first)
	}
}
