package scalar

import (
	"math"
	"strconv"

	"github.com/gamelan-dataflow/gamelan/internal/rel"
)

// SpanLength returns an interval's length, with months of 30 days, as whole days
// and less than a day more. Equal intervals have the same.
func SpanLength(s rel.Span) (days, micros int64) {
	days, micros = SplitDay(s.Micros)
	return days + int64(s.Days) + 30*int64(s.Months), micros
}

func makeSpan(months, days, micros int64) (rel.Span, error) {
	if months != int64(int32(months)) || days != int64(int32(days)) {
		return rel.Span{}, ErrIntervalRange
	}
	return rel.Span{Months: int32(months), Days: int32(days), Micros: micros}, nil
}

// AddSpans returns a + b.
func AddSpans(a, b rel.Span) (rel.Span, error) {
	micros := a.Micros + b.Micros
	if (a.Micros^micros)&(b.Micros^micros) < 0 {
		return rel.Span{}, ErrIntervalRange
	}
	return makeSpan(int64(a.Months)+int64(b.Months), int64(a.Days)+int64(b.Days), micros)
}

// SubtractSpans returns a - b.
func SubtractSpans(a, b rel.Span) (rel.Span, error) {
	micros := a.Micros - b.Micros
	if (a.Micros^b.Micros)&(a.Micros^micros) < 0 {
		return rel.Span{}, ErrIntervalRange
	}
	return makeSpan(int64(a.Months)-int64(b.Months), int64(a.Days)-int64(b.Days), micros)
}

// MultiplySpan returns s × f. A fraction of a month becomes days, and one of a
// day becomes time.
func MultiplySpan(s rel.Span, f float64) (rel.Span, error) {
	return cascade(float64(s.Months)*f, float64(s.Days)*f, float64(s.Micros)*f)
}

// DivideSpan returns s / f, like [MultiplySpan].
func DivideSpan(s rel.Span, f float64) (rel.Span, error) {
	if f == 0 {
		return rel.Span{}, ErrDivisionByZero
	}
	return cascade(float64(s.Months)/f, float64(s.Days)/f, float64(s.Micros)/f)
}

func cascade(months, days, micros float64) (rel.Span, error) {
	round := func(f float64) float64 { return math.RoundToEven(f*Second) / Second }
	months, monthPart := math.Modf(months)
	days, dayPart := math.Modf(days)
	moreDays, morePart := math.Modf(round(monthPart * 30))
	seconds := round((dayPart + morePart) * 86400)
	carried := math.Trunc(seconds / 86400)
	days += moreDays + carried
	micros = math.RoundToEven(micros + float64((seconds-carried*86400)*Second))
	if math.IsNaN(months+days+micros) || max(math.Abs(months), math.Abs(days)) > 1<<32 || micros < -(1<<63) || micros >= 1<<63 {
		return rel.Span{}, ErrIntervalRange
	}
	return makeSpan(int64(months), int64(days), int64(micros))
}

// Shift adds an interval to a timestamp: first its months, keeping within the
// month that results, then its days and its time.
func Shift(micros int64, s rel.Span) (int64, error) {
	days, clock := SplitDay(micros)
	if s.Months != 0 {
		year, month, day := Civil(days)
		months := (year+shiftYears)*12 + month - 1 + int(s.Months)
		year, month = months/12-shiftYears, months%12+1
		var ok bool
		if days, ok = MakeDate(year, month, min(day, MonthDays(year, month))); !ok {
			return 0, ErrTimestampRange
		}
	}
	more, rest := SplitDay(s.Micros)
	return JoinDay(days+int64(s.Days)+more, clock+rest)
}

// appendSpan spells an interval. A part that follows a negative one has a sign.
func appendSpan(dst []byte, s rel.Span) []byte {
	start, afterNegative := len(dst), false
	begin := func(negative bool) {
		if len(dst) > start {
			dst = append(dst, ' ')
		}
		if afterNegative && !negative {
			dst = append(dst, '+')
		}
		afterNegative = negative
	}
	for i, n := range [...]int32{s.Months / 12, s.Months % 12, s.Days} {
		if n == 0 {
			continue
		}
		begin(n < 0)
		dst = append(strconv.AppendInt(dst, int64(n), 10), [...]string{" year", " mon", " day"}[i]...)
		if n != 1 {
			dst = append(dst, 's')
		}
	}
	if s.Micros == 0 && len(dst) > start {
		return dst
	}
	if begin(s.Micros < 0); s.Micros < 0 {
		return appendClock(append(dst, '-'), -uint64(s.Micros))
	}
	return appendClock(dst, uint64(s.Micros))
}
