package eval

import (
	"errors"
	"slices"

	"github.com/gamelan-dataflow/gamelan/internal/batch"
	"github.com/gamelan-dataflow/gamelan/internal/rel"
	"github.com/gamelan-dataflow/gamelan/internal/scalar"
)

// maxText is the most bytes that an expression may make for one batch. It keeps
// offsets far from overflowing, and a mistaken count from exhausting memory.
const maxText = 256 << 20

var errTooLong = errors.New("requested length too large: an expression may make at most 256 MiB of text for a batch of rows")

// operand is a vector of values, or a single value that stands for all rows.
type operand struct {
	*batch.Vector
	mask int // of an index: 0 for a single value, and otherwise every bit
}

func many(v *batch.Vector) operand { return operand{v, -1} }

func single(value rel.Value) operand { return operand{batch.Repeat(value, 1), 0} }

func (o operand) single() bool        { return o.mask == 0 }
func (o operand) null(i int) bool     { return o.Null(i & o.mask) }
func (o operand) int(i int) int64     { return o.Ints[i&o.mask] }
func (o operand) float(i int) float64 { return o.Floats[i&o.mask] }
func (o operand) text(i int) string   { return o.Text(i & o.mask) }
func (o operand) span(i int) rel.Span { return o.Spans[i&o.mask] }

func (o operand) decimal(i int) scalar.Decimal {
	units, scale := o.Decimal(i & o.mask)
	return scalar.Decimal{Units: units, Scale: scale}
}

// expand returns a vector of n values.
func (o operand) expand(n int) (*batch.Vector, error) {
	if !o.single() {
		return o.Vector, nil
	}
	if len(o.Data)*n > maxText {
		return nil, errTooLong
	}
	return o.Take(make([]int32, n)), nil
}

// plain reports whether the values are int64s with one scale, and returns that.
// The scale of what is not a decimal is 0.
func (o operand) plain() (scale int, ok bool) {
	if o.Storage() != batch.InInts {
		return 0, false
	}
	if !o.FreeScale() {
		return int(o.Type.Scale), true
	}
	scale = -1
	for i, s := range o.Scales {
		if int(s) != scale && !o.Null(i) {
			if scale >= 0 {
				return 0, false
			}
			scale = int(s)
		}
	}
	return max(scale, 0), true
}

// allValid returns the validity of n values that are NULL where any argument is.
func allValid(args []operand, n int) (valid []byte) {
	for _, arg := range args {
		switch {
		case arg.Valid == nil:
		case arg.single():
			if arg.Null(0) {
				return make([]byte, (n+7)/8)
			}
		case valid == nil:
			valid = arg.Valid
		default:
			valid = slices.Clone(valid[:(n+7)/8])
			for i := range valid {
				valid[i] &= arg.Valid[i]
			}
		}
	}
	return valid
}

// sized returns n values of any content, in the given memory if there is enough.
func sized[T any](values []T, n int) []T {
	if cap(values) < n {
		return make([]T, n)
	}
	return values[:n]
}

// fill sets the values of out that are not NULL, which are in the given slice.
func fill[T any](out *batch.Vector, values *[]T, f func(i int) (T, error)) (err error) {
	*values = sized(*values, out.Len)
	for i := 0; i < out.Len && err == nil; i++ {
		if !out.Null(i) {
			(*values)[i], err = f(i)
		}
	}
	return err
}

func fillInts(out *batch.Vector, f func(i int) (int64, error)) error { return fill(out, &out.Ints, f) }

// fillDecimals is like fill, and fits each value to the type of out.
func fillDecimals(out *batch.Vector, f func(i int) (scalar.Decimal, error)) error {
	values := batch.NewVector(out.Type, out.Len)
	for i := range out.Len {
		var d scalar.Decimal
		if !out.Null(i) {
			var err error
			if d, err = f(i); err != nil {
				return err
			}
			if d, err = d.Fit(out.Type); err != nil {
				return err
			}
		}
		values.AddDecimal(d.Units, d.Scale)
	}
	out.Ints, out.Wide, out.Scales = values.Ints, values.Wide, values.Scales
	return nil
}

// fillText is like fill, with a function that appends each value.
func fillText(out *batch.Vector, f func(dst []byte, i int) ([]byte, error)) (err error) {
	const sample = 32 // values, from which to guess the room for the rest
	out.Offsets = make([]int32, out.Len+1)
	for i := range out.Len {
		if i == sample {
			out.Data = slices.Grow(out.Data, min(len(out.Data)*out.Len/sample, batch.Bytes))
		}
		if !out.Null(i) {
			if out.Data, err = f(out.Data, i); err != nil {
				return err
			}
			if len(out.Data) > maxText {
				return errTooLong
			}
		}
		out.Offsets[i+1] = int32(len(out.Data))
	}
	return nil
}
