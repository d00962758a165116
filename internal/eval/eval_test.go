package eval_test

import (
	"slices"
	"strings"
	"testing"

	"github.com/gamelan-dataflow/gamelan/internal/batch"
	"github.com/gamelan-dataflow/gamelan/internal/eval"
	"github.com/gamelan-dataflow/gamelan/internal/rel"
)

// prepare compiles SQL over a batch with a column for each domain, whose values
// repeat to fill the rows.
func prepare(t testing.TB, sql string, rows int, domains ...domain) (*eval.Expr, batch.Batch, error) {
	input := batch.Batch{Len: rows}
	var types []rel.Type
	for _, d := range domains {
		values := d.values(t)
		v := batch.NewVector(values[0].Type, rows)
		for i := range rows {
			v.Add(values[i%len(values)])
		}
		input.Columns, types = append(input.Columns, v), append(types, v.Type)
	}
	e, columns, err := typed(sql, types...)
	if err != nil {
		t.Fatal(err)
	}
	compiled, err := eval.Compile(e, columns)
	return compiled, input, err
}

func spelledAll(v *batch.Vector) string {
	texts := make([]string, v.Len)
	for i := range texts {
		texts[i] = spelled(v.Value(i))
	}
	return strings.Join(texts, "|")
}

// These need no server, and include the departures from PostgreSQL.
func TestResultsAndErrors(t *testing.T) {
	small, words := of("integer", "0|2"), of("text", "Éa|b")
	for _, c := range []struct {
		sql   string
		input domain
		want  string // the values, or a part of the error
	}{
		{"a + 1", small, "1|3|NULL"},
		{"4 / a", small, "division by zero"},
		{"a * 2147483647", small, "integer out of range"},
		{"a <> 0 and 4 / a = 2", small, "f|t|NULL"},
		{"case when a > 5 then 1 / 0 else a end", small, "0|2|NULL"},
		{"coalesce(a, 7, 1 / 0)", small, "0|2|7"},
		{"a in (2, null)", small, "NULL|t|NULL"},
		{strings.Repeat("(", 40) + "a = 2" + strings.Repeat(") in (a < 0, a > 7, a is not null)", 40), small, "t|t|NULL"},
		{"a / 3.0", small, "0.00000000000000000000|0.66666666666666666667|NULL"},
		{"a * a", of("numeric", "9223372036854775807|0.33333333333333333333"), "85070591730234615847396907784232501249|0.11111111111111111110888888888888888889|NULL"},
		{"a * a", of("numeric", "1e19|1"), "more than 38 digits"},
		{"a * a", of("numeric", "1e-20|1"), "more than 38 digits"},
		{"a::numeric", of("float8", "1|NaN"), "cannot convert NaN to numeric"},
		{"log(a)", of("float8", "1000|1e-5"), "3|-5|NULL"},
		{"upper(a)", words, "ÉA|B|NULL"},
		{"a::integer", words, `invalid input syntax for type integer: "Éa"`},
		{"repeat(a, 2000000000)", words, "at most 256 MiB"},
		{"lpad(a, 2000000000)", words, "at most 256 MiB"},
		{"replace(repeat(a, 100000), 'b', repeat('c', 100000))", words, "at most 256 MiB"},
		{"repeat(a, 10000) like repeat('%b', 100) || '%c%'", words, "f|f|NULL"},
		{`a like 'b\'`, words, "must not end with escape"},
		{`a ~ '(b)\1'`, words, `the escape \1 is not supported`},
		{`a ~ 'b(?=c)'`, words, "look-around"},
	} {
		e, input, err := prepare(t, c.sql, 3, c.input)
		if err != nil {
			t.Fatal(err)
		}
		v, err := e.Eval(input)
		if err != nil && !strings.Contains(err.Error(), c.want) {
			t.Errorf("%s: %v, want %s", c.sql, err, c.want)
		}
		if err == nil && spelledAll(v) != c.want {
			t.Errorf("%s = %s, want %s", c.sql, spelledAll(v), c.want)
		}
	}
}

func TestResultsOutliveLaterCalls(t *testing.T) {
	for _, sql := range []string{"(a + 1) * 2", "(a + 1)::bigint", "coalesce(a + 1, 0)", "case when a + 1 > 0 then a * 2 end", "(a + 1)::float8 / 2", "a + 1 in (a, 2)"} {
		e, input, err := prepare(t, sql, 4, of("integer", "1|2|3|4"))
		if err != nil {
			t.Fatal(err)
		}
		first, err := e.Eval(input.Slice(0, 2))
		if err != nil {
			t.Fatal(err)
		}
		before := spelledAll(first)
		if _, err := e.Eval(input.Slice(2, 4)); err != nil || spelledAll(first) != before {
			t.Errorf("%s: %s became %s (%v)", sql, before, spelledAll(first), err)
		}
	}
}

func TestBatchesOfAnySize(t *testing.T) {
	for _, rows := range []int{0, 1, 5 * batch.Rows} {
		e, input, err := prepare(t, "a = 1 or a + 1 = 4", rows, of("integer", "1|2|3"))
		if err != nil {
			t.Fatal(err)
		}
		var want []int32
		for row := 0; row < rows; row += 2 {
			want = append(want, int32(row))
		}
		if got, err := e.Select(input, nil); err != nil || !slices.Equal(got, want) {
			t.Errorf("of %d rows, selected %d (%v), want %d", rows, len(got), err, len(want))
		}
		if v, err := e.Eval(input); err != nil || v.Len != rows {
			t.Errorf("%d rows gave %v, %v", rows, v, err)
		}
	}
}

func TestCallsThatMakeNoSenseAreRefused(t *testing.T) {
	word, stray := rel.Const{Value: rel.TextValue("a")}, rel.NewColumn(rel.Field{Name: "x"})
	for want, e := range map[string]rel.Expr{
		"function sqrt(text) does not exist": &rel.Call{Func: rel.Sqrt, Args: []rel.Expr{word}},
		"cannot cast type boolean to date":   &rel.Call{Func: rel.Cast, Args: []rel.Expr{rel.Const{Value: rel.BoolValue(true)}}, Type: rel.Date.Type()},
		`column "x" is not among`:            stray,
		"a subquery is not supported":        &rel.Subquery{Kind: rel.Exists},
	} {
		if _, err := eval.Constant(e); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %s", err, want)
		}
	}
}

func BenchmarkExpressions(b *testing.B) {
	money, rates := of("numeric(15,2)", "901.5|104949.5|33.01|7"), of("numeric(15,2)", "0|0.05|0.07|0.1|0.02|0.06")
	words := of("text", "MAIL|SHIP|carefully special packages wake requests|PROMO BRUSHED TIN|forest green")
	for _, c := range []struct{ name, sql string }{
		{"arithmetic", "a * (1 - b) * (1 + b)"},
		{"quotient", "a / (1 + b)"},
		{"case", "case when d like 'PROMO%' then a * (1 - b) else 0 end"},
		{"year", "extract(year from c)"},
		{"substring", "substr(d, 1, 2)"},
		{"ranges", "c >= '1970-01-01' and b between 0.05 and 0.07 and a < 1000"},
		{"like", "d not like '%special%requests%'"},
		{"in", "d in ('MAIL', 'SHIP')"},
	} {
		b.Run(c.name, func(b *testing.B) {
			e, input, err := prepare(b, c.sql, batch.Rows, money, rates, dates, words)
			if err != nil {
				b.Fatal(err)
			}
			v, err := e.Eval(input)
			var rows []int32
			for err == nil && b.Loop() {
				if v.Type.Kind == rel.Bool {
					rows, err = e.Select(input, rows)
				} else {
					_, err = e.Eval(input)
				}
			}
			if err != nil {
				b.Fatal(err)
			}
		})
	}
}
