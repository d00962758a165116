package scalar

import (
	"errors"
	"fmt"
	"math"
	"strconv"
	"strings"

	"github.com/gamelan-dataflow/gamelan/internal/rel"
)

// Chars is the text that a parser takes.
type Chars interface{ string | []byte }

// The parsers of single kinds allocate nothing for everyday input, and so
// return these errors bare. [Parse] names the text and the type as well.
var (
	ErrSyntax = errors.New("invalid input syntax")
	ErrRange  = errors.New("out of range")
)

func isSpace(c byte) bool { return c == ' ' || c-'\t' <= '\r'-'\t' }

func isDigit(c byte) bool { return c-'0' <= 9 }

func trim[S Chars](s S) S {
	for len(s) > 0 && isSpace(s[0]) {
		s = s[1:]
	}
	for len(s) > 0 && isSpace(s[len(s)-1]) {
		s = s[:len(s)-1]
	}
	return s
}

func cutSign[S Chars](s S) (rest S, negative bool) {
	if len(s) > 0 && (s[0] == '-' || s[0] == '+') {
		return s[1:], s[0] == '-'
	}
	return s, false
}

// IntRange returns the least and the greatest value of an integer kind.
func IntRange(kind rel.Kind) (least, greatest int64) {
	switch kind {
	case rel.Int16:
		return math.MinInt16, math.MaxInt16
	case rel.Int32:
		return math.MinInt32, math.MaxInt32
	}
	return math.MinInt64, math.MaxInt64
}

// ParseInt reads an integer of the given kind.
func ParseInt[S Chars](s S, kind rel.Kind) (int64, error) {
	s, negative := cutSign(trim(s))
	if len(s) == 0 {
		return 0, ErrSyntax
	}
	var n uint64
	for i := range len(s) {
		if !isDigit(s[i]) {
			return 0, ErrSyntax
		}
		n = min(n, 1e18)*10 + uint64(s[i]-'0') // sticks past the range instead of wrapping
	}
	switch _, greatest := IntRange(kind); {
	case negative && n <= uint64(greatest)+1:
		return -int64(n), nil
	case n <= uint64(greatest):
		return int64(n), nil
	}
	return 0, ErrRange
}

// ParseFloat reads a Float32 or a Float64. A number that would round to zero or
// to infinity is out of range.
func ParseFloat[S Chars](s S, kind rel.Kind) (float64, error) {
	text := string(trim(s))
	f, err := strconv.ParseFloat(text, floatWidth(kind))
	switch {
	case errors.Is(err, strconv.ErrRange):
		return 0, ErrRange
	case err != nil:
		if unsigned, _ := cutSign(text); strings.EqualFold(unsigned, "nan") {
			return math.NaN(), nil
		}
		return 0, ErrSyntax
	case strings.Contains(text, "_"):
		return 0, ErrSyntax
	case f == 0:
		if end := strings.IndexAny(text, "eEpP"); end >= 0 && strings.ContainsAny(text[:end], "123456789") ||
			end < 0 && strings.ContainsAny(text, "123456789") {
			return 0, ErrRange
		}
	}
	return f, nil
}

func floatWidth(kind rel.Kind) int {
	if kind == rel.Float32 {
		return 32
	}
	return 64
}

// ParseBool reads true, yes, on, 1, their opposites, or a clear beginning of one.
func ParseBool[S Chars](s S) (bool, error) {
	text := string(trim(s))
	for i, word := range [...]string{"true", "false", "yes", "no", "1", "0", "on", "off"} {
		if len(text) > i/6 && len(text) <= len(word) && strings.EqualFold(text, word[:len(text)]) {
			return i%2 == 0, nil
		}
	}
	return false, ErrSyntax
}

// ParseDecimal reads a decimal of type t, rounding it if that has a fixed scale.
// Otherwise it keeps the scale as written, and a number that 38 digits cannot
// hold exactly is out of range.
func ParseDecimal[S Chars](s S, t rel.Type) (Decimal, error) {
	s, negative := cutSign(trim(s))
	var word uint64
	end, point := 0, -1
	for ; end < len(s); end++ {
		if c := s[end]; isDigit(c) {
			word = word*10 + uint64(c-'0')
			continue
		}
		if s[end] != '.' || point >= 0 {
			break
		}
		point = end
	}
	digits, scale := end, 0
	if point >= 0 {
		digits, scale = end-1, end-point-1
	}
	if digits == 0 {
		return Decimal{}, ErrSyntax
	}
	if end < len(s) {
		exponent, err := ParseInt(s[end+1:], rel.Int32)
		if s[end]|0x20 != 'e' {
			err = ErrSyntax
		}
		if err != nil {
			return Decimal{}, err
		}
		scale -= int(exponent)
	}
	size, places, ok := uint128{0, word}, int(t.Scale), true
	if t.Scale == rel.FreeScale {
		places = max(scale, 0)
	}
	if digits > wordDigits || scale != places || places > rel.MaxPrecision {
		size, places, ok = readUnits(s[:end], digits, scale, t)
	}
	if !ok || !size.less(powers[t.Precision]) {
		return Decimal{}, ErrRange
	}
	return size.decimal(negative, places), nil
}

// readUnits converts some digits at any scale to units at the scale that t asks for.
func readUnits[S Chars](s S, digits, scale int, t rel.Type) (size uint128, places int, ok bool) {
	for len(s) > 0 && (s[0] == '0' || s[0] == '.') {
		if s[0] == '0' {
			digits--
		}
		s = s[1:]
	}
	free := t.Scale == rel.FreeScale
	if places = int(t.Scale); free {
		places = min(max(scale, 0), rel.MaxPrecision)
	}
	if digits == 0 {
		return size, places, true
	}
	if free {
		places = max(min(places, rel.MaxPrecision-digits+scale), 0)
	}
	keep := digits - scale + places
	if keep > rel.MaxPrecision {
		return size, 0, false
	}
	for i := range len(s) {
		if s[i] == '.' {
			continue
		}
		switch digit := uint64(s[i] - '0'); {
		case keep > 0:
			size, _ = size.times(powers[1])
			size = size.plus(digit)
		case free && digit != 0:
			return size, 0, false
		case keep == 0 && digit >= 5:
			size = size.plus(1)
		}
		keep--
	}
	size, _ = size.times(powers[max(keep, 0)])
	return size, places, true
}

// FloatDecimal casts a Float32, by its first 6 digits, or a Float64, by its
// first 15, to a decimal of type t.
func FloatDecimal(f float64, kind rel.Kind, t rel.Type) (Decimal, error) {
	if math.IsNaN(f) || math.IsInf(f, 0) {
		return Decimal{}, fmt.Errorf("cannot convert %s to numeric", AppendFloat(nil, f, kind))
	}
	var text [32]byte
	d, err := ParseDecimal(strconv.AppendFloat(text[:0], f, 'g', floatDigits(kind), 64), t)
	switch {
	case err == nil:
		return d, nil
	case t.Scale == rel.FreeScale:
		return d, ErrDecimalOverflow
	}
	return d, fieldOverflow(t)
}

// floatDigits returns how many decimal digits survive in a float.
func floatDigits(kind rel.Kind) int {
	if kind == rel.Float32 {
		return 6
	}
	return 15
}
