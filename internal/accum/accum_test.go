package accum_test

import (
	"fmt"
	"math"
	"strconv"
	"strings"
	"testing"

	"github.com/gamelan-dataflow/gamelan/internal/accum"
	"github.com/gamelan-dataflow/gamelan/internal/batch"
	"github.com/gamelan-dataflow/gamelan/internal/dbtest"
	"github.com/gamelan-dataflow/gamelan/internal/rel"
	"github.com/gamelan-dataflow/gamelan/internal/scalar"
)

var nines = strings.Repeat("9", 38)

// aggregate takes the values before cut in one accumulator and the rest in
// another, and merges both into a third. Values are separated by commas.
func aggregate(t *testing.T, f rel.AggFunc, input, output rel.Type, list string, cut int) (string, error) {
	t.Helper()
	fresh := func() accum.Accumulator {
		acc, err := accum.New(f, input, output)
		if err != nil {
			t.Fatal(err)
		}
		acc.Grow(2)
		return acc
	}
	texts, all := strings.Split(list, ","), fresh()
	for _, part := range [][]string{texts[:cut], texts[cut:]} {
		values, groups, acc := batch.NewVector(input, 0), []int32{}, fresh()
		for _, text := range part {
			v, err := scalar.Parse(text, input)
			if text == "NULL" {
				v = rel.Null(input)
			} else if err != nil {
				t.Fatal(err)
			}
			values.Add(v)
			groups = append(groups, 1)
		}
		if err := acc.Add(groups, values); err != nil {
			return "", err
		}
		if err := all.Merge([]int32{1, 1}, acc.States(0, 2)); err != nil {
			return "", err
		}
	}
	if err := all.Absorb([]int32{0}, []int32{1}); err != nil {
		return "", err
	}
	result, err := all.Results(0, 1)
	if err != nil || result.Null(0) {
		return "NULL", err
	}
	return string(scalar.Append(nil, result.Value(0))), nil
}

func near(a, b string) bool {
	x, errX := strconv.ParseFloat(a, 64)
	y, errY := strconv.ParseFloat(b, 64)
	return errX == nil && errY == nil && x != y && math.Abs(x-y) <= 1e-12*math.Abs(y)
}

func TestAgreesWithPostgres(t *testing.T) {
	db := dbtest.New(t, dbtest.Postgres)
	free, double := rel.Decimal.Type(), rel.Float64.Type()
	for _, c := range []struct {
		input    rel.Type
		sum, avg rel.Type
		lists    []string
	}{
		{rel.Int32.Type(), rel.Int64.Type(), free, []string{"1,2,NULL,2", "2147483647,2147483647,-5", "0", "-1,-2"}},
		{rel.Int64.Type(), rel.DecimalType(38, 0), free, []string{
			"9223372036854775807,9223372036854775807,3", "-9223372036854775808,-9223372036854775808,1", "10000,1,1",
		}},
		{rel.DecimalType(38, 2), rel.DecimalType(38, 2), free, []string{"1.25,-0.01,NULL,100", "0,0", "123456789012345678901234567.89,1,1"}},
		{rel.DecimalType(38, 0), rel.DecimalType(38, 0), free, []string{nines + "," + nines + "," + nines + ",-" + nines + ",-" + nines}},
		{free, free, free, []string{"1.5,2.250,-3", "1.0,1.00", "0.00000000000000000001,7,NULL", "-12345678901234567890123.5,0.25"}},
		{double, double, double, []string{
			"1,2,4.5,NULL", "-0", "-0,-0", "NaN,1,-Infinity", "Infinity,1", "1,Infinity,-Infinity", "NaN", "1e308,1e308", "1000001,1000002,1000004",
		}},
		{rel.Float32.Type(), rel.Float32.Type(), rel.Type{}, []string{"0.1,0.2", "3e38,3e38", "NaN,1"}},
		{rel.Interval.Type(), rel.Interval.Type(), rel.Interval.Type(), []string{"1 mon,29 days,-03:00:00", "1 mon,30 days"}},
		{input: rel.Text.Type(), lists: []string{"b,,B,é,NULL", "long enough,a"}},
		{input: rel.Date.Type(), lists: []string{"2020-02-29,1969-12-31"}},
		{input: rel.Bool.Type(), lists: []string{"t,f", "t,NULL", "f"}},
	} {
		outputs := map[rel.AggFunc]rel.Type{rel.Count: rel.Int64.Type(), rel.Sum: c.sum, rel.Avg: c.avg, rel.Min: c.input, rel.Max: c.input}
		if c.input == double {
			outputs[rel.VarSamp], outputs[rel.VarPop], outputs[rel.StddevSamp], outputs[rel.StddevPop] = double, double, double, double
		} else if c.input.Kind == rel.Bool {
			outputs = map[rel.AggFunc]rel.Type{rel.BoolAnd: c.input, rel.BoolOr: c.input}
		}
		for f, output := range outputs {
			for _, list := range append(c.lists, "NULL") {
				if output.Kind == rel.Unknown {
					continue
				}
				want, wantErr := db.Query(fmt.Sprintf("select %s(x::%s) from unnest(string_to_array('%s', ',', 'NULL')) x", f, c.input, list))
				for cut := range strings.Count(list, ",") + 2 {
					got, err := aggregate(t, f, c.input, output, list, cut)
					if wantErr != nil {
						if err == nil || !strings.Contains(wantErr.Error(), err.Error()) {
							t.Errorf("%s of %s %s, cut at %d: got %s, %v; want %v", f, c.input, list, cut, got, err, wantErr)
						}
					} else if answer := want.Lines()[0]; err != nil || got != answer && (output != double || !near(got, answer)) {
						t.Errorf("%s of %s %s, cut at %d: got %s, %v; want %s", f, c.input, list, cut, got, err, answer)
					}
				}
			}
		}
	}
}

func TestPastThirtyEightDigits(t *testing.T) {
	whole, free := rel.DecimalType(38, 0), rel.Decimal.Type()
	for _, c := range []struct {
		f             rel.AggFunc
		input, output rel.Type
		list, want    string
	}{
		{rel.Sum, whole, whole, nines + ",1", scalar.ErrDecimalOverflow.Error()},
		{rel.Sum, whole, whole, strings.Repeat("-"+nines+",", 6) + "0", scalar.ErrDecimalOverflow.Error()},
		{rel.Sum, free, free, nines + ",0.5", scalar.ErrDecimalOverflow.Error()},
		{rel.Sum, free, free, nines[1:] + ",0.26", nines[1:] + ".3"},
		{rel.Avg, whole, free, strings.Repeat("-"+nines+",", 6) + "-" + nines, "-" + nines},
	} {
		got, err := aggregate(t, c.f, c.input, c.output, c.list, 1)
		if err != nil {
			got = err.Error()
		}
		if got != c.want {
			t.Errorf("%s of %s: got %s, want %s", c.f, c.list, got, c.want)
		}
	}
}
