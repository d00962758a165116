package accum

import (
	"bytes"
	"cmp"
	"slices"
	"unsafe"

	"github.com/gamelan-dataflow/gamelan/internal/batch"
	"github.com/gamelan-dataflow/gamelan/internal/rel"
	"github.com/gamelan-dataflow/gamelan/internal/scalar"
)

// extreme keeps the least or the greatest value. Of equals it keeps the last.
type extreme[T any] struct {
	heap
	typ  rel.Type
	sign int // 1 for the greatest, and -1 for the least

	at      func(v *batch.Vector, i int) T
	put     func(v *batch.Vector, value T)
	compare func(a, b T) int
	// keep, if set, copies a value in place of an earlier one.
	keep func(old, value T) T
}

type best[T any] struct {
	value T
	seen  bool
}

func newExtreme(t rel.Type, sign int) Accumulator {
	switch storage := (&batch.Vector{Type: t}).Storage(); {
	case t.Kind == rel.Decimal:
		return of(&extreme[scalar.Decimal]{
			typ: t, sign: sign, compare: scalar.Decimal.Compare,
			at: func(v *batch.Vector, i int) (d scalar.Decimal) {
				d.Units, d.Scale = v.Decimal(i)
				return d
			},
			put: func(v *batch.Vector, d scalar.Decimal) { v.AddDecimal(d.Units, d.Scale) },
		})
	case storage == batch.InFloats:
		return of(&extreme[float64]{
			typ: t, sign: sign, compare: scalar.CompareFloats, put: (*batch.Vector).AddFloat,
			at: func(v *batch.Vector, i int) float64 { return v.Floats[i] },
		})
	case storage == batch.InSpans:
		return of(&extreme[rel.Span]{
			typ: t, sign: sign, compare: scalar.CompareSpans,
			at:  func(v *batch.Vector, i int) rel.Span { return v.Spans[i] },
			put: func(v *batch.Vector, s rel.Span) { v.Add(rel.Value{Type: t, Span: s}) },
		})
	case storage == batch.InData:
		r := &textExtreme{extreme: extreme[[]byte]{
			typ: t, sign: sign, compare: bytes.Compare, at: (*batch.Vector).Bytes, put: addBytes,
		}}
		r.keep = r.copyOver
		return of(r)
	}
	return of(&intExtreme{extreme[int64]{
		typ: t, sign: sign, compare: cmp.Compare[int64], put: (*batch.Vector).AddInt,
		at: func(v *batch.Vector, i int) int64 { return v.Ints[i] },
	}})
}

func (r *extreme[T]) offer(s *best[T], value T) {
	if s.seen && r.sign*r.compare(value, s.value) < 0 {
		return
	}
	if r.keep != nil {
		value = r.keep(s.value, value)
	}
	*s = best[T]{value, true}
}

func (r *extreme[T]) add(states []best[T], groups []int32, values *batch.Vector) error {
	for i, group := range groups {
		r.offer(&states[group], r.at(values, i))
	}
	return nil
}

func (r *extreme[T]) merge(into, from *best[T]) error {
	if from.seen {
		r.offer(into, from.value)
	}
	return nil
}

func (r *extreme[T]) save(states []best[T]) []*batch.Vector {
	out := batch.NewVector(r.typ, len(states))
	for i := range states {
		r.addTo(out, &states[i])
	}
	return []*batch.Vector{out}
}

func (r *extreme[T]) load(states []best[T], in []*batch.Vector) {
	for i := range states {
		states[i] = best[T]{r.at(in[0], i), !in[0].Null(i)}
	}
}

func (r *extreme[T]) addTo(out *batch.Vector, s *best[T]) {
	if s.seen {
		r.put(out, s.value)
	} else {
		out.AddNull()
	}
}

func (r *extreme[T]) result(out *batch.Vector, s *best[T]) error {
	r.addTo(out, s)
	return nil
}

func (r *extreme[T]) resultType() rel.Type { return r.typ }

// intExtreme spares the commonest types two calls a row.
type intExtreme struct{ extreme[int64] }

func (r *intExtreme) add(states []best[int64], groups []int32, values *batch.Vector) error {
	flip := int64(r.sign >> 1) // inverting every bit reverses the order
	for i, n := range values.Ints[:len(groups)] {
		if s := &states[groups[i]]; !s.seen || n^flip > s.value^flip {
			*s = best[int64]{n, true}
		}
	}
	return nil
}

// textExtreme keeps many texts to an allocation.
type textExtreme struct {
	extreme[[]byte]
	chunk []byte // what is left of the latest
}

func (r *textExtreme) copyOver(old, text []byte) []byte {
	const largestChunk = 16 << 10
	if len(text) > cap(old) {
		// By doubling, a group leaves behind less room than it has.
		size := max(len(text), 2*cap(old))
		if size > len(r.chunk) {
			r.chunk = make([]byte, max(size, min(r.bytes, largestChunk)))
			r.bytes += len(r.chunk)
		}
		old, r.chunk = r.chunk[:size:size], r.chunk[size:]
	}
	return append(old[:0], text...)
}

func addBytes(v *batch.Vector, text []byte) {
	if cap(v.Data)-len(v.Data) < len(text) {
		v.Data = slices.Grow(v.Data, len(v.Data)+len(text))
	}
	v.AddText(unsafe.String(unsafe.SliceData(text), len(text))) // AddText copies it at once
}
