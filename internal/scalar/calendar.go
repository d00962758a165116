package scalar

import (
	"errors"

	"github.com/gamelan-dataflow/gamelan/internal/rel"
)

// Lengths of time, in microseconds.
const (
	Second = 1_000_000
	Minute = 60 * Second
	Hour   = 60 * Minute
	Day    = 24 * Hour
)

// The ranges of dates and timestamps. They are PostgreSQL's, except that its
// timestamps go on for 30 more years, as it counts from 2000.
const (
	MinDate      = -2440588   // 4714-11-24 BC
	MaxDate      = 2145042905 // 5874897-12-31
	MinTimestamp = MinDate * Day
	MaxTimestamp = 106751982*Day - 1 // the end of 294246
)

// Errors of arithmetic on dates and times.
var (
	ErrDateRange      = errors.New("date out of range")
	ErrTimestampRange = errors.New("timestamp out of range")
	ErrIntervalRange  = errors.New("interval out of range")
)

// The calendar repeats every 400 years. Counting from a March long before any
// date keeps the arithmetic unsigned, and puts each leap day last in its year.
const (
	eraDays    = 146097
	shiftYears = 400 << 15
	shiftDays  = eraDays<<15 + 719468
)

// Civil returns the date that is some days after 1970-01-01. Year 0 is 1 BC.
func Civil(days int64) (year, month, day int) {
	n := 4*uint64(days+shiftDays) + 3
	century, n := n/eraDays, n%eraDays|3
	years, n := 100*century+n/1461, n%1461/4*5+2
	year, month, day = int(years)-shiftYears, int(n/153)+3, int(n%153/5)+1
	if month > 12 {
		year, month = year+1, month-12
	}
	return year, month, day
}

// Days undoes [Civil].
func Days(year, month, day int) int64 {
	if month < 3 {
		year, month = year-1, month+12
	}
	y := int64(year) + shiftYears
	return y*365 + y/4 - y/100 + y/400 + int64((153*(month-3)+2)/5+day-1) - shiftDays
}

// MonthDays returns the length of a month.
func MonthDays(year, month int) int {
	switch {
	case month != 2:
		return 30 + (month+month/8)%2
	case year%4 == 0 && (year%100 != 0 || year%400 == 0):
		return 29
	}
	return 28
}

// MakeDate is [Days], and also reports whether there is such a date.
func MakeDate(year, month, day int) (int64, bool) {
	if month < 1 || month > 12 || day < 1 || day > MonthDays(year, month) || year < -shiftYears/2 || year > shiftYears {
		return 0, false
	}
	days := Days(year, month, day)
	return days, days >= MinDate && days <= MaxDate
}

// SplitDay divides microseconds into whole days and a time of day.
func SplitDay(micros int64) (days, clock int64) {
	days, clock = micros/Day, micros%Day
	if clock < 0 {
		return days - 1, clock + Day
	}
	return days, clock
}

// JoinDay returns the timestamp that is some microseconds after a date's start.
func JoinDay(days, micros int64) (int64, error) {
	more, clock := SplitDay(micros)
	if days += more; days < MinDate || days > MaxTimestamp/Day {
		return 0, ErrTimestampRange
	}
	return days*Day + clock, nil
}

// AppendDate spells a date.
func AppendDate(dst []byte, days int64) []byte { return appendEra(appendDay(dst, days), days) }

// AppendTimestamp spells a Timestamp or a TimestampTZ.
func AppendTimestamp(dst []byte, micros int64, kind rel.Kind) []byte {
	days, clock := SplitDay(micros)
	dst = appendClock(append(appendDay(dst, days), ' '), uint64(clock))
	if kind == rel.TimestampTZ {
		dst = append(dst, "+00"...)
	}
	return appendEra(dst, days)
}

func appendDay(dst []byte, days int64) []byte {
	year, month, day := Civil(days)
	dst = appendDigits(dst, uint64(max(year, 1-year)), 4)
	return appendPair(appendPair(dst, '-', uint64(month)), '-', uint64(day))
}

func appendEra(dst []byte, days int64) []byte {
	if days < Days(1, 1, 1) {
		return append(dst, " BC"...)
	}
	return dst
}

func appendPair(dst []byte, before byte, n uint64) []byte {
	return append(dst, before, byte('0'+n/10), byte('0'+n%10))
}

func appendClock(dst []byte, micros uint64) []byte {
	dst = appendDigits(dst, micros/Hour, 2)
	dst = appendPair(appendPair(dst, ':', micros/Minute%60), ':', micros/Second%60)
	fraction, width := micros%Second, 6
	if fraction == 0 {
		return dst
	}
	for fraction%10 == 0 {
		fraction, width = fraction/10, width-1
	}
	return appendDigits(append(dst, '.'), fraction, width)
}
