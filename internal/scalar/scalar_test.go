package scalar_test

import (
	"errors"
	"math"
	"math/big"
	"strings"
	"testing"
	"time"

	"github.com/apache/arrow-go/v18/arrow/decimal128"
	"pgregory.net/rapid"

	"github.com/gamelan-dataflow/gamelan/internal/rel"
	"github.com/gamelan-dataflow/gamelan/internal/scalar"
)

// Package eval compares all of this with a running PostgreSQL. These tests need
// none, and cover where the two differ.

func parse(t *testing.T, text string, typ rel.Type) rel.Value {
	t.Helper()
	v, err := scalar.Parse(text, typ)
	if err != nil {
		t.Fatal(err)
	}
	return v
}

func TestSpelling(t *testing.T) {
	for typ, cases := range map[rel.Type]map[string]string{
		rel.Bool.Type():        {" YES ": "t", "of": "f"}, //nolint:gocritic // the spaces are what is tested
		rel.Int64.Type():       {"+007": "7", "-9223372036854775808": "-9223372036854775808"},
		rel.Float32.Type():     {"100000": "100000", "1000000": "1e+06", "0.1": "0.1", "1e-4": "0.0001"},
		rel.Float64.Type():     {"1e14": "100000000000000", "1e15": "1e+15", "1e-5": "1e-05", "1e23": "9.999999999999999e+22", "-0": "-0", "-inf": "-Infinity"},
		rel.Decimal.Type():     {"1.50": "1.50", "-.5": "-0.5", "1.5e3": "1500", "1e-38": "0." + strings.Repeat("0", 37) + "1"},
		rel.DecimalType(5, 2):  {"1": "1.00", "-1.005": "-1.01", "1e-60": "0.00"},
		rel.CharType(3):        {"é": "é  ", "abc  ": "abc"},
		rel.Bytes.Type():       {`a\001\\`: `\x61015c`, `\xFF`: `\xff`},
		rel.Date.Type():        {"Jan 8, 1999": "1999-01-08", "0044-03-15 bc": "0044-03-15 BC"},
		rel.Timestamp.Type():   {"1969-12-31T23:59:59.250+05": "1969-12-31 23:59:59.25"},
		rel.TimestampTZ.Type(): {"2000-01-01 01:00+05:30": "1999-12-31 19:30:00+00"},
		rel.Interval.Type():    {"0": "00:00:00", "14 months -1 day 25 hours": "1 year 2 mons -1 days +25:00:00", "P1.5D": "1 day 12:00:00"},
	} {
		for text, want := range cases {
			if got := string(scalar.Append([]byte("> "), parse(t, text, typ))); got != "> "+want {
				t.Errorf("%q as %s is spelled %q, want %q", text, typ, got, want)
			}
		}
	}
}

func TestBadInputIsExplained(t *testing.T) {
	for _, c := range []struct {
		typ        rel.Type
		text, want string
	}{
		{rel.Int32.Type(), "12x", `invalid input syntax for type integer: "12x"`},
		{rel.Int16.Type(), "32768", `value "32768" is out of range for type smallint`},
		{rel.DecimalType(3, 1), "99.95", `out of range for type numeric(3,1)`},
		{rel.Decimal.Type(), "0." + strings.Repeat("3", 39), "holds 38 digits"},
		{rel.Decimal.Type(), "1e2000000000", "out of range"},
		{rel.Decimal.Type(), "NaN", "only finite values"},
		{rel.Date.Type(), "-infinity", "only finite values"},
		{rel.Date.Type(), "today", "depend on the clock"},
		{rel.Date.Type(), "2023-02-29", "out of range for type date"},
		{rel.Timestamp.Type(), "294247-01-01", "out of range"},
		{rel.TimestampTZ.Type(), "2024-01-01 10:00 Europe/Paris", "invalid input syntax"},
		{rel.CharType(2), "abc", "too long for type character(2)"},
		{rel.Interval.Type(), strings.Repeat("1 day ", 1e5), `1 "...`},
	} {
		if _, err := scalar.Parse(c.text, c.typ); err == nil || !strings.Contains(err.Error(), c.want) {
			t.Errorf("%.40q as %s gives %v, want %q", c.text, c.typ, err, c.want)
		}
	}
}

func TestCompare(t *testing.T) {
	for kind, order := range map[rel.Kind]string{
		rel.Float64:  "-inf < -1 < -0 = 0 < inf < NaN = NaN",
		rel.Decimal:  "-1e37 < -1e-38 < 0 = 0.00 < 1e-38 < 1.5 = 1.500 < 1e37",
		rel.Text:     "B < a < ab < é",
		rel.Interval: "-1 day < -1 us < 24 hours = 1 day = 2 days -24 hours < 1 mon = 30 days < 1 year = 360 days",
	} {
		var values []rel.Value
		var ranks []int
		for rank, equals := range strings.Split(order, " < ") {
			for text := range strings.SplitSeq(equals, " = ") {
				values, ranks = append(values, parse(t, text, kind.Type())), append(ranks, rank)
			}
		}
		values, ranks = append(values, rel.Null(kind.Type())), append(ranks, math.MaxInt32)
		for i, a := range values {
			for j, b := range values {
				if got, want := scalar.Compare(a, b), min(max(ranks[i]-ranks[j], -1), 1); got != want {
					t.Errorf("in %s, values %d and %d compare as %d, want %d", order, i, j, got, want)
				}
			}
		}
	}
}

func TestCalendarAgreesWithGo(t *testing.T) {
	check := func(days int64) {
		wantYear, wantMonth, wantDay := time.Unix(days*86400, 0).UTC().Date()
		year, month, day := scalar.Civil(days)
		if back, ok := scalar.MakeDate(year, month, day); year != wantYear || month != int(wantMonth) || day != wantDay || back != days || !ok {
			t.Fatalf("day %d is %d-%d-%d, which is day %d (%t)", days, year, month, day, back, ok)
		}
	}
	for i := range int64(150_000) {
		check(scalar.MinDate + i)
		check(i - 75_000)
		check(scalar.MaxDate - i)
	}
}

func TestStrictFormsForInference(t *testing.T) {
	for text, want := range map[string]bool{"2024-02-29": true, "2023-02-29": false, "2024-2-29": false, "20240229": false, "0000-01-01": false, "20x4-02-01": false} {
		if _, ok := scalar.ISODate(text); ok != want {
			t.Errorf("ISODate(%q) is %t", text, ok)
		}
	}
	if micros, zoned, ok := scalar.ISOTimestamp([]byte("1970-01-01T01:00:01.5+01:00")); micros != 1_500_000 || !zoned || !ok {
		t.Errorf("got %d, %t, %t", micros, zoned, ok)
	}
	if _, _, ok := scalar.ISOTimestamp("1970-01-01 01:00 or so"); ok {
		t.Error("words after a time were accepted")
	}
}

func TestEverydayInputAllocatesNothing(t *testing.T) {
	whole, number, day, moment := []byte("-12345"), []byte("123.45"), []byte("2024-02-29"), []byte("2024-02-29 10:11:12.5+01")
	if n := testing.AllocsPerRun(10, func() {
		_, err1 := scalar.ParseInt(whole, rel.Int32)
		_, err2 := scalar.ParseFloat(number, rel.Float64)
		d, err3 := scalar.ParseDecimal(number, rel.DecimalType(15, 4))
		_, err4 := scalar.ParseDate(day)
		_, err5 := scalar.ParseTimestamp(moment, rel.TimestampTZ)
		_, err6 := d.Divide(scalar.IntDecimal(7))
		if err := errors.Join(err1, err2, err3, err4, err5, err6); err != nil {
			t.Fatal(err)
		}
	}); n != 0 {
		t.Errorf("%v allocations", n)
	}
}

// A result is exact, or else a full 38 digits or places of the truth, or else
// an error because it is too large or too small for that.
func TestDecimalsAgreeWithFractions(t *testing.T) {
	decimals := rapid.Custom(func(t *rapid.T) scalar.Decimal {
		units, _ := new(big.Int).SetString(rapid.StringMatching(`-?([0-9]{1,38}|9{1,38}|10{0,37})`).Draw(t, "units"), 10)
		return scalar.Decimal{Units: decimal128.FromBigInt(units), Scale: rapid.Int8Range(0, 38).Draw(t, "scale")}
	})
	fraction := func(text string) *big.Rat {
		r, _ := new(big.Rat).SetString(text)
		return r
	}
	rapid.Check(t, func(t *rapid.T) {
		a, b := decimals.Draw(t, "a"), decimals.Draw(t, "b")
		x, y := fraction(a.String()), fraction(b.String())
		if a.Compare(b) != x.Cmp(y) || fraction(a.Reduce().String()).Cmp(x) != 0 || (a.Reduce() == b.Reduce()) != (x.Cmp(y) == 0) {
			t.Fatalf("%s and %s compare or reduce wrongly", a, b)
		}
		check := func(f func(scalar.Decimal) (scalar.Decimal, error), want *big.Rat, mayRound bool) {
			got, err := f(b)
			size := new(big.Rat).Abs(want)
			if err != nil {
				if size.Cmp(fraction("9.9e37")) < 0 && size.Cmp(fraction("1e-22")) > 0 {
					t.Fatalf("%v, want %s", err, want.FloatString(40))
				}
				return
			}
			value := fraction(got.String())
			full := got.Scale == 38 || len(got.Units.Abs().BigInt().String()) == 38
			if value.Cmp(fraction(want.FloatString(int(got.Scale)))) != 0 || value.Cmp(want) != 0 && !full && !mayRound {
				t.Fatalf("got %s, want %s", got, want.FloatString(40))
			}
		}
		check(a.Add, new(big.Rat).Add(x, y), false)
		check(a.Subtract, new(big.Rat).Sub(x, y), false)
		check(a.Multiply, new(big.Rat).Mul(x, y), false)
		if y.Sign() != 0 {
			check(a.Divide, new(big.Rat).Quo(x, y), true)
		}
	})
}

func TestARoundedSumDoesNotFitAFixedScale(t *testing.T) {
	typ := rel.DecimalType(38, 2)
	most := scalar.DecimalOf(parse(t, strings.Repeat("9", 36)+".99", typ))
	sum, err := most.Add(most)
	if err == nil {
		sum, err = sum.Fit(typ)
	}
	if err == nil {
		t.Errorf("got %s, want an overflow", sum)
	}
}
