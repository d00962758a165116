package sqltext_test

import (
	"errors"
	"flag"
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/cockroachdb/datadriven"

	"github.com/gamelan-dataflow/gamelan/internal/rel"
	"github.com/gamelan-dataflow/gamelan/internal/sqltext"
	"github.com/gamelan-dataflow/gamelan/internal/tpch"
)

var errNoTable = errors.New("there is no such table")

func catalogOf(t *testing.T, schemas map[string]string) sqltext.Catalog {
	tables := map[string]rel.Node{}
	for name, schema := range schemas {
		tables[name] = emptyTable(t, schema)
	}
	return func(name []string) (rel.Node, error) {
		if table, ok := tables[strings.Join(name, ".")]; ok {
			return table, nil
		}
		return nil, errNoTable
	}
}

func smallCatalog(t *testing.T) sqltext.Catalog {
	return catalogOf(t, map[string]string{
		"t":     "id int, name text, price numeric(8,2), code char(3), day date",
		"db.t":  "id bigint, size real",
		"db2.t": "id bigint",
		"Sheet": `ID int, Amount int, AMOUNT int, Total int, total int, "Unit Price" int`,
	})
}

// TestFiles runs testdata/plans and testdata/errors. The command "plan" prints a
// query's plan, with each operator's place, and "errors" the error of each line.
func TestFiles(t *testing.T) {
	catalog := smallCatalog(t)
	for _, path := range []string{"testdata/plans", "testdata/errors"} {
		datadriven.RunTest(t, path, func(t *testing.T, d *datadriven.TestData) string {
			var out strings.Builder
			if d.Cmd == "errors" {
				for query := range strings.SplitSeq(d.Input, "\n") {
					_, err := sqltext.Plan(query, catalog, nil)
					if err == nil {
						t.Errorf("%s is accepted", query)
					}
					fmt.Fprintln(&out, err)
				}
				return out.String()
			}
			plan, err := sqltext.Plan(d.Input, catalog, nil)
			if err != nil {
				return err.Error()
			}
			lines := strings.Split(rel.Explain(plan), "\n")
			rel.Walk(plan, func(n rel.Node) bool {
				fmt.Fprintln(&out, strings.TrimSuffix(lines[0]+"  @ "+n.Where(), "  @ "))
				lines = lines[1:]
				return true
			})
			for _, c := range plan.Columns() {
				fmt.Fprintf(&out, "%s: %s\n", c.Name, c.Type)
			}
			return out.String()
		})
	}
}

func TestTPCHResolves(t *testing.T) {
	schemas := map[string]string{}
	for _, table := range tpch.Tables {
		schemas[table.Name] = table.Schema()
	}
	catalog := catalogOf(t, schemas)
	widths := []int{10, 8, 4, 2, 2, 1, 4, 2, 3, 8, 2, 3, 2, 1, 5, 4, 1, 6, 1, 2, 2, 3} // from the specification
	for i, query := range tpch.Queries() {
		plan, err := sqltext.Plan(query.SQL, catalog, nil)
		if err != nil {
			t.Errorf("%s: %v", query.Name, err)
			continue
		}
		if got := len(plan.Columns()); got != widths[i] {
			t.Errorf("%s has %d columns, want %d", query.Name, got, widths[i])
		}
		if outer := rel.Outer(plan); len(outer) > 0 {
			t.Errorf("%s reads %v, which no operator gives", query.Name, outer)
		}
	}
}

func TestParameters(t *testing.T) {
	text := func(s string) rel.Value { return rel.Value{Text: s} }
	for _, c := range []struct {
		query  string
		params []rel.Value
		want   string
	}{
		{"select $2, $1, $2 + 1", []rel.Value{rel.TextValue("'; --"), rel.IntValue(4)}, "4|'; --|5"},
		{"select position($1 in $2), trim($1 from $2)", []rel.Value{text("b"), text("abb")}, "2|a"},
		{"values (1), (2), (3) order by 1 offset $1 limit $2", []rel.Value{rel.IntValue(2), rel.IntValue(1)}, "3"},
		{"select date '2024-01-02' - $1, '$1' /* $2 */", []rel.Value{text("2024-01-01")}, "1|$1"},
		{"select $2", []rel.Value{rel.IntValue(1)}, "line 1, column 8: there is no parameter $2: the query was given 1"},
		{"select 1", []rel.Value{rel.IntValue(1)}, "line 1, column 1: the query takes 0 parameters, but was given 1"},
	} {
		if got := answer(t, sqltext.Query{Text: c.query, Params: c.params}); got != c.want {
			t.Errorf("%s gives %q, want %q", c.query, got, c.want)
		}
	}
}

func TestTimeComesFromTheCaller(t *testing.T) {
	calls := 0
	q := sqltext.Query{Text: "select now(), current_date, localtimestamp, current_timestamp = now()", Now: func() (time.Time, error) {
		calls++
		return time.Date(2024, 1, 1, 1, 30, 0, 0, time.FixedZone("", 2*3600)), nil
	}}
	if got, want := answer(t, q), "2023-12-31 23:30:00+00|2023-12-31|2023-12-31 23:30:00|t"; got != want || calls != 1 {
		t.Errorf("got %q after %d calls, want %q after 1", got, calls, want)
	}
}

func answer(t *testing.T, q sqltext.Query) string {
	plan, err := q.Plan()
	if err != nil {
		return err.Error()
	}
	rows, err := run(t, plan)
	if err != nil {
		return err.Error()
	}
	return strings.Join(rows, "\n")
}

func TestCatalogErrorIsKept(t *testing.T) {
	if _, err := sqltext.Plan("table nope", smallCatalog(t), nil); !errors.Is(err, errNoTable) {
		t.Errorf("got %v", err)
	}
}

func TestOuterJoinsDropThePromiseOfNoNull(t *testing.T) {
	table := &rel.Values{Output: []rel.Column{rel.NewColumn(rel.Field{Name: "x", Type: rel.Int32.Type(), NotNull: true})}}
	for join, want := range map[string][]bool{"inner": {true, true}, "left": {true, false}, "right": {false, true}, "full": {false, false}} {
		plan, err := sqltext.Plan("select a.x, b.x from t a "+join+" join t b using (x)", func([]string) (rel.Node, error) { return table, nil }, nil)
		if err != nil {
			t.Fatal(err)
		}
		if got := []bool{plan.Columns()[0].NotNull, plan.Columns()[1].NotNull}; !slices.Equal(got, want) {
			t.Errorf("%s join: got %v, want %v", join, got, want)
		}
	}
}

func TestLimits(t *testing.T) {
	repeat := strings.Repeat
	doubling := "with q0 as (select 1)"
	for i := range 40 {
		doubling += fmt.Sprintf(", q%d as (select 1 from q%d a, q%[2]d b)", i+1, i)
	}
	catalog := smallCatalog(t)
	for name, c := range map[string]struct{ query, want string }{
		"size":        {"select 1" + repeat(" ", 1<<20), "the limit is 1048576"},
		"sums":        {"select 1" + repeat("+1", 20_000), "nested more than 500 deep"},
		"negations":   {"select " + repeat("not ", 20_000) + "true", "nested more than 500 deep"},
		"subqueries":  {repeat("select (", 2000) + "1" + repeat(")", 2000), "nested more than 500 deep"},
		"unions":      {"select 1" + repeat(" union select 1", 2000), "nested more than 500 deep"},
		"joins":       {"select 1 from t" + repeat(" cross join t", 2000), "nested more than 500 deep"},
		"tables":      {"select 1 from t" + repeat(", (select 1)", 2000), "more than 1000 tables"},
		"with":        {doubling + " table q40", "more than 1000 tables"},
		"between":     {"select " + repeat("(", 40) + "true" + repeat(" between false and true)", 40), "more than 500000 terms"},
		"stars":       {repeat("select *, * from (", 40) + "select 1" + repeat(") s", 40), "more than 10000 columns"},
		"operator":    {"select 1 " + repeat("+", 4000) + " 1", "operator too long"},
		"signs":       {"select 1 " + repeat("+", 100_000) + " 1", "more than 4096 operator signs"},
		"name":        {"select 1 as " + repeat("x", 64), "more than 63 bytes"},
		"bytes":       {"select '\xff'", "column 9: the byte 0xff is not valid"},
		"zero":        {"select 1\x00 from t", "column 9: the byte 0x00 is not valid"},
		"long OR":     {"select 1 from t where id = 0" + repeat(" or id = 1", 5000), ""},
		"long IN":     {"select 1 from t where id in (0" + repeat(", 1", 20_000) + ")", ""},
		"long VALUES": {"values (0)" + repeat(", (1)", 20_000), ""},
		"brackets":    {"select " + repeat("(", 5000) + "1" + repeat(")", 5000), ""},
	} {
		_, err := sqltext.Plan(c.query, catalog, nil)
		if (err == nil) != (c.want == "") || err != nil && !strings.Contains(err.Error(), c.want) {
			t.Errorf("%s: got %v, want %q", name, err, c.want)
		}
	}
}

// TestMistypedQueries changes words of sound queries. Each must get a plan that
// reads only its own columns, or an error with a place.
func TestMistypedQueries(t *testing.T) {
	var queries []string
	for _, script := range []string{"from", "functions", "groups", "operators", "ordering", "subqueries", "windows"} {
		queries = append(queries, statements(t, "testdata/scripts/"+script+".sql")...)
	}
	schemas := map[string]string{}
	for _, statement := range statements(t, "testdata/tables.sql") {
		if _, table, ok := strings.Cut(statement, "create table "); ok {
			name, columns, _ := strings.Cut(table, " (")
			schemas[name] = strings.TrimSuffix(columns, ")")
		}
	}
	catalog := catalogOf(t, schemas)
	split := func(s string) []string {
		return strings.Fields(strings.NewReplacer("(", " ( ", ")", " ) ", ",", " , ").Replace(s))
	}
	vocabulary := split(strings.Join(queries, " "))
	random := rand.New(rand.NewPCG(1, 2))
	for range *mistypings {
		words := split(queries[random.IntN(len(queries))])
		at, from := random.IntN(len(words)), random.IntN(len(vocabulary)-3)
		words = slices.Replace(words, at, min(at+random.IntN(3), len(words)), vocabulary[from:from+random.IntN(3)]...)
		query := strings.Join(words, " ")
		plan, err := sqltext.Plan(query, catalog, nil)
		var placed *sqltext.Error
		if err == nil && len(rel.Outer(plan)) > 0 || err != nil && (!errors.As(err, &placed) || placed.Line != 1 || placed.Column < 1) {
			t.Fatalf("%s\ngot a loose column, or the error %v", query, err)
		}
	}
}

var mistypings = flag.Int("mistypings", 3000, "how many queries TestMistypedQueries tries")

func TestParseTypes(t *testing.T) {
	for text, want := range map[string]string{
		"INT": "integer", "double  precision": "double precision", "decimal(12, 2)": "numeric(12,2)", "numeric(5)": "numeric(5,0)",
		"numeric": "numeric", "char": "character(1)", "varchar(9) -- any": "text", "timestamptz": "timestamp with time zone",
		"numeric(39)": "error: numeric(39,0) is not supported", "uuid": "error: the type uuid is not supported", "int[]": "error: an array type",
		"": `error: "" is not a type`, "int, text": "error: \"int, text\" is not a type", "int) from t where (true": "error: syntax error",
	} {
		parsed, err := sqltext.ParseType(text)
		if got := parsed.String(); err == nil && got != want || err != nil && !strings.HasPrefix("error: "+err.Error(), want) {
			t.Errorf("%q: got %s, %v; want %s", text, got, err, want)
		}
	}
}

func TestParseFields(t *testing.T) {
	fields, err := sqltext.ParseFields(`Id bigint, order numeric(8,2), "a, b" char(2)`)
	want := []rel.Field{{Name: "Id", Type: rel.Int64.Type()}, {Name: "order", Type: rel.DecimalType(8, 2)}, {Name: "a, b", Type: rel.CharType(2)}}
	if err != nil || !slices.Equal(fields, want) {
		t.Errorf("got %v, %v", fields, err)
	}
	for text, want := range map[string]string{
		"":               "column 1: a column's name is missing",
		"a int,":         "column 7: a column's name is missing",
		"a int, b":       `column 8: the column "b" has no type`,
		"a int, a text":  `column 8: there are two columns named "a"`,
		"a int b text":   `column 3: "int b text" is not a type`,
		"a int not null": `column 3: "int not null" is not a type`,
		"a numeric(1,":   `column 3: "numeric(1," is not a type`,
	} {
		if _, err := sqltext.ParseFields(text); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%q: got %v, want %s", text, err, want)
		}
	}
}

func TestNamesOfThreeParts(t *testing.T) {
	var asked []string
	catalog := func(name []string) (rel.Node, error) {
		asked = name
		return &rel.Values{Output: []rel.Column{rel.NewColumn(rel.Field{Name: "x", Type: rel.Int32.Type()})}}, nil
	}
	for query, want := range map[string]string{
		"select * from d.s.t": "d|s|t",
		`select t.x from a, (D . "é ""s".t join b on true) limit 1`: "b",
		`select x from D . "é ""s" . Select q where q.x = 1`:        `d|é "s|select`,
		"select d.t.x from d.t":                                     "d|t",
		"select x from d.s.t where )":                               `line 1, column 27: syntax error at ")"`,
	} {
		_, err := sqltext.Plan(query, catalog, nil)
		got := strings.Join(asked, "|")
		if err != nil {
			got = err.Error()
		}
		if got != want {
			t.Errorf("%s: got %s, want %s", query, got, want)
		}
	}
}

func TestWhatWouldDifferIsRefused(t *testing.T) {
	for query, want := range map[string]string{
		`select regexp_replace('abc', 'b*', 'x', 'g')`: "can match no characters",
		`select substring('abc' from 'a.*?')`:          "not greedy",
		`select to_date('2024-02-30', 'YYYY-MM-DD')`:   "is not a date of the form",
		`select to_date('1/2/2024', 'MM/DD/YY')`:       "is not a date of the form",
		`select to_date('2024-00-01', 'YYYY-MM-DD')`:   "is not a date of the form",
		`select to_date('2024 100', 'YYYY DDD')`:       "is not supported by to_date",
	} {
		if got := answer(t, sqltext.Query{Text: query}); !strings.Contains(got, want) {
			t.Errorf("%s gives %q, want %q", query, got, want)
		}
	}
}
