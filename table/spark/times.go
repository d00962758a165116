package spark

import (
	"fmt"
	"slices"

	"github.com/gamelan-dataflow/gamelan/internal/rel"
	"github.com/gamelan-dataflow/gamelan/internal/scalar"
	"github.com/gamelan-dataflow/gamelan/internal/sqlspell"
	"github.com/gamelan-dataflow/gamelan/table/dialect"
)

// PostgreSQL's first and last days, from 1970. Spark's go further.
const (
	firstDay = -2440588
	lastDay  = 2145042905
)

// shift adds days to a date, or a constant interval to a timestamp, or subtracts them.
func shift(c dialect.Call) string {
	x, y := c.Args[0], c.Args[1]
	if !repeatable(x, y) {
		return ""
	}
	if x.Type.Kind == dialect.Date && y.Type.Kind.Integer() {
		days := "(bigint(unix_date(" + x.SQL + ")) " + c.Func + " " + y.SQL + ")"
		outside := fmt.Sprintf("%s < %d OR %[1]s > %[3]d", days, firstDay, lastDay)
		return unless(outside, "'date out of range'", "date_from_unix_date(int("+days+"))")
	}
	v := sqlspell.Constant(c, 1)
	if v == nil || v.Type.Kind != dialect.Interval {
		return ""
	}
	interval, err := scalar.Parse(v.Text, rel.Interval.Type())
	if err != nil {
		return ""
	}
	// Months come first, then days, then time, as in PostgreSQL.
	span := interval.Span
	moved := fmt.Sprintf("(%s %s make_interval(0, %d, 0, %d, 0, 0, 0) %[2]s INTERVAL '%[5]d' MICROSECOND)", x.SQL, c.Func, span.Months, span.Days, span.Micros)
	return unless("unix_date(date("+moved+")) < "+number(firstDay), "'timestamp out of range'", moved)
}

// fields has a format for each field of extract that is a whole number. Spark has a year 0.
var fields = map[string]string{
	"year": "year(%[1]s) - int(year(%[1]s) <= 0)", "quarter": "quarter(%s)", "month": "month(%s)", "week": "weekofyear(%s)",
	"day": "day(%s)", "doy": "dayofyear(%s)", "dow": "dayofweek(%s) - 1", "isodow": "weekday(%s) + 1",
	"hour": "hour(%s)", "minute": "minute(%s)",
}

func extract(c dialect.Call) string {
	field, x := sqlspell.Constant(c, 0), c.Args[1]
	if field == nil || fields[field.Text] == "" || !repeatable(x) {
		return ""
	}
	return cast(fmt.Sprintf(fields[field.Text], x.SQL), c.Type)
}

func truncate(c dialect.Call) string {
	field := sqlspell.Constant(c, 0)
	if field == nil || !slices.Contains([]string{"year", "quarter", "month", "week", "day", "hour", "minute", "second"}, field.Text) {
		return ""
	}
	return cast("date_trunc("+literal(field.Text)+", "+cast(c.Args[1].SQL, dialect.Type{Kind: dialect.TimestampTZ})+")", c.Type)
}
