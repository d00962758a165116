package sqlite

import (
	"database/sql/driver"
	"errors"
	"fmt"
	"math"
	"strconv"

	client "modernc.org/sqlite"

	"github.com/gamelan-dataflow/gamelan/internal/rel"
	"github.com/gamelan-dataflow/gamelan/internal/scalar"
	"github.com/gamelan-dataflow/gamelan/table/dialect"
)

// readers names the functions that read the kinds which SQLite has no one way to
// store. Each takes a value, and the names of its table and column.
var readers = map[dialect.Kind]string{
	dialect.Bool: "gamelan_boolean", dialect.Float32: "gamelan_real",
	dialect.Date: "gamelan_date", dialect.Timestamp: "gamelan_timestamp", dialect.TimestampTZ: "gamelan_timestamptz",
}

// newDriver returns a driver with this package's functions, which the program's
// other users of SQLite are spared.
func newDriver() *client.Driver {
	d := &client.Driver{}
	define := func(name string, args int32, fn func(args []driver.Value) (driver.Value, error)) {
		d.MustRegisterDeterministicScalarFunction(name, args, func(_ *client.FunctionContext, args []driver.Value) (driver.Value, error) {
			if args[0] == nil {
				return args[0], nil
			}
			return fn(args)
		})
	}
	for kind, name := range readers {
		define(name, 3, func(args []driver.Value) (driver.Value, error) {
			value, err := read(args[0], rel.Kind(kind))
			if err != nil {
				return nil, fmt.Errorf("table %q, column %q: %w", args[1], args[2], err)
			}
			return value, nil
		})
	}
	define("gamelan_key", 3, func(args []driver.Value) (driver.Value, error) {
		kind, _ := args[1].(int64)
		value, err := key(args[0], rel.Kind(kind))
		if err != nil {
			return nil, fmt.Errorf("column %q: %w", args[2], err)
		}
		return value, nil
	})
	for _, kind := range []rel.Kind{rel.Int16, rel.Int32, rel.Int64} {
		least, greatest := scalar.IntRange(kind)
		define("gamelan_"+kind.String(), 1, func(args []driver.Value) (driver.Value, error) {
			if n, ok := args[0].(int64); !ok || n < least || n > greatest {
				return nil, fmt.Errorf("%v out of range", kind)
			}
			return args[0], nil
		})
	}
	define("gamelan_divisor", 2, func(args []driver.Value) (driver.Value, error) {
		if args[0] == int64(0) && args[1] != nil {
			return nil, errors.New("division by zero")
		}
		return args[0], nil
	})
	d.MustRegisterFunction("gamelan_sum", &client.FunctionImpl{
		NArgs: 1, Deterministic: true,
		MakeAggregate: func(client.FunctionContext) (client.AggregateFunction, error) { return &sum{}, nil },
	})
	d.MustRegisterCollationUtf8("gamelan_number", func(left, right string) int {
		a, _ := scalar.ParseDecimal(left, rel.Decimal.Type()) // The engine spelled both.
		b, _ := scalar.ParseDecimal(right, rel.Decimal.Type())
		return a.Compare(b)
	})
	return d
}

// read does not guess whether a number is a time in seconds, or in Julian days.
func read(stored driver.Value, kind rel.Kind) (driver.Value, error) {
	switch v := stored.(type) {
	case int64:
		if kind == rel.Bool && v&^1 == 0 {
			return stored, nil
		}
	case float64:
		if rounded := float64(float32(v)); kind == rel.Float32 && math.IsInf(rounded, 0) == math.IsInf(v, 0) {
			return rounded, nil
		}
	case string:
		if kind == rel.Timestamp {
			kind = rel.TimestampTZ // An offset counts, as in SQLite's own functions.
		}
		if kind != rel.Float32 {
			value, err := scalar.Parse(v, kind.Type())
			return value.Int, err
		}
	}
	return nil, mismatch(stored, kind.String())
}

// key returns what is equal for all the spellings of a value.
func key(stored driver.Value, kind rel.Kind) (driver.Value, error) {
	text, ok := stored.(string)
	switch {
	case ok && kind == rel.Decimal:
		d, err := scalar.ParseDecimal(text, kind.Type())
		return d.Reduce().String(), err
	case ok && kind == rel.Interval:
		const microsADay = 86400 * 1_000_000
		v, err := scalar.Parse(text, kind.Type())
		days, micros := 30*int64(v.Span.Months)+int64(v.Span.Days)+v.Span.Micros/microsADay, v.Span.Micros%microsADay
		if micros < 0 {
			days, micros = days-1, micros+microsADay
		}
		return fmt.Sprint(days, " days ", micros), err
	}
	return read(stored, kind)
}

func mismatch(stored any, want string) error {
	switch v := stored.(type) {
	case string:
		stored = fmt.Sprintf("the text %.40q", v)
	case []byte:
		stored = "a blob"
	case float64:
		stored = "the real " + strconv.FormatFloat(v, 'g', -1, 64)
	case int64:
		stored = fmt.Sprint("the integer ", v)
	}
	return fmt.Errorf("it holds %v, which is not of type %s", stored, want)
}

// sum adds bigints without overflow, into a decimal's text, or floats with an
// error for it. SQLite's own does the opposite.
type sum struct {
	whole          scalar.Decimal
	float          float64
	wholes, floats bool
}

func (s *sum) Step(_ *client.FunctionContext, args []driver.Value) (err error) {
	switch v := args[0].(type) {
	case int64:
		s.wholes = true
		s.whole, err = s.whole.Add(scalar.IntDecimal(v))
	case float64:
		if math.IsInf(s.float+v, 0) && !math.IsInf(s.float, 0) && !math.IsInf(v, 0) {
			err = errors.New("value out of range: overflow")
		}
		s.floats, s.float = true, s.float+v
	}
	return err
}

func (s *sum) WindowValue(*client.FunctionContext) (value driver.Value, _ error) {
	switch {
	case s.wholes:
		value = s.whole.String()
	case math.IsNaN(s.float):
		value = "NaN" // which as text is above every number, and as a float would be NULL
	case s.floats:
		value = s.float
	}
	return value, nil
}

func (*sum) WindowInverse(*client.FunctionContext, []driver.Value) error {
	return errors.ErrUnsupported
}

func (*sum) Final(*client.FunctionContext) {}
