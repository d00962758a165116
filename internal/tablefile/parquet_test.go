package tablefile_test

import (
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/gamelan-dataflow/gamelan/internal/batch"
	"github.com/gamelan-dataflow/gamelan/internal/duckdbtest"
	"github.com/gamelan-dataflow/gamelan/internal/eval"
	"github.com/gamelan-dataflow/gamelan/internal/rel"
	"github.com/gamelan-dataflow/gamelan/internal/sqltext"
	"github.com/gamelan-dataflow/gamelan/internal/tablefile"
	"github.com/gamelan-dataflow/gamelan/rdd"
)

// duckFile has DuckDB write a query's rows.
func duckFile(t testing.TB, query, options string) string {
	path := filepath.Join(t.TempDir(), "a.parquet")
	duckdbtest.Run(t, fmt.Sprintf("COPY (%s) TO %s (FORMAT parquet%s)", query, duckdbtest.Quote(path), options))
	return path
}

// duckLines has DuckDB read columns, and spell them as psql would.
func duckLines(t testing.TB, path string, fields []rel.Field) string {
	var exprs []string
	for _, f := range fields {
		e := `"` + f.Name + `"`
		switch f.Type.Kind {
		case rel.Bool:
			e = "left(" + e + "::text, 1)"
		case rel.Bytes:
			e = `'\x' || lower(hex(` + e + "))"
		case rel.Float32, rel.Float64:
			e = `replace(regexp_replace(` + e + `::text, '\.0$', ''), 'nan', 'NaN')`
		}
		exprs = append(exprs, e)
	}
	return duckdbtest.Run(t, "SELECT "+strings.Join(exprs, ", ")+" FROM "+duckdbtest.Quote(path))
}

// sameAsDuckDB compares every column that has a type, and returns those.
func sameAsDuckDB(t *testing.T, path string, given ...rdd.ReadOption) (fields []rel.Field) {
	must(t, locally(t, func(c *rdd.Context) error {
		source, err := tablefile.New(c, path, "", given)
		must(t, err)
		names := []string{}
		for _, f := range source.Fields() {
			if _, err := source.Open(c, scanOf(source, []string{f.Name})); err == nil {
				names, fields = append(names, f.Name), append(fields, f)
			} else {
				wantError(t, err, path, f.Name, "tables have no type")
			}
		}
		if batches, err := collect(c, scanOf(source, names)); len(fields) > 0 || err != nil {
			wantText(t, strings.Join(lines(batches), "\n"), err, duckLines(t, path, fields))
		}
		return nil
	}))
	return fields
}

func TestFilesOfOtherWriters(t *testing.T) {
	paths, _ := filepath.Glob("../../../shared/data/parquet/*.parquet")
	if len(paths) == 0 {
		t.Skip("needs the Parquet files in ../shared/data")
	}
	for _, path := range paths {
		t.Run(filepath.Base(path), func(t *testing.T) {
			path, err := filepath.Abs(path)
			must(t, err)
			sameAsDuckDB(t, path)
		})
	}
}

func TestEveryTypeInEveryEncoding(t *testing.T) {
	columns := [][3]string{
		{"boolean", "n % 3 = 0", "boolean"},
		{"tinyint", "n % 200 - 100", "smallint"},
		{"usmallint", "65535 - n", "integer"},
		{"integer", "n * 7919 - 50000", "integer"},
		{"uinteger", "4294967295 - n", "bigint"},
		{"bigint", "n * 1234567890123 - 99", "bigint"},
		{"ubigint", "18446744073709551615 - n::hugeint * 1844674407370955", "numeric(20,0)"},
		{"real", "n / 4", "real"},
		{"double", "n / 7", "double precision"},
		{"decimal(4,2)", "n % 9000 / 100 - 45", "numeric(4,2)"},
		{"decimal(15,2)", "n * 1000.01 - 5000", "numeric(15,2)"},
		{"decimal(38,10)", "(n - 5)::hugeint * 100000000000000000001", "numeric(38,10)"},
		{"date", "date '9999-12-31' - n::int * 100", "date"},
		{"timestamp", "timestamp '9999-12-31 23:59:59.999999' - to_days(n::int * 300)", "timestamp"},
		{"timestamp_ms", "timestamp '1970-01-01' + to_milliseconds(n - 5)", "timestamp"},
		{"timestamp_ns", "timestamp '1970-01-01' + to_microseconds(n - 5)", "timestamp"},
		{"timestamptz", "timestamp '2024-01-01' + to_seconds(n)", "timestamp with time zone"},
		{"time", "time '00:00:01' + to_seconds(n)", "interval"},
		{"text", "chr(65 + n::int % 26)", "text"},
		{"text", "repeat('é', n % 14)", "text"},
		{"text", "repeat('x', n % 50) || n", "text"},
		{"blob", "encode('a' || n)", "bytea"},
		{"uuid", "md5(n::text)", "text"},
	}
	for _, rows := range []string{"i", "i % 5", "nullif(i % 300, 7)", "case when i % 3 > 0 and i < 5000 then i end"} {
		for _, options := range []string{"", ", PARQUET_VERSION v2, COMPRESSION zstd, ROW_GROUP_SIZE 4500"} {
			t.Run(rows+options, func(t *testing.T) {
				var exprs []string
				for i, c := range columns {
					exprs = append(exprs, fmt.Sprintf("(%s)::%s AS c%d", c[1], c[0], i))
				}
				path := duckFile(t, "SELECT "+strings.Join(exprs, ", ")+" FROM (SELECT "+rows+" AS n FROM range(7000) t(i))", options)
				for i, f := range sameAsDuckDB(t, path, rdd.SplitSize(50_000)) {
					if f.Type.String() != columns[i][2] {
						t.Errorf("%s is read as %v, want %s", columns[i][0], f.Type, columns[i][2])
					}
				}
			})
		}
	}
}

func TestParquetValuesThatDoNotFit(t *testing.T) {
	path := duckFile(t, "SELECT 1 AS n, [1] AS list, '2024-01-31 00:00:00.0000015'::timestamp_ns AS fine, 'infinity'::date AS far, 1.25 AS d", "")
	for column, want := range map[string]string{"list": "is list<int32>", "fine": "row 1: the value has nanoseconds", "far": "row 1: date out of range"} {
		_, err := read(t, path, []string{column})
		wantError(t, err, path, `column "`+column+`"`, want)
	}
	got, err := read(t, path, nil, schema("fine timestamp, n text, d decimal(3,1)"))
	wantText(t, got, err, "fine timestamp, n text, d numeric(3,1)\n2024-01-31 00:00:00.000002|1|1.3")
	_, err = read(t, path, nil, schema("d int"))
	wantError(t, err, `row 1: "1.25" is not valid as integer`)
}

func TestParquetFilesThatDiffer(t *testing.T) {
	content := func(query string) string {
		b, err := os.ReadFile(duckFile(t, query, ""))
		must(t, err)
		return string(b)
	}
	dir := folder(t, "a.parquet", content("SELECT 1::int AS n, 1.5 AS d, 'x' AS m"), "b.parquet", content("SELECT 7 AS m, 2.25 AS d, 5000000000 AS n"))
	got, err := read(t, dir, []string{"n", "d"})
	wantText(t, got, err, "n bigint, d numeric\n1|1.5\n5000000000|2.25")
	_, err = read(t, dir, nil)
	wantError(t, err, `column "m" is text in`, "b.parquet", "table.WithTypes")
	got, err = read(t, dir, []string{"m"}, types("m text"))
	wantText(t, got, err, "m text\nx\n7")

	dir = folder(t, "a.parquet", content("SELECT 1 AS a"), "b.parquet", content("SELECT 2 AS b"))
	_, err = read(t, dir, nil)
	wantError(t, err, "b.parquet", "table.MergeColumns")
	got, err = read(t, dir, nil, tablefile.MergeColumns())
	wantText(t, got, err, "a integer, b integer\n1|NULL\nNULL|2")
}

func TestDamagedParquetIsAnErrorOrRows(t *testing.T) {
	whole, err := os.ReadFile(duckFile(t, "SELECT nullif(i % 7, 3) AS n, 'v' || i % 5 AS s, 'w' || i AS u, i > 9 AS b FROM range(200) t(i)", ", COMPRESSION uncompressed"))
	must(t, err)
	random, failures := rand.New(rand.NewPCG(1, 2)), 0
	for range 300 {
		damaged := slices.Clone(whole)
		damaged[random.IntN(len(damaged))] = byte(random.Uint32())
		if _, err := read(t, folder(t, "a.parquet", string(damaged)), nil); err != nil {
			if wantError(t, err, "a.parquet"); strings.Contains(err.Error(), "panic") {
				t.Fatal(err)
			}
			failures++
		}
	}
	if failures == 0 {
		t.Error("no damage was noticed")
	}
}

// groupedFile has four row groups of 2,048 rows.
func groupedFile(t *testing.T) string {
	return duckFile(t, `SELECT i::int AS n, (i / 100)::decimal(9,2) AS d, date '2000-01-01' + i::int AS day, lpad(i::text, 4, '0') AS s,
		case when i = 5 then 'nan'::double else i end AS f, case when i >= 2048 then i % 10 end AS sparse FROM range(8192) t(i)`, ", ROW_GROUP_SIZE 2048")
}

func TestPruningKeepsEveryMatch(t *testing.T) {
	path := groupedFile(t)
	for cond, groups := range map[string]int{
		"n = 2048": 1, "n < 2048": 1, "n <= 2048": 2, "6143 < n": 1, "n >= 6143": 2, "n <> 5": 4, "n in (1, 8000, null)": 2, "n not in (1, 2)": 4,
		"n < 10 or n > 8000": 2, "not (n > 10 and n < 8000)": 2, "n > 2047.5": 3, "n = 99999": 0, "n > 10 and s = '0020'": 1, "n + 1 = 5": 4,
		"d > 61.435": 1, "d = 20.47": 1, "day < timestamp '2000-01-01 12:00'": 1, "s >= '8'": 1, "s like '8%'": 4,
		"f > 1e9": 4, "f = 'NaN'": 4, "not f <= 1e9": 4, "f < 3000": 2,
		"sparse is null": 1, "sparse is not null": 3, "sparse = 3": 3, "not sparse = 3": 3, "(sparse = 3) is null": 4,
	} {
		t.Run(cond, func(t *testing.T) {
			must(t, locally(t, func(c *rdd.Context) error {
				source, err := tablefile.New(c, path, "", nil)
				must(t, err)
				plan, err := sqltext.Plan("select * from t where "+cond, func([]string) (rel.Node, error) { return scanOf(source, nil), nil }, nil)
				must(t, err)
				var scan *rel.Scan
				var hint rel.Expr
				rel.Walk(plan, func(n rel.Node) bool {
					if f, ok := n.(*rel.Filter); ok {
						hint, scan = f.Cond, f.Input.(*rel.Scan)
					}
					return true
				})
				matches := func() (read int, kept []batch.Batch) {
					batches, err := collect(c, scan)
					must(t, err)
					test, err := eval.Compile(hint, scan.Output)
					must(t, err)
					for _, b := range batches {
						rows, err := test.Select(b, nil)
						must(t, err)
						read, kept = read+b.Len, append(kept, b.Take(rows))
					}
					return read, kept
				}
				_, want := matches()
				scan.Hint = hint
				if read, got := matches(); read != groups*2048 || !slices.Equal(lines(got), lines(want)) {
					t.Errorf("%d rows were read and %d match, want %d and %d", read, len(lines(got)), groups*2048, len(lines(want)))
				}
				return nil
			}))
		})
	}
}

func TestStatsFromFooters(t *testing.T) {
	path := groupedFile(t)
	must(t, locally(t, func(c *rdd.Context) error {
		source, err := tablefile.New(c, path, "", nil)
		must(t, err)
		stats, fields := source.Stats(), source.Fields()
		if n := stats.Fields[0]; stats.Rows != 8192 || n.Min.Int != 0 || n.Max.Int != 8191 || !fields[0].NotNull {
			t.Errorf("there are %v rows, and n is %+v, %+v", stats.Rows, fields[0], n)
		}
		if sparse := stats.Fields[5]; sparse.NullShare != 0.25 || sparse.Distinct != 10 || fields[5].NotNull {
			t.Errorf("sparse is %+v, %+v", fields[5], sparse)
		}
		return nil
	}))
}

// BenchmarkParquet decodes the file that GAMELAN_BENCH_PARQUET names, a column at a time.
func BenchmarkParquet(b *testing.B) {
	path := os.Getenv("GAMELAN_BENCH_PARQUET")
	if path == "" {
		b.Skip("needs GAMELAN_BENCH_PARQUET")
	}
	var fields []rel.Field
	must(b, locally(b, func(c *rdd.Context) error {
		source, err := tablefile.New(c, path, "", nil)
		if err == nil {
			fields = source.Fields()
		}
		return err
	}))
	for _, f := range fields {
		b.Run(f.Name, func(b *testing.B) {
			must(b, locally(b, func(c *rdd.Context) error {
				source, err := tablefile.New(c, path, "", nil)
				for err == nil && b.Loop() {
					var rows rdd.Dataset[batch.Batch]
					if rows, err = source.Open(c, scanOf(source, []string{f.Name})); err == nil {
						_, err = rows.Count()
					}
				}
				return err
			}))
		})
	}
}
