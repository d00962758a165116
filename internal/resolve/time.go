package resolve

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/gamelan-dataflow/gamelan/internal/rel"
)

func timeRules() map[string]rule {
	return map[string]rule{
		"extract":      extract,
		"date_part":    datePart,
		"date_trunc":   dateTrunc,
		"make_date":    form(rel.MakeDate, rel.Date, rel.Int32, rel.Int32, rel.Int32),
		"to_timestamp": form(rel.ToTimestamp, rel.TimestampTZ, rel.Float64),
		"to_char":      toChar,
		"to_date":      withConstant("the template of to_date", form(rel.ToDate, rel.Date, rel.Text, rel.Text)),
		"date":         toDate,
	}
}

// shift moves a date, a timestamp or an interval forward or back.
func shift(f rel.Func) rule {
	return func(args []rel.Expr) (rel.Expr, error) {
		if len(args) != 2 {
			return nil, errNoMatch
		}
		switch a, b := kind(args[0]), kind(args[1]); {
		case a == rel.Date && b.Integer():
			return form(f, a, a, rel.Int32)(args)
		case a == rel.Date && b == rel.Interval:
			return form(f, rel.Timestamp, rel.Timestamp, b)(args)
		case a == rel.Timestamp, a == rel.TimestampTZ, a == rel.Interval:
			return form(f, a, a, rel.Interval)(args)
		case a == rel.Unknown && b == rel.Interval:
			return form(f, b, b, b)(args)
		}
		return nil, errNoMatch
	}
}

// elapsed subtracts one date or timestamp from another.
func elapsed(args []rel.Expr) (rel.Expr, error) {
	if len(args) != 2 {
		return nil, errNoMatch
	}
	k, ok := wider(kind(args[0]), kind(args[1]))
	switch {
	case !ok || !k.Instant():
		return nil, errNoMatch
	case k == rel.Date:
		return form(rel.Subtract, rel.Int32, k, k)(args)
	}
	return form(rel.Subtract, rel.Interval, k, k)(args)
}

// ofInterval keeps a rule from taking a literal for its first argument.
func ofInterval(r rule) rule {
	return func(args []rel.Expr) (rel.Expr, error) {
		if len(args) == 0 || kind(args[0]) != rel.Interval {
			return nil, errNoMatch
		}
		return r(args)
	}
}

var (
	calendarFields = []string{"millennium", "century", "decade", "year", "quarter", "month", "week", "day"}
	clockFields    = []string{"hour", "minute", "second", "milliseconds", "microseconds"}
	dayFields      = []string{"dow", "isodow", "doy", "isoyear"}

	fieldAliases = map[string]string{
		"millennia": "millennium", "centuries": "century", "decades": "decade", "years": "year", "yr": "year", "y": "year",
		"qtr": "quarter", "months": "month", "mon": "month", "mons": "month", "weeks": "week", "w": "week", "days": "day", "d": "day",
		"hours": "hour", "hr": "hour", "h": "hour", "minutes": "minute", "min": "minute", "mins": "minute", "m": "minute",
		"seconds": "second", "sec": "second", "secs": "second", "s": "second",
		"millisecond": "milliseconds", "msec": "milliseconds", "ms": "milliseconds",
		"microsecond": "microseconds", "usec": "microseconds", "us": "microseconds",
	}
)

// field returns the usual name of the field that a constant names.
func field(e rel.Expr, of rel.Kind, allowed []string) (string, error) {
	written, ok := constantText(e)
	if !ok {
		return "", errors.New("the field of a date or a time must be constant text, such as 'year'")
	}
	name := strings.ToLower(written)
	if usual, ok := fieldAliases[name]; ok {
		name = usual
	}
	if !slices.Contains(allowed, name) {
		return "", fmt.Errorf("the field %q is not supported for %s; use one of %s", written, of, strings.Join(allowed, ", "))
	}
	return name, nil
}

func extract(args []rel.Expr) (rel.Expr, error) {
	if len(args) != 2 || !kind(args[1]).Instant() && kind(args[1]) != rel.Interval {
		return nil, errNoMatch
	}
	k := kind(args[1])
	allowed := append(slices.Clone(calendarFields), "epoch")
	if k != rel.Date {
		allowed = append(allowed, clockFields...)
	}
	if k != rel.Interval {
		allowed = append(allowed, dayFields...)
	}
	name, err := field(args[0], k, allowed)
	if err != nil {
		return nil, err
	}
	t := rel.DecimalType(10, 0)
	switch {
	case name == "epoch" && k == rel.Date:
		t = rel.DecimalType(18, 0)
	case name == "epoch":
		t = rel.DecimalType(24, 6)
	case name == "second":
		t = rel.DecimalType(8, 6)
	case name == "milliseconds":
		t = rel.DecimalType(8, 3)
	}
	return call(rel.Extract, t, text(name), args[1]), nil
}

func datePart(args []rel.Expr) (rel.Expr, error) {
	if len(args) == 2 && kind(args[1]) == rel.Date {
		args[1] = call(rel.Cast, rel.Timestamp.Type(), args[1])
	}
	e, err := extract(args)
	if err != nil {
		return nil, err
	}
	return toKind(e, rel.Float64)
}

// timestamp returns an instant as functions of timestamps take it. For a date
// they prefer the form with a zone.
func timestamp(e rel.Expr) (rel.Expr, error) {
	switch kind(e) {
	case rel.Date:
		return toKind(e, rel.TimestampTZ)
	case rel.Timestamp, rel.TimestampTZ:
		return e, nil
	}
	return nil, errNoMatch
}

func dateTrunc(args []rel.Expr) (rel.Expr, error) {
	if len(args) != 2 {
		return nil, errNoMatch
	}
	at, err := timestamp(args[1])
	if err != nil {
		return nil, err
	}
	name, err := field(args[0], kind(at), slices.Concat(calendarFields, clockFields))
	if err != nil {
		return nil, err
	}
	return call(rel.DateTrunc, at.ResultType(), text(name), at), nil
}

func toChar(args []rel.Expr) (rel.Expr, error) {
	if len(args) != 2 {
		return nil, errNoMatch
	}
	at, err := timestamp(args[0])
	if err != nil {
		return nil, err
	}
	template, ok := constantText(args[1])
	if !ok {
		return nil, errors.New("the template of to_char must be constant text")
	}
	return call(rel.ToChar, rel.Text.Type(), at, text(template)), nil
}

func toDate(args []rel.Expr) (rel.Expr, error) {
	if len(args) != 1 {
		return nil, errNoMatch
	}
	return Cast(args[0], rel.Date.Type())
}
