package columns

import (
	"database/sql"
	"fmt"
	"math"
	"net/netip"
	"reflect"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"
)

type one[V any] struct{ V V }

func parse[V any](style Style, text string) (V, error) {
	var row one[V]
	p, err := NewParser[one[V]](Field{GoName: "V", Type: reflect.TypeFor[V]()}, style)
	if err == nil {
		err = p.Parse(&row, text)
	}
	return row.V, err
}

// both checks that a value is written as text, and read from it and from the other spellings.
func both[V any](t *testing.T, style Style, value V, text string, others ...string) {
	t.Helper()
	f, err := NewFormatter[one[V]](Field{Type: reflect.TypeFor[V]()}, style)
	if err != nil {
		t.Fatal(err)
	}
	if got, null, err := f.Append(nil, &one[V]{value}); string(got) != text || null || err != nil {
		t.Errorf("%v is written %q, %v, %v; want %q", value, got, null, err, text)
	}
	for _, spelling := range append(others, text) {
		if got, err := parse[V](style, spelling); !reflect.DeepEqual(got, value) || err != nil {
			t.Errorf("%q is read as %v, %v; want %v", spelling, got, err, value)
		}
	}
}

func refused[V any](t *testing.T, style Style, text, part string) {
	t.Helper()
	if got, err := parse[V](style, text); err == nil || !strings.Contains(err.Error(), part) {
		t.Errorf("%q is read as %v, %v; want an error with %q", text, got, err, part)
	}
}

func TestValues(t *testing.T) {
	var plain Style
	german := Style{Decimal: ',', Thousands: '.', Layouts: []string{"02.01.2006", "2.1.06"}}
	day := time.Date(2024, 2, 29, 0, 0, 0, 0, time.UTC)
	both(t, plain, " a ", " a ")
	both(t, plain, []byte("b"), "b")
	both(t, plain, true, "true", "TRUE", " Yes ", "t", "1")
	both(t, plain, int8(-128), "-128", " -0128 ", "-128.0", "\u2212128")
	both(t, plain, int64(math.MaxInt64), "9223372036854775807")
	both(t, plain, uint64(math.MaxUint64), "18446744073709551615", "+18446744073709551615")
	both(t, plain, float32(0.1), "0.1")
	both(t, plain, 1234.5, "1234.5", "1.2345E+03")
	both(t, plain, 1e21, "1e+21")
	both(t, plain, math.Inf(-1), "-Infinity", "-inf")
	both(t, plain, 1+2i, "(1+2i)")
	both(t, plain, 90*time.Minute, "1h30m0s", "1.5h")
	both(t, plain, netip.MustParseAddr("192.0.2.1"), "192.0.2.1")
	both(t, plain, new(7), "7")
	both(t, plain, sql.NullString{Valid: true}, "")
	both(t, plain, sql.Null[uint16]{V: 9, Valid: true}, "9")
	both(t, plain, day, "2024-02-29T00:00:00Z", "2024-02-29", "2024/2/29", "2024-02-29 00:00", "2024-02-29T00:00:00.000", "2024-02-29 00:00:00+00")
	both(t, german, day, "29.02.2024", "29.2.24")
	both(t, german, 1234567.891, "1234567,891", "1.234.567,891")
	both(t, german, 1234567, "1234567", "1.234.567")
	both(t, Style{Thousands: ','}, 1234.567, "1234.567", "1,234.567")
	both(t, Style{Doubtful: true}, 0.125, "0.125")

	refused[int8](t, plain, "128", "does not fit in int8")
	refused[uint](t, plain, "-1", "does not fit in uint")
	refused[int64](t, plain, "9223372036854775808", "does not fit")
	refused[int](t, plain, "12x", `"12x" is not an integer`)
	refused[int](t, plain, "1,234", "ThousandsMark(',')")
	refused[int](t, plain, "1.000", "ThousandsMark('.')")
	refused[float32](t, plain, "1e39", "does not fit in float32")
	refused[float64](t, plain, "1,234", "DecimalMark(','); for thousands")
	refused[float64](t, plain, "1,5", "DecimalMark(',')")
	refused[float64](t, plain, "1 234.5", "ThousandsMark(' ')")
	refused[float64](t, Style{Thousands: ','}, "12,34", "not a number")
	refused[float64](t, Style{Decimal: ','}, "1.234", "not a number")
	refused[float64](t, german, "1.5", "not a number")
	refused[float64](t, Style{Doubtful: true}, "1.234", "DecimalMark('.')")
	refused[time.Time](t, plain, "01/02/2024", "DateLayout")
	refused[time.Time](t, plain, "2023-02-29", "not a date")
	refused[time.Time](t, Style{Layouts: []string{"2006 MST"}}, "2024 EST", "zone EST")
	refused[[]int](t, plain, "1", "no form as text")
}

func TestEveryDay(t *testing.T) {
	for _, year := range []int{0, 1899, 1969, 1999, 2099, 9995} {
		for day := time.Date(year, 1, 1, 23, 59, 58, 0, time.UTC); day.Year() < year+5; day = day.AddDate(0, 0, 1) {
			if got, err := parse[time.Time](Style{}, day.Format(time.RFC3339)); got != day || err != nil {
				t.Fatalf("%v is read as %v, %v", day, got, err)
			}
		}
	}
}

func TestMatch(t *testing.T) {
	type inner struct{ OrderID int }
	type row struct {
		inner
		Total  int    `csv:"sum"`
		Note   string `csv:",optional"`
		Left   string `csv:"-"`
		Source string `gamelan:"file"`
		Day    string `gamelan:"folder=day"`
	}
	s, err := Of(reflect.TypeFor[row](), "csv")
	if err != nil || len(s.Files) != 1 || len(s.Folders) != 1 || s.Folders[0].Name != "day" {
		t.Fatalf("got %+v, %v", s, err)
	}
	for header, want := range map[string]string{
		"SUM,x, Order Id ":      "[2 0 -1]",
		"Sum,sum,order_id,note": "[2 1 3]",
		"order-id,total":        `no column "sum" for the field Total, only "order-id", "total"`,
		"sum,OrderID,sum":       `columns 1 and 3 are both named "sum"`,
		"sum,order id,ORDER_ID": "columns 2 and 3",
	} {
		if got := fmt.Sprint(Match(s.Columns, strings.Split(header, ","))); !strings.Contains(got, want) {
			t.Errorf("%s: got %s, want %s", header, got, want)
		}
	}
}

// FuzzParse holds the quick ways to the standard library's results.
func FuzzParse(f *testing.F) {
	for _, seed := range []string{"-0", "0.1", "123456789012.345", "9223372036854775808", "2000-02-29T23:59:59Z", "1900-02-29", "1.234,5"} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, text string) {
		for _, style := range []Style{{Doubtful: true}, {Decimal: ',', Thousands: '.'}} {
			// Whatever they accept is a number, with the digits of the text.
			if _, err := parse[int64](style, text); err == nil && !strings.ContainsAny(text, "0123456789") {
				t.Errorf("%q is an integer", text)
			}
			if v, err := parse[float64](style, text); err == nil && v-v == 0 && !strings.ContainsAny(text, "0123456789") {
				t.Errorf("%q is a number", text)
			}
		}
		if text != strings.TrimSpace(text) || strings.ContainsAny(text, "\u2212_") {
			return
		}
		n, err := parse[int32](Style{}, text)
		if want, wantErr := strconv.ParseInt(text, 10, 32); !strings.Contains(text, ".0") && ((err == nil) != (wantErr == nil) || err == nil && int64(n) != want) {
			t.Errorf("%q: got %d, %v; want %d, %v", text, n, err, want, wantErr)
		}
		x, err := parse[float64](Style{}, text)
		if want, wantErr := strconv.ParseFloat(text, 64); (err == nil) != (wantErr == nil) || err == nil && math.Float64bits(x) != math.Float64bits(want) {
			t.Errorf("%q: got %v, %v; want %v, %v", text, x, err, want, wantErr)
		}
		var got time.Time
		if plainTime(&got, text) && !slices.ContainsFunc([]string{time.DateOnly, time.DateTime, time.DateTime + "Z", time.RFC3339, "2006-01-02T15:04:05"}, func(layout string) bool {
			want, err := time.Parse(layout, text)
			return err == nil && want.Equal(got)
		}) {
			t.Errorf("%q: got %v", text, got)
		}
	})
}
