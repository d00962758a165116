package eval

import (
	"math"
	"strings"

	"github.com/gamelan-dataflow/gamelan/internal/rel"
	"github.com/gamelan-dataflow/gamelan/internal/scalar"
)

// kernels holds the functions that need no preparing, by their [signature].
var kernels = map[rel.Func]map[string]kernel{
	rel.Add: {
		"ii": integers(sumFast(1), addInts), "nn": decimals(sumFast(1), scalar.Decimal.Add), "ff": floats(rel.Add),
		"di": integers(sumFast(1), addInts), "sv": shift(false), "vv": spans(scalar.AddSpans),
	},
	rel.Subtract: {
		"ii": integers(sumFast(-1), subtractInts), "nn": decimals(sumFast(-1), scalar.Decimal.Subtract), "ff": floats(rel.Subtract),
		"di": integers(sumFast(-1), subtractInts), "dd": integers(sumFast(-1), subtractInts),
		"sv": shift(true), "ss": elapsed, "vv": spans(scalar.SubtractSpans),
	},
	rel.Multiply: {
		"ii": integers(productFast, multiplyInts), "nn": decimals(productFast, scalar.Decimal.Multiply), "ff": floats(rel.Multiply),
		"vf": scaleSpan(scalar.MultiplySpan),
	},
	rel.Divide: {
		"ii": integers(nil, divideInts), "nn": decimals(nil, scalar.Decimal.Divide), "ff": floats(rel.Divide),
		"vf": scaleSpan(scalar.DivideSpan),
	},
	rel.Modulo: {"ii": integers(nil, moduloInts), "nn": decimals(nil, scalar.Decimal.Modulo)},
	rel.Negate: {
		"i": signInts(false), "n": ofDecimal(sure(scalar.Decimal.Negate)), "f": ofFloat(sure(func(f float64) float64 { return -f })),
		"v": negateSpan,
	},
	rel.Abs:   {"i": signInts(true), "n": ofDecimal(sure(scalar.Decimal.Abs)), "f": ofFloat(sure(math.Abs))},
	rel.Sign:  {"n": ofDecimal(sure(decimalSign)), "f": ofFloat(sure(floatSign))},
	rel.Floor: {"n": ofDecimal(toward(-1)), "f": ofFloat(sure(math.Floor))},
	rel.Ceil:  {"n": ofDecimal(toward(1)), "f": ofFloat(sure(math.Ceil))},
	rel.Round: {"n": toPlaces(scalar.Decimal.Round), "ni": toPlaces(scalar.Decimal.Round), "f": ofFloat(sure(math.RoundToEven))},
	rel.Trunc: {"n": toPlaces(scalar.Decimal.Trunc), "ni": toPlaces(scalar.Decimal.Trunc), "f": ofFloat(sure(math.Trunc))},
	rel.Sqrt:  {"f": ofFloat(sqrt)},
	rel.Power: {"ff": powers},
	rel.Exp:   {"f": ofFloat(exp)},
	rel.Ln:    {"f": ofFloat(logarithm(precise{1, 0}))},
	rel.Log10: {"f": ofFloat(logarithm(log10E))},

	rel.Append:      {"tt": appendTexts, "yy": appendTexts},
	rel.Length:      {"t": length, "y": octetLength},
	rel.OctetLength: {"t": octetLength, "y": octetLength},
	rel.Lower:       {"t": ofText(appendLower)},
	rel.Upper:       {"t": ofText(appendUpper)},
	rel.InitCap:     {"t": ofText(appendCapitalized)},
	rel.Translate:   {"ttt": translate},
	rel.Substring:   {"ti": substring, "tii": substring},
	rel.LeftText:    {"ti": left},
	rel.RightText:   {"ti": right},
	rel.Trim:        {"tt": trim(strings.Trim)},
	rel.TrimLeft:    {"tt": trim(strings.TrimLeft)},
	rel.TrimRight:   {"tt": trim(strings.TrimRight)},
	rel.PadLeft:     {"tit": pad(true)},
	rel.PadRight:    {"tit": pad(false)},
	rel.Replace:     {"ttt": replace},
	rel.Position:    {"tt": position},
	rel.SplitPart:   {"tti": splitPart},
	rel.Reverse:     {"t": ofText(appendReversed)},
	rel.Repeat:      {"ti": repeat},
	rel.MD5:         {"t": ofText(appendMD5), "y": ofText(appendMD5)},

	rel.MakeDate:    {"iii": makeDate},
	rel.ToTimestamp: {"f": toTimestamp},
}

// sure adapts a function that cannot fail.
func sure[T any](f func(T) T) func(T) (T, error) {
	return func(x T) (T, error) { return f(x), nil }
}
