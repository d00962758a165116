package eval

import (
	"fmt"

	"github.com/apache/arrow-go/v18/arrow/decimal128"

	"github.com/gamelan-dataflow/gamelan/internal/batch"
	"github.com/gamelan-dataflow/gamelan/internal/rel"
	"github.com/gamelan-dataflow/gamelan/internal/scalar"
)

// dayFields holds the parts of a date, given as days since 1970.
var dayFields = map[string]func(days int64) int64{
	"day":        dayOf,
	"month":      monthOf,
	"quarter":    func(days int64) int64 { return (monthOf(days) + 2) / 3 },
	"year":       func(days int64) int64 { return skipZero(yearOf(days)) },
	"decade":     func(days int64) int64 { return floorDivide(yearOf(days), 10) },
	"century":    func(days int64) int64 { return skipZero(floorDivide(yearOf(days)+99, 100)) },
	"millennium": func(days int64) int64 { return skipZero(floorDivide(yearOf(days)+999, 1000)) },
	"dow":        func(days int64) int64 { return isoWeekday(days) % 7 },
	"isodow":     isoWeekday,
	"doy":        dayOfYear,
	"week":       isoWeek,
	"isoyear":    func(days int64) int64 { return skipZero(yearOf(thursday(days))) },
}

// clockFields holds the parts of a time, as units of some scale.
var clockFields = map[string]struct {
	units func(micros int64) int64
	scale int
}{
	"hour":        {func(micros int64) int64 { return micros / scalar.Hour }, 0},
	"minute":      {func(micros int64) int64 { return micros / scalar.Minute % 60 }, 0},
	"second":      {withinMinute, 6},
	"millisecond": {withinMinute, 3},
	"microsecond": {withinMinute, 0},
}

// spanFields holds the parts of an interval that are not of its time.
var spanFields = map[string]func(rel.Span) int32{
	"day":        func(s rel.Span) int32 { return s.Days },
	"month":      func(s rel.Span) int32 { return s.Months % 12 },
	"quarter":    func(s rel.Span) int32 { return s.Months%12/3 + 1 },
	"year":       func(s rel.Span) int32 { return s.Months / 12 },
	"decade":     func(s rel.Span) int32 { return s.Months / 120 },
	"century":    func(s rel.Span) int32 { return s.Months / 1200 },
	"millennium": func(s rel.Span) int32 { return s.Months / 12000 },
}

func withinMinute(micros int64) int64 { return micros % scalar.Minute }

// skipZero numbers years, or longer times, with -1 just before 1.
func skipZero(n int64) int64 { return n - int64(one(n <= 0)) }

func yearOf(days int64) int64 {
	year, _, _ := scalar.Civil(days)
	return int64(year)
}

func monthOf(days int64) int64 {
	_, month, _ := scalar.Civil(days)
	return int64(month)
}

func dayOf(days int64) int64 {
	_, _, day := scalar.Civil(days)
	return int64(day)
}

func dayOfYear(days int64) int64 { return days - scalar.Days(int(yearOf(days)), 1, 1) + 1 }

// isoWeekday counts from 1 on Monday, which the first date was.
func isoWeekday(days int64) int64 { return (days-scalar.MinDate)%7 + 1 }

// thursday returns the day that decides which year a day's week is in.
func thursday(days int64) int64 { return days + 4 - isoWeekday(days) }

func isoWeek(days int64) int64 { return (dayOfYear(thursday(days)) + 6) / 7 }

// extract returns the kernel for a field of an argument of the given class.
func extract(field string, class byte) (kernel, error) {
	name := scalar.UnitName(field)
	ofDay, ofClock, ofSpan := dayFields[name], clockFields[name], spanFields[name]
	switch {
	case class == 'd' && name == "epoch":
		return extractUnits(0, func(a operand, i int) int64 { return a.int(i) * 86400 }), nil
	case class == 'd' && ofDay != nil:
		return extractUnits(0, func(a operand, i int) int64 { return ofDay(a.int(i)) }), nil
	case class == 's' && name == "epoch":
		return extractUnits(6, operand.int), nil
	case class == 's' && ofDay != nil:
		return extractUnits(0, func(a operand, i int) int64 { return ofDay(floorDivide(a.int(i), scalar.Day)) }), nil
	case class == 's' && ofClock.units != nil:
		return extractUnits(ofClock.scale, func(a operand, i int) int64 {
			_, clock := scalar.SplitDay(a.int(i))
			return ofClock.units(clock)
		}), nil
	case class == 'v' && name == "epoch":
		return spanSeconds, nil
	case class == 'v' && ofSpan != nil:
		return extractUnits(0, func(a operand, i int) int64 { return int64(ofSpan(a.span(i))) }), nil
	case class == 'v' && ofClock.units != nil:
		return extractUnits(ofClock.scale, func(a operand, i int) int64 { return ofClock.units(a.span(i).Micros) }), nil
	}
	kind := map[byte]rel.Kind{'d': rel.Date, 's': rel.Timestamp, 'v': rel.Interval}[class]
	return nil, fmt.Errorf("unit %q is not supported for type %s", field, kind)
}

// extractUnits takes a function that is safe on whatever a NULL's place holds.
func extractUnits(scale int, units func(a operand, i int) int64) kernel {
	return func(out *batch.Vector, args []operand) error {
		a := args[1]
		out.Ints = sized(out.Ints, out.Len)
		for i := range out.Ints {
			out.Ints[i] = units(a, i)
		}
		if settle(out, scale) {
			return nil
		}
		return fillDecimals(out, func(i int) (scalar.Decimal, error) {
			return scalar.Decimal{Units: decimal128.FromI64(units(a, i)), Scale: int8(scale)}, nil
		})
	}
}

// spanSeconds counts a year as 365.25 days, and a further month as 30.
func spanSeconds(out *batch.Vector, args []operand) error {
	return fillDecimals(out, func(i int) (scalar.Decimal, error) {
		s := args[1].span(i)
		hours := int64(s.Months/12)*8766 + (int64(s.Months%12)*30+int64(s.Days))*24
		return scalar.IntDecimal(hours * 3600).Add(scalar.Decimal{Units: decimal128.FromI64(s.Micros), Scale: 6})
	})
}
