package parquet

import (
	"encoding"
	"encoding/hex"
	"fmt"
	"reflect"
	"strings"
	"time"
	"unicode/utf8"

	"github.com/gamelan-dataflow/gamelan/internal/columns"
	"github.com/gamelan-dataflow/gamelan/internal/parquetfile"
)

// single compiles an adder that stores a value exactly, or refuses it.
func (w *shredder) single(s *shape, b *parquetfile.Buffer) adder {
	switch kind := s.typ.Kind(); s.column.Kind {
	case parquetfile.Bool:
		return func(from address, rep int16) { b.Int(rep, int64(*(*uint8)(from))) }
	case parquetfile.Int, parquetfile.Uint:
		load := integerLoader(s.typ)
		return func(from address, rep int16) { b.Int(rep, load(from)) }
	case parquetfile.Float:
		if kind == reflect.Float32 {
			return func(from address, rep int16) { b.Float(rep, float64(*(*float32)(from))) }
		}
		return func(from address, rep int16) { b.Float(rep, *(*float64)(from)) }
	case parquetfile.Decimal:
		return w.decimal(s, b)
	case parquetfile.Date, parquetfile.Timestamp:
		return w.time(s.column, b)
	case parquetfile.TimeOfDay:
		return w.timeOfDay(s.column, b)
	case parquetfile.Text:
		return w.text(s, b)
	default:
		switch kind {
		case reflect.String:
			return w.uuid(b)
		case reflect.Slice:
			return func(from address, rep int16) { parquetfile.AddBytes(b, rep, *(*[]byte)(from)) }
		}
		length := s.typ.Len()
		return func(from address, rep int16) { parquetfile.AddBytes(b, rep, bytesAt(from, length)) }
	}
}

func integerLoader(t reflect.Type) func(address) int64 {
	if reflect.Zero(t).CanUint() {
		return map[int]func(address) int64{8: load[uint8], 16: load[uint16], 32: load[uint32], 64: load[uint64]}[t.Bits()]
	}
	return map[int]func(address) int64{8: load[int8], 16: load[int16], 32: load[int32], 64: load[int64]}[t.Bits()]
}

func load[V integer](from address) int64 { return int64(*(*V)(from)) }

func decimalLoader(s *shape) func(address) (Decimal, error) {
	switch {
	case s.typ == decimalType:
		return func(from address) (Decimal, error) { return *(*Decimal)(from), nil }
	case s.typ.Kind() == reflect.String:
		return func(from address) (Decimal, error) { return ParseDecimal(*(*string)(from)) }
	}
	load := integerLoader(s.typ)
	return func(from address) (Decimal, error) { return NewDecimal(load(from), s.column.Scale), nil }
}

func (w *shredder) decimal(s *shape, b *parquetfile.Buffer) adder {
	get := decimalLoader(s)
	return func(from address, rep int16) {
		d, err := get(from)
		var digits parquetfile.Int128
		if err == nil {
			digits, err = d.fit(s.column)
		}
		if b.Decimal(rep, digits); err != nil {
			w.refuse(b, err)
		}
	}
}

// time stores an instant for a timestamp, and what the value's own clock shows for a date or a local timestamp.
func (w *shredder) time(column parquetfile.Type, b *parquetfile.Buffer) adder {
	const day = int64(parquetfile.Day / time.Second)
	count, back := time.Time.UnixNano, func(n int64) time.Time { return time.Unix(0, n) }
	advice := "truncate it, or give the field a finer unit, as in the tag " + `parquet:",timestamp(ns)"`
	switch column.Unit {
	case parquetfile.Day:
		count, back = func(t time.Time) int64 { return int64(int32(t.Unix() / day)) }, func(n int64) time.Time { return time.Unix(n*day, 0) }
		advice = "use midnight, or write a timestamp"
	case time.Millisecond:
		count, back = time.Time.UnixMilli, time.UnixMilli
	case time.Microsecond:
		count, back = time.Time.UnixMicro, time.UnixMicro
	default:
		advice = "that unit reaches from 1678 to 2262, so use timestamp(us)"
	}
	return func(from address, rep int16) {
		t := *(*time.Time)(from)
		if column.Local || column.Kind == parquetfile.Date {
			_, east := t.Zone()
			t = t.Add(time.Duration(east) * time.Second)
		}
		n := count(t)
		if b.Int(rep, n); !back(n).Equal(t) {
			w.refuse(b, fmt.Errorf("%s does not fit exactly in a %v; %s", (*time.Time)(from).Format(time.RFC3339Nano), column, advice))
		}
	}
}

func (w *shredder) timeOfDay(column parquetfile.Type, b *parquetfile.Buffer) adder {
	return func(from address, rep int16) {
		d := *(*time.Duration)(from)
		if b.Int(rep, int64(d/column.Unit)); d < 0 || d > parquetfile.Day || d%column.Unit != 0 {
			w.refuse(b, fmt.Errorf("%v does not fit exactly in a %v; keep it from 0 to 24h, in whole units", d, column))
		}
	}
}

func (w *shredder) text(s *shape, b *parquetfile.Buffer) adder {
	add := func(text string, rep int16) {
		// Other readers refuse the whole file for one such string.
		if parquetfile.AddBytes(b, rep, text); !utf8.ValidString(text) {
			w.refuse(b, fmt.Errorf("%s is not UTF-8; use strings.ToValidUTF8, or make the field %s a []byte", columns.Quote(text), s.name))
		}
	}
	if !s.text {
		return func(from address, rep int16) { add(*(*string)(from), rep) }
	}
	return func(from address, rep int16) {
		text, err := reflect.NewAt(s.typ, from).Interface().(encoding.TextMarshaler).MarshalText()
		if add(string(text), rep); err != nil {
			w.refuse(b, err)
		}
	}
}

func (w *shredder) uuid(b *parquetfile.Buffer) adder {
	return func(from address, rep int16) {
		id, err := parseUUID(*(*string)(from))
		if parquetfile.AddBytes(b, rep, id); err != nil {
			w.refuse(b, err)
		}
	}
}

func parseUUID(text string) ([]byte, error) {
	id, err := hex.DecodeString(strings.ReplaceAll(text, "-", ""))
	if err != nil || len(id) != 16 {
		return nil, fmt.Errorf("%s is not a UUID such as 123e4567-e89b-12d3-a456-426614174000", columns.Quote(text))
	}
	return id, nil
}
