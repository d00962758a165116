package columns

import (
	"cmp"
	"errors"
	"fmt"
	"math"
	"reflect"
	"regexp"
	"strconv"
	"strings"
	"sync"
	"unsafe"
)

func (s Style) integerParser(t reflect.Type, signed bool) parseFunc {
	size, largest := t.Size(), uint64(math.MaxUint64)>>(64-t.Bits())
	if signed {
		largest >>= 1
	}
	return func(to unsafe.Pointer, text string) error {
		v, ok := digits(text)
		if !ok || v > largest {
			var err error
			if v, err = s.integer(text, t, signed); err != nil {
				return err
			}
		}
		switch size {
		case 8:
			*(*uint64)(to) = v
		case 4:
			*(*uint32)(to) = uint32(v)
		case 2:
			*(*uint16)(to) = uint16(v)
		default:
			*(*uint8)(to) = uint8(v)
		}
		return nil
	}
}

// digits reads from 1 to 19 digits, which cannot overflow.
func digits(text string) (v uint64, ok bool) {
	for i := range len(text) {
		d := text[i] - '0'
		if d > 9 {
			return 0, false
		}
		v = v*10 + uint64(d)
	}
	return v, uint(len(text)-1) < 19
}

// integer returns the bits of an integer in any spelling that the style allows.
func (s Style) integer(text string, t reflect.Type, signed bool) (v uint64, err error) {
	plain := s.Plain(text)
	// Programs that keep numbers as floats write 12.0. Three zeros might be thousands.
	if whole, fraction, _ := strings.Cut(plain, "."); fraction == "0" || fraction == "00" {
		plain = whole
	}
	if signed {
		var n int64
		n, err = strconv.ParseInt(plain, 10, t.Bits())
		v = uint64(n)
	} else if v, err = strconv.ParseUint(strings.TrimPrefix(plain, "+"), 10, t.Bits()); err != nil {
		if _, negative := digits(strings.TrimPrefix(plain, "-")); negative {
			err = strconv.ErrRange
		}
	}
	if errors.Is(err, strconv.ErrRange) {
		return 0, fmt.Errorf("%s does not fit in %v", Quote(text), t.Kind())
	} else if err != nil {
		return 0, fmt.Errorf("%s is not an integer%s", Quote(text), s.Advice(text, false))
	}
	return v, nil
}

func (s Style) floatParser(bits int) parseFunc {
	mark := byte(cmp.Or(s.Decimal, '.'))
	return func(to unsafe.Pointer, text string) (err error) {
		if bits == 32 {
			v, err := s.float(text, bits)
			*(*float32)(to) = float32(v)
			return err
		}
		v, places, ok := shortDecimal(text, mark)
		if !ok || s.Doubtful && places == 3 {
			v, err = s.float(text, bits)
		}
		*(*float64)(to) = v
		return err
	}
}

var powersOfTen = [...]float64{1, 1e1, 1e2, 1e3, 1e4, 1e5, 1e6, 1e7, 1e8, 1e9, 1e10, 1e11, 1e12, 1e13, 1e14}

// shortDecimal reads a number of up to 15 digits. Those and the power of ten
// are exact as floats, so their quotient is rounded correctly.
func shortDecimal(text string, mark byte) (v float64, places int, ok bool) {
	sign := 1.0
	if text != "" && text[0] == '-' {
		sign, text = -1, text[1:]
	}
	if len(text) > 15 {
		return 0, 0, false
	}
	var n int64
	for i := range len(text) {
		if d := text[i] - '0'; d <= 9 {
			n = n*10 + int64(d)
		} else if text[i] == mark && places == 0 && i < len(text)-1 {
			places = len(text) - 1 - i
		} else {
			return 0, 0, false
		}
	}
	return sign * float64(n) / powersOfTen[places], places, text != ""
}

func (s Style) float(text string, bits int) (float64, error) {
	plain := s.Plain(text)
	if err := s.Doubt(plain); err != nil {
		return 0, err
	}
	v, err := strconv.ParseFloat(plain, bits)
	if errors.Is(err, strconv.ErrRange) {
		return 0, fmt.Errorf("%s does not fit in float%d", Quote(text), bits)
	} else if err != nil || strings.ContainsRune(plain, '_') {
		return 0, fmt.Errorf("%s is not a number%s", Quote(text), s.Advice(text, true))
	}
	return v, nil
}

// Doubt refuses a plain number whose point may mark thousands, if the style is Doubtful.
func (s Style) Doubt(number string) error {
	if point := strings.IndexByte(number, '.'); !s.Doubtful || point < 0 || len(number)-point < 4 || thousandsMark(number) != '.' {
		return nil
	}
	return fmt.Errorf("%s may have a decimal point or a mark for thousands (say which with rdd.DecimalMark('.'), "+
		"or with rdd.DecimalMark(',') and rdd.ThousandsMark('.'))", Quote(number))
}

// Plain respells a number as Go writes it. It returns "" if the number has
// marks that the style does not explain.
func (s Style) Plain(text string) string {
	text = strings.TrimSpace(text)
	if rest, ok := strings.CutPrefix(text, "\u2212"); ok {
		text = "-" + rest
	}
	if s.Thousands != 0 && thousandsMark(text) == s.Thousands {
		text = strings.ReplaceAll(text, string(s.Thousands), "")
	}
	if s.Decimal == ',' {
		if strings.Contains(text, ".") {
			return ""
		}
		return strings.Replace(text, ",", ".", 1)
	}
	return text
}

var (
	grouped = sync.OnceValue(func() *regexp.Regexp {
		return regexp.MustCompile(`^[-+]?[1-9]\d{0,2}((?:([^\deE])\d{3})+?)([.,]\d+)?$`)
	})
	decimalComma = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`^[-+]?\d*,\d+([eE][-+]?\d+)?$`) })
)

// thousandsMark returns the mark that groups a number's digits in threes, or zero.
func thousandsMark(text string) rune {
	parts := grouped().FindStringSubmatch(text)
	if parts == nil {
		return 0
	}
	groups, mark, fraction := parts[1], parts[2], parts[3]
	if strings.HasPrefix(fraction, mark) && len(fraction) == 4 {
		groups, fraction = groups+fraction, ""
	}
	if strings.HasPrefix(fraction, mark) || strings.Count(groups, mark)*(len(mark)+3) != len(groups) {
		return 0
	}
	return []rune(mark)[0]
}

// Advice names the option with which text might be read as a number.
func (s Style) Advice(text string, fractions bool) string {
	text = strings.TrimSpace(text)
	mark := thousandsMark(text)
	comma := fractions && s.Decimal != ',' && decimalComma().MatchString(text)
	switch {
	case comma && mark == ',':
		return " (for a decimal comma use rdd.DecimalMark(','); for thousands, rdd.ThousandsMark(','))"
	case comma:
		return " (for a decimal comma use rdd.DecimalMark(','))"
	case mark == '.' && s.Decimal != ',':
		return " (if the point marks thousands, use rdd.ThousandsMark('.') and rdd.DecimalMark(','))"
	case mark != s.Thousands && strings.ContainsRune(".,' _\u00a0\u202f\u2019", mark):
		return fmt.Sprintf(" (if %q marks thousands, use rdd.ThousandsMark(%q))", mark, mark)
	case mark != 0 && s.Decimal != ',' && fractions && strings.Contains(text, ","):
		return " (for a decimal comma use rdd.DecimalMark(','))"
	case s.Decimal == ',' && strings.Contains(text, "."):
		return " (rdd.DecimalMark has set a decimal comma)"
	}
	return ""
}
