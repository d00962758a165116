package tablefile_test

import (
	"bufio"
	"cmp"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/gamelan-dataflow/gamelan/internal/batch"
	"github.com/gamelan-dataflow/gamelan/internal/duckdbtest"
	"github.com/gamelan-dataflow/gamelan/internal/rel"
	"github.com/gamelan-dataflow/gamelan/internal/scalar"
	"github.com/gamelan-dataflow/gamelan/internal/sqltext"
	"github.com/gamelan-dataflow/gamelan/internal/tablefile"
	"github.com/gamelan-dataflow/gamelan/rdd"
)

// tableOf makes a batch of each row, whose values have "|" between them.
func tableOf(t *testing.T, columns string, rows ...string) (fields []rel.Field, batches []batch.Batch) {
	fields, err := sqltext.ParseFields(columns)
	must(t, err)
	for _, row := range rows {
		b := batch.Batch{Len: 1}
		for i, text := range strings.Split(row, "|") {
			v := rel.Null(fields[i].Type)
			if text != "NULL" {
				v, err = scalar.Parse(text, v.Type)
				must(t, err)
			}
			b.Columns = append(b.Columns, batch.Repeat(v, 1))
		}
		batches = append(batches, b)
	}
	return fields, batches
}

// write writes each batch as a part.
func write(t *testing.T, format tablefile.Format, fields []rel.Field, batches []batch.Batch, given ...rdd.WriteOption) (string, error) {
	dir := filepath.Join(t.TempDir(), "out")
	return dir, locally(t, func(c *rdd.Context) error {
		return tablefile.Write(rdd.Parallelize(c, batches, rdd.Partitions(len(batches)+1)), fields, dir, format, given)
	})
}

const everyType = "b boolean, i smallint, l bigint, r real, f float8, d decimal(15,2), w decimal(38,10), " +
	"t text, c char(3), y bytea, day date, ts timestamp, tz timestamptz, span interval"

var everyValue = []string{
	`t|-32768|9223372036854775807|0.1|1e-07|-0.05|1234567890123456789012345678.0123456789| a,"b"` + "\n" +
		`|é|\x00ff|2024-02-29|9999-12-31 23:59:59.999999|1969-12-31 23:59:59+00|1 mon 2 days 03:04:05.006`,
	`f|0|0|NaN|-Infinity|0.00|0.0000000000|||\x|0044-03-15 BC|1970-01-01 00:00:00|2024-01-31 10:00:00.5+00|00:00:00`,
	"NULL" + strings.Repeat("|NULL", 13),
}

func TestWrittenAndReadBack(t *testing.T) {
	for _, format := range []tablefile.Format{tablefile.CSV, tablefile.TSV, tablefile.JSONLines, tablefile.Parquet} {
		t.Run(string(format), func(t *testing.T) {
			var compression []rdd.WriteOption
			if format == tablefile.TSV {
				compression = append(compression, rdd.Zstd())
			}
			for _, test := range []struct {
				columns string
				rows    []string
				given   opts
			}{
				{everyType, everyValue, opts{schema(everyType)}},
				{everyType, nil, opts{schema(everyType)}},
				{"value text", []string{"", "NULL", " ", `\.`, "sep=;", "1"}, nil},
				{"a text, b bigint", []string{"|NULL", "NULL|NULL", "1|2"}, nil},
			} {
				fields, batches := tableOf(t, test.columns, test.rows...)
				dir, err := write(t, format, fields, batches, compression...)
				must(t, err)
				got, err := read(t, dir, nil, test.given...)
				var head []string
				for _, f := range fields {
					head = append(head, f.Name+" "+f.Type.String())
				}
				wantText(t, got, err, strings.Join(append([]string{strings.Join(head, ", ")}, lines(batches)...), "\n"))
			}
		})
	}
}

// The expected lines are those of psql --csv, but for the quotes of the empty
// text, and of PostgreSQL's to_json.
func TestStreams(t *testing.T) {
	fields, batches := tableOf(t, everyType, everyValue...)
	for format, want := range map[tablefile.Format]string{
		tablefile.CSV: `b,i,l,r,f,d,w,t,c,y,day,ts,tz,span
t,-32768,9223372036854775807,0.1,1e-07,-0.05,1234567890123456789012345678.0123456789," a,""b""
",é  ,\x00ff,2024-02-29,9999-12-31 23:59:59.999999,1969-12-31 23:59:59+00,1 mon 2 days 03:04:05.006
f,0,0,NaN,-Infinity,0.00,0.0000000000,"",   ,\x,0044-03-15 BC,1970-01-01 00:00:00,2024-01-31 10:00:00.5+00,00:00:00
,,,,,,,,,,,,,
`,
		tablefile.JSONLines: `{"b":true,"i":-32768,"l":9223372036854775807,"r":0.1,"f":1e-07,"d":-0.05,"w":1234567890123456789012345678.0123456789,` +
			`"t":" a,\"b\"\n","c":"é  ","y":"\\x00ff","day":"2024-02-29","ts":"9999-12-31T23:59:59.999999","tz":"1969-12-31T23:59:59+00:00","span":"1 mon 2 days 03:04:05.006"}
{"b":false,"i":0,"l":0,"r":"NaN","f":"-Infinity","d":0.00,"w":0.0000000000,` +
			`"t":"","c":"   ","y":"\\x","day":"0044-03-15 BC","ts":"1970-01-01T00:00:00","tz":"2024-01-31T10:00:00.5+00:00","span":"00:00:00"}
{"b":null,"i":null,"l":null,"r":null,"f":null,"d":null,"w":null,"t":null,"c":null,"y":null,"day":null,"ts":null,"tz":null,"span":null}
`,
	} {
		var got strings.Builder
		out := bufio.NewWriter(&got)
		w, err := tablefile.NewWriter(out, format, fields)
		must(t, err)
		for _, b := range batches {
			must(t, w.Write(b))
		}
		err = cmp.Or(w.Close(), out.Flush())
		wantText(t, got.String(), err, want)
	}
}

func TestDuckDBReadsOurParquet(t *testing.T) {
	fields, batches := tableOf(t, everyType+", free numeric", everyValue[0]+"|1.5", everyValue[1]+"|0.33333333333333333333", everyValue[2]+"|NULL")
	dir, err := write(t, tablefile.Parquet, fields, batches)
	must(t, err)
	wantText(t, duckdbtest.Run(t, "SELECT * REPLACE (hex(y) AS y) FROM "+duckdbtest.Quote(dir+"/*.parquet")), nil,
		`true|-32768|9223372036854775807|0.1|1e-07|-0.05|1234567890123456789012345678.0123456789| a,"b"
|é|00FF|2024-02-29|9999-12-31 23:59:59.999999|1969-12-31 23:59:59+00|1 month 2 days 03:04:05.006|1.50000000000000000000
false|0|0|nan|-inf|0.00|0.0000000000||||0044-03-15 (BC)|1970-01-01 00:00:00|2024-01-31 10:00:00.5+00|00:00:00|0.33333333333333333333
NULL`+strings.Repeat("|NULL", 14))
}

// Our writer makes many pages of a chunk, and gives up a dictionary that grows large.
func TestLongChunksOfOurOwn(t *testing.T) {
	query := "SELECT i AS n, nullif(i % 1000, 5) AS few, md5(i::text) AS wide, case when i % 9 > 0 then 'v' || i % 77 end AS short, i % 3 = 0 AS b FROM range(50000) t(i)"
	dir, from := filepath.Join(t.TempDir(), "out"), duckFile(t, query, "")
	must(t, locally(t, func(c *rdd.Context) error {
		source, err := tablefile.New(c, from, "", nil)
		must(t, err)
		rows, err := source.Open(c, scanOf(source, nil))
		must(t, err)
		return tablefile.Write(rows, source.Fields(), dir, tablefile.Parquet, []rdd.WriteOption{rdd.Partitions(1)})
	}))
	ours := filepath.Join(dir, "part-00000.parquet")
	fields := sameAsDuckDB(t, ours)
	wantText(t, duckLines(t, ours, fields), nil, duckLines(t, from, fields))
}

func TestWritesThatAreRefused(t *testing.T) {
	for _, test := range []struct {
		format  tablefile.Format
		columns string
		rows    []string
		want    string
	}{
		{tablefile.Parquet, "span interval", []string{"-1 day"}, `column "span": -1 days does not fit`},
		{tablefile.Parquet, "n numeric", []string{"1e30", "1e-20"}, "does not fit in decimal(38,20)"},
		{"xls", "n int", nil, `there is no format "xls"`},
	} {
		fields, batches := tableOf(t, test.columns, test.rows...)
		dir, err := write(t, test.format, fields, batches)
		wantError(t, err, test.want)
		if _, err := os.Stat(dir); err == nil {
			t.Errorf("a failed write left %s", dir)
		}
	}
	fields, _ := tableOf(t, "n int")
	_, err := write(t, tablefile.CSV, slices.Repeat(fields, 2), nil)
	wantError(t, err, `two columns are named "n"`)
}

func TestCSVOptionsOfAWrite(t *testing.T) {
	fields, batches := tableOf(t, "n numeric, day date, t text, gone int", "-1.5|2024-01-31|=1+1|NULL")
	dir, err := write(t, tablefile.CSV, fields, batches,
		rdd.Partitions(1), rdd.Separator(';'), rdd.DecimalMark(','), rdd.DateLayout("02.01.2006"), rdd.NullText("NA"), rdd.ForSpreadsheets())
	must(t, err)
	got, err := os.ReadFile(filepath.Join(dir, "part-00000.csv"))
	wantText(t, string(got), err, "\ufeffn;day;t;gone\r\n\"-1,5\";31.01.2024;\"'=1+1\";NA\r\n")
}
