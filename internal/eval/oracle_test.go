package eval_test

import (
	"fmt"
	"math"
	"math/big"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/gamelan-dataflow/gamelan/internal/batch"
	"github.com/gamelan-dataflow/gamelan/internal/dbtest"
	"github.com/gamelan-dataflow/gamelan/internal/eval"
	"github.com/gamelan-dataflow/gamelan/internal/rel"
	"github.com/gamelan-dataflow/gamelan/internal/scalar"
	"github.com/gamelan-dataflow/gamelan/internal/sqltext"
)

// domain is some values of a type. NULL is always one more.
type domain struct {
	typ   string
	texts []string
}

func of(typ, texts string) domain { return domain{typ, strings.Split(texts, "|")} }

func (d domain) values(t testing.TB) []rel.Value {
	typ, err := sqltext.ParseType(d.typ)
	if err != nil {
		t.Fatal(err)
	}
	values := make([]rel.Value, len(d.texts))
	for i, text := range d.texts {
		if values[i], err = scalar.Parse(text, typ); err != nil {
			t.Fatal(err)
		}
	}
	return append(values, rel.Null(typ))
}

// typed turns SQL into an expression of columns with the given types, named a, b and so on.
func typed(sql string, types ...rel.Type) (rel.Expr, []rel.Column, error) {
	scan := &rel.Values{}
	for i, typ := range types {
		scan.Output = append(scan.Output, rel.NewColumn(rel.Field{Name: string(rune('a' + i)), Type: typ}))
	}
	plan, err := sqltext.Plan("select "+sql+" from t", func([]string) (rel.Node, error) { return scan, nil }, nil)
	if err != nil {
		return nil, nil, err
	}
	project := plan.(*rel.Project)
	return project.Exprs[0], project.Input.Columns(), nil
}

// oracle compares the engine with PostgreSQL.
type oracle struct {
	*testing.T
	db *dbtest.DB
}

func newOracle(t *testing.T) oracle { return oracle{t, dbtest.Lasting(t, dbtest.Postgres)} }

const failed = "ERROR: "

// ask returns an expression's type in PostgreSQL, or nothing if it has none, and
// its value or error for each combination of the domains' values.
func (o oracle) ask(sql string, domains []domain) (typ string, answers []string) {
	var params, nulls, sources, args, order []string
	for i, d := range domains {
		name, literals := string(rune('a'+i)), ""
		for _, text := range d.texts {
			literals += o.db.Literal(text) + ","
		}
		params, nulls = append(params, name+" "+d.typ), append(nulls, "null::"+d.typ+" "+name)
		sources = append(sources, fmt.Sprintf("unnest(array[%snull]::%s[]) with ordinality %s(v, i)", literals, d.typ, name))
		args, order = append(args, name+".v"), append(order, name+".i")
	}
	list := func(items []string) string { return strings.Join(items, ",") }
	result, err := o.db.Query(fmt.Sprintf("select pg_typeof((select %s from (select %s) t where false))", sql, list(nulls)))
	if err != nil {
		return "", nil
	}
	o.db.Exec(o, fmt.Sprintf(`drop function if exists pg_temp.try;
		create function pg_temp.try(%s) returns text language plpgsql as $body$ begin
			return case when (%s) is not null then concat((%[2]s)) end;
			exception when others then return '%s' || sqlerrm;
		end $body$`, list(params), sql, failed))
	return result.Lines()[0], o.db.Rows(o, fmt.Sprintf("select pg_temp.try(%s) from %s order by %s", list(args), list(sources), list(order)))
}

// check compares expressions, separated by semicolons, over every combination of
// the domains' values: in type, in value and in whether they fail.
func (o oracle) check(expressions string, domains ...domain) {
	o.Helper()
	rows, types := [][]rel.Value{nil}, []rel.Type(nil)
	for _, d := range domains {
		var longer [][]rel.Value
		values := d.values(o)
		for _, row := range rows {
			for _, value := range values {
				longer = append(longer, append(slices.Clip(row), value))
			}
		}
		rows, types = longer, append(types, values[0].Type)
	}
	for sql := range strings.SplitSeq(expressions, ";") {
		sql = strings.TrimSpace(sql)
		wantType, answers := o.ask(sql, domains)
		e, columns, err := typed(sql, types...)
		gotType := ""
		if err == nil {
			gotType = strings.Replace(e.ResultType().Kind.String()+"$", "timestamp$", "timestamp without time zone", 1)
		}
		if gotType = strings.TrimSuffix(gotType, "$"); gotType != wantType {
			o.Errorf("%s of %v has type %q (%v), want %q", sql, types, gotType, err, wantType)
		} else if err == nil {
			o.compare(trial{o.T, sql, e, columns}, rows, answers)
		}
	}
}

// compare checks each row alone with PostgreSQL, and then that the rows that do
// not fail give the same by every other path.
func (o oracle) compare(tr trial, rows [][]rel.Value, answers []string) {
	o.Helper()
	compiled, wrong := tr.compile(tr.expr), 0
	var good [][]rel.Value
	for i, row := range rows {
		got := ""
		v, err := compiled.Eval(batch.Of(batch.Types(tr.columns), rows[i:i+1]))
		if err != nil {
			got = failed + err.Error()
		} else {
			got = spelled(v.Value(0))
			good = append(good, append(slices.Clip(row), v.Value(0)))
		}
		if !agree(tr, got, answers[i]) {
			if wrong++; wrong <= 3 {
				o.Errorf("%s = %q, want %q", tr.describe(row), got, answers[i])
			}
		}
	}
	tr.everyPath(good)
}

var (
	sameWords = regexp.MustCompile(`^ERROR: (division by zero|(smallint|integer|bigint) out of range|value out of range.*|cannot take.*)$`)
	inexact   = regexp.MustCompile(`exp|ln|log|power`)
	farYear   = regexp.MustCompile(`^2942(4[7-9]|[5-7]\d)-`)
)

// agree allows for the documented departures from PostgreSQL.
func agree(tr trial, got, want string) bool {
	typ := tr.expr.ResultType()
	switch gotError := strings.HasPrefix(got, failed); {
	case got == want:
		return true
	case strings.HasPrefix(want, failed):
		return gotError && !sameWords.MatchString(want)
	case typ.Kind.Instant():
		return gotError && (strings.HasSuffix(want, "infinity") || farYear.MatchString(want))
	case typ.Kind == rel.Float64 && inexact.MatchString(tr.sql): // the C library is not always nearest
		g, err := strconv.ParseFloat(got, 64)
		w, _ := strconv.ParseFloat(want, 64)
		return err == nil && w != 0 && math.Nextafter(g, w) == w
	case typ.Kind == rel.Decimal:
		return agreeInDigits(typ, got, want)
	}
	return false
}

// agreeInDigits checks a decimal that PostgreSQL gives with more than 38 digits.
// It must be the nearest with 38, or an error if that is too rough to be of use.
func agreeInDigits(typ rel.Type, got, want string) bool {
	gotError := strings.HasPrefix(got, failed)
	exact, finite := new(big.Rat).SetString(want)
	if !finite {
		return gotError && want != "NULL"
	}
	whole, places, _ := strings.Cut(strings.TrimLeft(want, "-0"), ".")
	room := rel.MaxPrecision - len(whole)
	switch {
	case len(places) <= room:
		return false
	case room < 0 || typ.Scale != rel.FreeScale:
		return gotError
	}
	nearest := exact.FloatString(room)
	if room > 0 && strings.Index(strings.TrimLeft(nearest, "-0"), ".") > len(whole) { // rounding added a digit
		nearest = exact.FloatString(room - 1)
	}
	if gotError {
		return len(strings.ReplaceAll(strings.TrimLeft(nearest, "-0."), ".", "")) < 16
	}
	return got == nearest
}

func spelled(v rel.Value) string {
	if v.Null {
		return "NULL"
	}
	return string(scalar.Append(nil, v))
}

// trial is an expression under test. Its rows end with the value expected.
type trial struct {
	*testing.T
	sql     string
	expr    rel.Expr
	columns []rel.Column
}

func (tr trial) describe(row []rel.Value) string {
	text := tr.sql
	for i, c := range tr.columns {
		text += fmt.Sprintf(", %s = %q::%s", c.Name, spelled(row[i]), c.Type)
	}
	return text
}

func (tr trial) compile(e rel.Expr) *eval.Expr {
	compiled, err := eval.Compile(e, tr.columns)
	if err != nil {
		tr.Fatalf("%s: %v", tr.sql, err)
	}
	return compiled
}

// everyPath runs the rows together, and then with each column as a constant.
func (tr trial) everyPath(rows [][]rel.Value) {
	tr.together("in one batch", tr.expr, rows)
	for at, column := range tr.columns {
		groups := map[string][][]rel.Value{}
		for _, row := range rows {
			groups[spelled(row[at])] = append(groups[spelled(row[at])], row)
		}
		for _, group := range groups {
			fixed := rel.Substitute(tr.expr, map[rel.ColumnID]rel.Expr{column.ID: rel.Const{Value: group[0][at]}})
			if !tr.together("with a constant "+column.Name, fixed, group) || !tr.together("in a small batch", tr.expr, group) {
				return
			}
		}
	}
}

// together checks a batch: whole, as a filter, and in an arm that two rows of
// every three take.
func (tr trial) together(how string, e rel.Expr, rows [][]rel.Value) bool {
	input, last := batch.Of(batch.Types(tr.columns), rows), len(tr.columns)
	gate := batch.NewVector(rel.Bool.Type(), len(rows))
	for i := range rows {
		gate.AddInt(int64(min(i%3, 1)))
	}
	for _, v := range input.Columns {
		litter(v)
	}
	open := rel.NewColumn(rel.Field{Type: gate.Type})
	input.Columns, tr.columns = append(input.Columns, gate), append(slices.Clip(tr.columns), open)
	typ := e.ResultType()
	gated := &rel.Call{Func: rel.Case, Type: typ, Args: []rel.Expr{open, e, rel.Const{Value: rel.Null(typ)}}}
	for _, form := range []rel.Expr{e, gated} {
		v, err := tr.compile(form).Eval(input)
		if err != nil || v.Len != len(rows) || v.Type != typ {
			tr.Errorf("%s of %v, %s: gives %+v, %v", tr.sql, batch.Types(tr.columns), how, v, err)
			return false
		}
		for i, row := range rows {
			want := spelled(row[last])
			if form == rel.Expr(gated) && i%3 == 0 {
				want = "NULL"
			}
			if got := spelled(v.Value(i)); got != want {
				tr.columns = tr.columns[:last]
				tr.Errorf("%s, %s: gives %q, want %q", tr.describe(row), how, got, want)
				return false
			}
		}
	}
	if typ.Kind != rel.Bool {
		return true
	}
	for truth, form := range map[string]rel.Expr{"t": e, "f": &rel.Call{Func: rel.Not, Type: typ, Args: []rel.Expr{e}}} {
		var want []int32
		for i, row := range rows {
			if i%3 != 0 && spelled(row[last]) == truth {
				want = append(want, int32(i))
			}
		}
		if got, err := tr.compile(rel.Conjoin(open, form)).Select(input, nil); err != nil || !slices.Equal(got, want) {
			tr.Errorf("%s of %v, %s: is %s for rows %v (%v), want %v", tr.sql, batch.Types(tr.columns), how, truth, got, err, want)
			return false
		}
	}
	return true
}

// litter puts values that invite errors in the places of NULLs.
func litter(v *batch.Vector) {
	for i := range v.Len {
		switch {
		case !v.Null(i):
		case v.Storage() == batch.InInts:
			v.Ints[i] = [...]int64{0, 1, -1, math.MinInt64, math.MaxInt64}[(i+v.Len)%5]
		case v.Storage() == batch.InFloats:
			v.Floats[i] = [...]float64{0, -math.MaxFloat64, math.NaN()}[(i+v.Len)%3]
		}
	}
}
