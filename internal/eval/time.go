package eval

import (
	"fmt"
	"math"

	"github.com/gamelan-dataflow/gamelan/internal/batch"
	"github.com/gamelan-dataflow/gamelan/internal/rel"
	"github.com/gamelan-dataflow/gamelan/internal/scalar"
)

func spans(f func(a, b rel.Span) (rel.Span, error)) kernel {
	return func(out *batch.Vector, args []operand) error {
		return fill(out, &out.Spans, func(i int) (rel.Span, error) { return f(args[0].span(i), args[1].span(i)) })
	}
}

func scaleSpan(f func(rel.Span, float64) (rel.Span, error)) kernel {
	return func(out *batch.Vector, args []operand) error {
		return fill(out, &out.Spans, func(i int) (rel.Span, error) { return f(args[0].span(i), args[1].float(i)) })
	}
}

func negateSpan(out *batch.Vector, args []operand) error {
	return fill(out, &out.Spans, func(i int) (rel.Span, error) { return scalar.SubtractSpans(rel.Span{}, args[0].span(i)) })
}

// shift moves timestamps by intervals, forward or back.
func shift(back bool) kernel {
	return func(out *batch.Vector, args []operand) error {
		return fillInts(out, func(i int) (_ int64, err error) {
			span := args[1].span(i)
			if back {
				if span, err = scalar.SubtractSpans(rel.Span{}, span); err != nil {
					return 0, err
				}
			}
			return scalar.Shift(args[0].int(i), span)
		})
	}
}

// elapsed subtracts timestamps, giving days and a time.
func elapsed(out *batch.Vector, args []operand) error {
	return fill(out, &out.Spans, func(i int) (rel.Span, error) {
		s, err := scalar.SubtractSpans(rel.Span{Micros: args[0].int(i)}, rel.Span{Micros: args[1].int(i)})
		return rel.Span{Days: int32(s.Micros / scalar.Day), Micros: s.Micros % scalar.Day}, err
	})
}

func makeDate(out *batch.Vector, args []operand) error {
	return fillInts(out, func(i int) (int64, error) {
		year, month, day := int(args[0].int(i)), int(args[1].int(i)), int(args[2].int(i))
		days, ok := scalar.MakeDate(year+one(year < 0), month, day)
		if !ok || year == 0 {
			return 0, fmt.Errorf("date field value out of range: %d-%02d-%02d", year, month, day)
		}
		return days, nil
	})
}

func toTimestamp(out *batch.Vector, args []operand) error {
	const daysTo2000 = 10957 // PostgreSQL rounds a count from then
	return fillInts(out, func(i int) (int64, error) {
		micros := math.RoundToEven((args[0].float(i) - daysTo2000*86400) * scalar.Second)
		if math.IsNaN(micros) || math.Abs(micros) >= 1<<63 {
			return 0, scalar.ErrTimestampRange
		}
		return scalar.JoinDay(daysTo2000, int64(micros))
	})
}

// truncations holds, for each unit of days or more, the first day of the one
// that a day is in.
var truncations = map[string]func(days int64) int64{
	"week":       func(days int64) int64 { return days + 1 - isoWeekday(days) },
	"month":      truncateMonths(1),
	"quarter":    truncateMonths(3),
	"year":       truncateMonths(12),
	"decade":     truncateYears(10, 0),
	"century":    truncateYears(100, 1),
	"millennium": truncateYears(1000, 1),
}

var clockUnits = map[string]int64{
	"microsecond": 1, "millisecond": 1000, "second": scalar.Second, "minute": scalar.Minute, "hour": scalar.Hour, "day": scalar.Day,
}

func truncateMonths(n int) func(int64) int64 {
	return func(days int64) int64 {
		year, month, _ := scalar.Civil(days)
		return scalar.Days(year, month-(month-1)%n, 1)
	}
}

func truncateYears(n, first int64) func(int64) int64 {
	return func(days int64) int64 { return scalar.Days(int(floorDivide(yearOf(days)-first, n)*n+first), 1, 1) }
}

func floorDivide(a, b int64) int64 { return a/b - int64(one(a%b < 0)) }

func dateTrunc(field string) (kernel, error) {
	name := scalar.UnitName(field)
	unit, firstDay := clockUnits[name], truncations[name]
	if unit == 0 && firstDay == nil {
		return nil, fmt.Errorf("unit %q is not supported by date_trunc", field)
	}
	return func(out *batch.Vector, args []operand) error {
		return fillInts(out, func(i int) (int64, error) {
			micros := args[1].int(i)
			if unit != 0 {
				return floorDivide(micros, unit) * unit, nil
			}
			days, _ := scalar.SplitDay(micros)
			return scalar.JoinDay(firstDay(days), 0)
		})
	}, nil
}
