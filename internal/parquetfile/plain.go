package parquetfile

import (
	"encoding/binary"
	"errors"
	"math"
	"slices"

	"github.com/apache/arrow-go/v18/parquet"

	"github.com/gamelan-dataflow/gamelan/internal/batch"
)

// maxVector bounds the bytes of one vector, whose offsets have 32 bits.
const maxVector = 1 << 30

var (
	errHugeValues = errors.New("a few thousand of its values take over 1 GiB")
	errBadIndex   = errors.New("a value is not in the dictionary")
)

// inBytes reports whether a vector holds the type's values in Data.
func (t *Type) inBytes() bool {
	return t.binary() && t.Kind != Float && (t.Kind != Decimal || t.Length == 0 || t.Length > 8)
}

func (t *Type) newVector(room int) *batch.Vector {
	switch {
	case t.Kind == Float:
		return &batch.Vector{Floats: make([]float64, 0, room)}
	case t.inBytes():
		return &batch.Vector{Offsets: make([]int32, 1, room+1)}
	}
	return &batch.Vector{Ints: make([]int64, 0, room)}
}

// addTo adds the current value to a vector from newVector.
func (v *values) addTo(to *batch.Vector) {
	switch {
	case v.typ.Kind == Float:
		to.AddFloat(v.Float())
	case v.typ.inBytes():
		to.Data = append(to.Data, v.Bytes()...)
		to.Offsets, to.Len = append(to.Offsets, int32(len(to.Data))), to.Len+1
	case v.typ.binary():
		to.AddInt(shortDecimal(v.Bytes()))
	default:
		to.AddInt(v.Int())
	}
}

// shortDecimal reads from 1 to 8 bytes.
func shortDecimal(b []byte) int64 {
	n := int64(int8(b[0]))
	for _, digit := range b[1:] {
		n = n<<8 | int64(digit)
	}
	return n
}

// extend lengthens a slice by n, and returns the new part.
func extend[T any](s *[]T, n int) []T {
	*s = slices.Grow(*s, n)[:len(*s)+n]
	return (*s)[len(*s)-n:]
}

// plainValues is what is left of a page in the encoding PLAIN.
type plainValues struct {
	data []byte
	bit  int // of the next boolean
}

// read adds n values to a vector.
func (p *plainValues) read(t *Type, to *batch.Vector, n int) error {
	size := t.Length
	switch t.stored {
	case parquet.Types.Boolean:
		return p.booleans(to, n)
	case parquet.Types.ByteArray:
		return p.byteArrays(to, n)
	case parquet.Types.Int32, parquet.Types.Float:
		size = 4
	case parquet.Types.Int64, parquet.Types.Double:
		size = 8
	case parquet.Types.Int96:
		size = 12
	}
	if size <= 0 || n > len(p.data)/size {
		return errShortPage
	}
	data := p.data[:n*size]
	p.data, to.Len = p.data[n*size:], to.Len+n
	switch {
	case t.Kind == Float:
		plainFloats(extend(&to.Floats, n), data, size)
	case t.inBytes():
		if len(to.Data)+len(data) > maxVector {
			return errHugeValues
		}
		for i := range n {
			to.Offsets = append(to.Offsets, int32(len(to.Data)+(i+1)*size))
		}
		to.Data = append(to.Data, data...)
	case t.binary():
		out := extend(&to.Ints, n)
		for i := range out {
			out[i] = shortDecimal(data[i*size:][:size])
		}
	case size == 4:
		plainInt32s(extend(&to.Ints, n), data, t.mask32())
	default:
		plainInt64s(extend(&to.Ints, n), data)
	}
	return nil
}

func plainInt32s(out []int64, data []byte, mask int64) {
	for ; len(out) >= 4 && len(data) >= 16; out, data = out[4:], data[16:] {
		a, b := int64(binary.LittleEndian.Uint64(data)), int64(binary.LittleEndian.Uint64(data[8:]))
		out[0], out[1], out[2], out[3] = int64(int32(a))&mask, a>>32&mask, int64(int32(b))&mask, b>>32&mask
	}
	for i := range out {
		out[i] = int64(int32(binary.LittleEndian.Uint32(data[4*i:]))) & mask
	}
}

func plainInt64s(out []int64, data []byte) {
	le := binary.LittleEndian
	for ; len(out) >= 4 && len(data) >= 32; out, data = out[4:], data[32:] {
		out[0], out[1], out[2], out[3] = int64(le.Uint64(data)), int64(le.Uint64(data[8:])), int64(le.Uint64(data[16:])), int64(le.Uint64(data[24:]))
	}
	for i := range out {
		out[i] = int64(le.Uint64(data[8*i:]))
	}
}

func plainFloats(out []float64, data []byte, size int) {
	le := binary.LittleEndian
	switch size {
	case 8:
		for i := range out {
			out[i] = math.Float64frombits(le.Uint64(data[8*i:]))
		}
	case 4:
		for i := range out {
			out[i] = float64(math.Float32frombits(le.Uint32(data[4*i:])))
		}
	default:
		for i := range out {
			out[i] = halfFloat(le.Uint16(data[2*i:]))
		}
	}
}

func (p *plainValues) booleans(to *batch.Vector, n int) error {
	if p.bit+n > 8*len(p.data) {
		return errShortPage
	}
	out := extend(&to.Ints, n)
	for i := range out {
		out[i] = int64(p.data[(p.bit+i)>>3] >> ((p.bit + i) & 7) & 1)
	}
	p.bit, to.Len = p.bit+n, to.Len+n
	return nil
}

// byteArrays finds the lengths first, so as to allocate once.
func (p *plainValues) byteArrays(to *batch.Vector, n int) error {
	if n > len(p.data)/4 {
		return errShortPage
	}
	data, ends, start := p.data, extend(&to.Offsets, n), len(to.Data)
	at, end := 0, start
	for i := range ends {
		if at+4 > len(data) {
			return errShortPage
		}
		size := int(binary.LittleEndian.Uint32(data[at:]))
		at, end = at+4+size, end+size
		ends[i] = int32(end)
	}
	if at > len(data) {
		return errShortPage
	} else if end > maxVector {
		return errHugeValues
	}
	extend(&to.Data, end-start)
	out := to.Data
	for _, end := range ends {
		data = data[4+copy(out[start:end], data[4:]):]
		start = int(end)
	}
	p.data, to.Len = data, to.Len+n
	return nil
}

// cell holds a short value of a dictionary, to be copied without a call.
type cell [32]byte

// dictionary is the values that a chunk's pages refer to.
type dictionary struct {
	*batch.Vector
	shortest, longest int
	cells             []cell // each value, if all are short
}

func newDictionary(t *Type, page []byte, n int) (*dictionary, error) {
	d, values := &dictionary{Vector: t.newVector(0), shortest: math.MaxInt}, plainValues{data: page}
	if err := values.read(t, d.Vector, n); err != nil || !t.inBytes() {
		return d, err
	}
	for i := range n {
		d.shortest, d.longest = min(d.shortest, len(d.Bytes(i))), max(d.longest, len(d.Bytes(i)))
	}
	const mostCells = 1 << 15
	if d.longest <= len(cell{}) && n <= mostCells {
		d.cells = make([]cell, n)
		for i := range d.cells {
			copy(d.cells[i][:], d.Bytes(i))
		}
	}
	return d, nil
}

// gather adds the listed values to a vector.
func (d *dictionary) gather(to *batch.Vector, indexes []uint32) error {
	to.Len += len(indexes)
	switch {
	case d.Floats != nil:
		return gather(extend(&to.Floats, len(indexes)), d.Floats, indexes)
	case d.Ints != nil:
		return gather(extend(&to.Ints, len(indexes)), d.Ints, indexes)
	case d.shortest == 1 && d.longest == 1:
		ends, start := extend(&to.Offsets, len(indexes)), int32(len(to.Data))
		for i := range ends {
			ends[i] = start + int32(i) + 1
		}
		return gather(extend(&to.Data, len(indexes)), d.Data, indexes)
	}
	return d.gatherBytes(to, indexes)
}

func gather[T any](out, from []T, indexes []uint32) error {
	out = out[:len(indexes)]
	for i, index := range indexes {
		if int(index) >= len(from) {
			return errBadIndex
		}
		out[i] = from[index]
	}
	return nil
}

func (d *dictionary) gatherBytes(to *batch.Vector, indexes []uint32) error {
	ends, offsets, start := extend(&to.Offsets, len(indexes))[:len(indexes)], d.Offsets, len(to.Data)
	end := start
	for i, index := range indexes {
		if int(index)+1 >= len(offsets) {
			return errBadIndex
		}
		end += int(offsets[int(index)+1] - offsets[index])
		ends[i] = int32(end)
	}
	if end > maxVector {
		return errHugeValues
	}
	out, cells := slices.Grow(to.Data, end-start+len(cell{}))[:end+len(cell{})], d.cells
	if to.Data = out[:end]; cells == nil {
		for i, index := range indexes {
			copy(out[start:], d.Bytes(int(index)))
			start = int(ends[i])
		}
		return nil
	}
	// What a cell has past its value is overwritten by the next.
	for i, index := range indexes {
		value := cells[index]
		*(*cell)(out[start:]) = value
		start = int(ends[i])
	}
	return nil
}
