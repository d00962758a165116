package eval

import (
	"errors"
	"fmt"
	"math"
	"strconv"
	"unsafe"

	"github.com/gamelan-dataflow/gamelan/internal/batch"
	"github.com/gamelan-dataflow/gamelan/internal/rel"
	"github.com/gamelan-dataflow/gamelan/internal/scalar"
)

// casts holds conversions by the [signature] of their argument and their result.
var casts = map[string]kernel{
	"ii": castToInt, "fi": castToInt, "ni": castToInt, "bi": castToInt, "ib": castToBool,
	"if": castToFloat, "ff": castToFloat, "nf": castToFloat,
	"in": castToDecimal, "fn": castToDecimal, "nn": castToDecimal,
	"ds": castToTimestamp, "sd": castToDate,
}

func conversion(arg node, from, to rel.Type) (node, error) {
	if sameValues(from, to) {
		if c, ok := arg.(column); ok {
			return column{c.at, to}, nil
		}
		return relabel{arg, to}, nil
	}
	classes := string([]byte{class(from.Kind), class(to.Kind)})
	c := &call{typ: to, args: []node{arg}, kernel: casts[classes], fromDate: classes == "ds"}
	switch {
	case classes[1] == 't':
		c.kernel = castToText
	case classes[0] == 't':
		c.kernel = castFromText
	case c.kernel == nil:
		return nil, fmt.Errorf("cannot cast type %s to %s", from, to)
	}
	lend(c.args)
	return c, nil
}

// sameValues reports whether a cast leaves every value as it is stored.
func sameValues(from, to rel.Type) bool {
	if class(from.Kind) != class(to.Kind) {
		return false
	}
	switch to.Kind {
	case rel.Decimal:
		return from.Scale == to.Scale && from.Precision <= to.Precision
	case rel.Char:
		return from.Kind == rel.Char && (to.Length == 0 || from.Length > 0 && from.Length <= to.Length)
	}
	return !to.Kind.Number() || from.Kind <= to.Kind
}

// relabel is a cast that changes only the type.
type relabel struct {
	arg node
	typ rel.Type
}

func (r relabel) eval(b batch.Batch, rows []int32) (operand, error) {
	values, err := r.arg.eval(b, rows)
	if err != nil {
		return operand{}, err
	}
	return operand{retyped(values.Vector, r.typ), values.mask}, nil
}

// copyExact tries to cast by copying int64s.
func copyExact(out *batch.Vector, a operand) bool {
	scale, ok := a.plain()
	if !ok || a.single() {
		return false
	}
	out.Ints = append(out.Ints[:0], a.Ints...)
	return settle(out, scale)
}

func castToBool(out *batch.Vector, args []operand) error {
	return fillInts(out, func(i int) (int64, error) { return int64(one(args[0].int(i) != 0)), nil })
}

func castToInt(out *batch.Vector, args []operand) error {
	a := args[0]
	if copyExact(out, a) {
		return nil
	}
	return fillChecked(out, func(i int) (int64, bool, error) {
		switch kind := a.Type.Kind; {
		case kind.Float():
			f := math.RoundToEven(a.float(i))
			return int64(f), f >= -(1<<63) && f < 1<<63, nil
		case kind == rel.Decimal:
			n, ok := a.decimal(i).Int64()
			return n, ok, nil
		}
		return a.int(i), true, nil
	})
}

func castToFloat(out *batch.Vector, args []operand) error {
	a, narrow := args[0], out.Type.Kind == rel.Float32
	if scale, ok := a.plain(); ok && !narrow && !a.single() && scale <= wordDigits {
		out.Floats = sized(out.Floats, out.Len)
		unit, seen := math.Pow10(scale), uint64(0)
		for i, n := range a.Ints {
			out.Floats[i] = float64(n) / unit
			seen |= size(n)
		}
		if scale == 0 || seen < 1<<53 { // then there was one rounding
			return nil
		}
	}
	return fill(out, &out.Floats, func(i int) (float64, error) {
		switch kind := a.Type.Kind; {
		case kind == rel.Decimal:
			return a.decimal(i).Float(64 >> one(narrow)), nil
		case kind.Integer() && narrow:
			return float64(float32(a.int(i))), nil
		case kind.Integer():
			return float64(a.int(i)), nil
		}
		f := a.float(i)
		if f == 0 || infinite(f) {
			return f, nil
		}
		return inRange(float64(float32(f)))
	})
}

func castToDecimal(out *batch.Vector, args []operand) error {
	a := args[0]
	if copyExact(out, a) {
		return nil
	}
	return fillDecimals(out, func(i int) (scalar.Decimal, error) {
		switch kind := a.Type.Kind; {
		case kind.Float():
			return scalar.FloatDecimal(a.float(i), kind, out.Type)
		case kind.Integer():
			return scalar.IntDecimal(a.int(i)), nil
		}
		return a.decimal(i), nil
	})
}

func castToTimestamp(out *batch.Vector, args []operand) error {
	return fillInts(out, func(i int) (int64, error) {
		days := args[0].int(i)
		if days > scalar.MaxTimestamp/scalar.Day {
			return 0, errors.New("date out of range for timestamp")
		}
		return days * scalar.Day, nil
	})
}

func castToDate(out *batch.Vector, args []operand) error {
	return fillInts(out, func(i int) (int64, error) {
		days, _ := scalar.SplitDay(args[0].int(i))
		return days, nil
	})
}

// spell appends value i as psql shows it.
func spell(dst []byte, a operand, i int) []byte {
	switch kind := a.Type.Kind; {
	case kind == rel.Text:
		return append(dst, a.text(i)...)
	case kind.Integer():
		return strconv.AppendInt(dst, a.int(i), 10)
	}
	return scalar.Append(dst, a.Value(i&a.mask))
}

// view returns bytes as a string, for use before they next change.
func view(b []byte) string { return unsafe.String(unsafe.SliceData(b), len(b)) }

// castToText also casts to a Char, which cuts what is too long.
func castToText(out *batch.Vector, args []operand) error {
	a := args[0]
	return fillText(out, func(dst []byte, i int) ([]byte, error) {
		start := len(dst)
		switch a.Type.Kind {
		case rel.Bool:
			dst = strconv.AppendBool(dst, a.int(i) != 0)
		case rel.Char:
			dst = append(dst, a.text(i)...)
		default:
			dst = spell(dst, a, i)
		}
		if out.Type.Length > 0 {
			dst = dst[:start+skip(view(dst[start:]), int64(out.Type.Length))]
		}
		for out.Type.Kind == rel.Char && len(dst) > start && dst[len(dst)-1] == ' ' {
			dst = dst[:len(dst)-1]
		}
		return dst, nil
	})
}

func castFromText(out *batch.Vector, args []operand) error {
	a, values := args[0], batch.NewVector(out.Type, out.Len)
	for i := range out.Len {
		if out.Null(i) {
			values.AddNull()
			continue
		}
		text := a.text(i)
		if a.Type.Kind == rel.Char && out.Type.Kind == rel.Bytes {
			text = string(spell(nil, a, i))
		}
		value, err := scalar.Parse(text, out.Type)
		if err != nil {
			return err
		}
		values.Add(value)
	}
	*out = *values
	return nil
}
