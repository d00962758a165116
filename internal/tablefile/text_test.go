package tablefile_test

import (
	"bytes"
	"compress/gzip"
	"errors"
	"io/fs"
	"log"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/gamelan-dataflow/gamelan/internal/tablefile"
	"github.com/gamelan-dataflow/gamelan/rdd"
)

type (
	files = []string
	opts  = []rdd.ReadOption
)

func gzipped(text string) string {
	var b bytes.Buffer
	w := gzip.NewWriter(&b)
	_, _ = w.Write([]byte(text))
	_ = w.Close()
	return b.String()
}

func TestTextFilesAtEverySplitSize(t *testing.T) {
	for _, test := range []struct {
		name  string
		files files
		opts  opts
		want  string
	}{
		{"line ends", files{"a.csv", "k\r\na\r\nb\r\nc"}, nil, "k text\na\nb\nc"},
		{"a quoted line end", files{"a.csv", "k,v\n1,\"x\n2,y\"\n3,z\n"}, nil, "k bigint, v text\n1|x\n2,y\n3|z"},
		{"a byte order mark", files{"a.csv", "\ufeff\"id\",v\n1,a\n"}, nil, "id bigint, v text\n1|a"},
		{"UTF-16", files{"a.tsv", "\xff\xfea\x00\t\x00b\x00\n\x001\x00\t\x00\xe9\x00"}, nil, "a bigint, b text\n1|é"},
		{"joined gzip files", files{"a.csv.gz", gzipped("n\n1\n") + gzipped("2\n")}, nil, "n bigint\n1\n2"},
		{"columns in two orders", files{"a.csv", "name,age\nAn,3\n", "b.csv", "Age,name\n4.5,Bo\n"}, nil, "name text, age numeric\nAn|3\nBo|4.5"},
		{"markers", files{"_SUCCESS", "", ".x.crc", "?", "a[1].csv", "n\n1\n", "empty.csv", ""}, nil, "n bigint\n1"},
		{"no rows", files{"a.csv", "a,b\n"}, nil, "a text, b text"},
		{"NULL and empty", files{"a.csv", "a,b\n\"\",\n,\n1,2\n\n"}, nil, "a text, b bigint\n|NULL\nNULL|NULL\n1|2"},
		{"one column with NULL", files{"a.csv", "a\n1\n\n2\n"}, nil, "a bigint\n1\nNULL\n2"},
		{"all quoted", files{"a.csv", "\"a\",\"b\"\n\"1\",\"\"\n\"\",\"x\"\n"}, nil, "a bigint, b text\n1|\nNULL|x"},
		{"spaced", files{"a.csv", "a, b, c\n1, x, \n2, y, 3\n"}, nil, "a bigint, b text, c bigint\n1|x|NULL\n2|y|3"},
		{"an index", files{"a.csv", ",v,\n0,a,\n"}, nil, "column1 bigint, v text, column3 text\n0|a|NULL"},
		{"years", files{"a.csv", "land,2020,2021\nID,1,2\n"}, nil, "land text, 2020 bigint, 2021 bigint\nID|1|2"},
		{"no header", files{"a.csv", "1,x\n2,y\n"}, opts{rdd.NoHeader()}, "column1 bigint, column2 text\n1|x\n2|y"},
		{"no header, with a schema", files{"a.csv", "01,x \n2.0,y\n"}, opts{rdd.NoHeader(), schema("n int, c char(3)")}, "n integer, c character(3)\n1|x  \n2|y  "},
		{"a schema chooses", files{"a.csv", "x,Unit Price,x\n1,1.005,2\n"}, opts{schema("unit_price decimal(5,2)")}, "unit_price numeric(5,2)\n1.01"},
		{"some types", files{"a.csv", "zip,n\n123,4\n"}, opts{types("zip text")}, "zip text, n bigint\n123|4"},
		{"merged", files{"a.csv", "a,b\n1,2\n", "b.csv", "c,a\nx,3\n"}, opts{tablefile.MergeColumns()}, "a bigint, b bigint, c text\n1|2|NULL\n3|NULL|x"},
		{
			"a European export",
			files{"a.csv", "Umsatz\n\nTag;Preis;Ort\n31.01.2024;1.234,50;K\xf6ln\n01.02.2024;NA;Bonn\n"},
			opts{
				rdd.Separator(';'), rdd.SkipLines(1), rdd.DecimalMark(','), rdd.ThousandsMark('.'),
				rdd.DateLayout("02.01.2006"), rdd.Encoding("latin1"), rdd.NullText("NA"),
			},
			"Tag date, Preis numeric, Ort text\n2024-01-31|1234.50|Köln\n2024-02-01|NULL|Bonn",
		},
		{
			"key=value folders",
			files{"day=2024-01-31/zip=007/a.csv", "n\n1\n", "day=__HIVE_DEFAULT_PARTITION__/zip=8/a.csv", "n\n2\n"},
			nil, "n bigint, day date, zip text\n1|2024-01-31|007\n2|NULL|8",
		},
		{
			"JSON ids", files{"a.jsonl", "{\"id\":9007199254740993}\n{\"id\":9007199254740992}\n\n{\"id\":null}\r\n{}"},
			nil, "id bigint\n9007199254740993\n9007199254740992\nNULL\nNULL",
		},
		{
			"JSON kinds",
			files{"a.jsonl", `{"s":"12","b":true,"d":"2024-01-31","o":{"a": [1]},"m":1,"f":1e3}` + "\n" + ` {"\u0073":"\"","m":"x","f":"NaN","new":1.50} `},
			nil, "s text, b boolean, d date, o text, m text, f double precision, new numeric\n" +
				"12|t|2024-01-31|{\"a\": [1]}|1|1000|NULL\n\"|NULL|NULL|NULL|x|NaN|1.50",
		},
		{"an exponent in JSON", files{"a.jsonl", `{"n":1E5,"s":"1E5"}`}, nil, "n double precision, s text\n100000|1E5"},
		{"a code in a folder's name", files{"k=1E5/a.csv", "n\n1\n"}, nil, "n bigint, k text\n1|1E5"},
		{"JSON with a layout", files{"a.jsonl", `{"d":"01/02/2024"}`}, opts{rdd.DateLayout("02/01/2006")}, "d date\n2024-02-01"},
		{"JSON with a schema", files{"a.jsonl", `{"userId":"12","x":[]}`}, opts{schema("user_id int, gone date")}, "user_id integer, gone date\n12|NULL"},
	} {
		t.Run(test.name, func(t *testing.T) {
			dir := folder(t, test.files...)
			for _, size := range []int64{1, 2, 3, 7, 1 << 20} {
				got, err := read(t, dir, nil, append(opts{rdd.SplitSize(size)}, test.opts...)...)
				wantText(t, got, err, test.want)
			}
		})
	}
}

func TestInferenceLosesNothing(t *testing.T) {
	for _, test := range []struct{ values, want, rows string }{
		{"1;-2;0", "bigint", ""},
		{"1;00123", "text", ""},
		{"+4412345;1", "text", ""},
		{"1;12345678901234567890", "numeric", ""},
		{"1;" + strings.Repeat("123456789", 5), "text", ""},
		{"1.0;2.50;0.1", "numeric", ""},
		{"25.5751546114546921;1", "numeric", ""},
		{"0.30000000000000004;1", "double precision", ""},
		{"1e-07;2;NaN;-Infinity", "double precision", ""},
		{"1E5;22E3;1234", "text", ""},
		{"1E5;0.5", "double precision", "100000;0.5"},
		{"1e5;-3", "double precision", "100000;-3"},
		{"1e+3;9007199254740993", "numeric", "1000;9007199254740993"},
		{"NaN;9007199254740993", "text", ""},
		{"Nan;inf", "text", ""},
		{"0x1p3;1_000", "text", ""},
		{"TRUE;false;t", "boolean", "t;f;t"},
		{"F;T", "text", ""},
		{"1;NA", "text", ""},
		{"2024-01-31;2024-02-29", "date", ""},
		{"2024/01/31;2024/02/01", "date", "2024-01-31;2024-02-01"},
		{"2024-01-31;2023-02-29", "text", ""},
		{"01/02/2024;03/04/2024", "text", ""},
		{"2024-01-31;2024-01-31T01:02:03.5", "timestamp", "2024-01-31 00:00:00;2024-01-31 01:02:03.5"},
		{"2024-01-31T01:02:03+02:00;2024-01-31 01:02:03.000001000Z", "timestamp with time zone", "2024-01-30 23:02:03+00;2024-01-31 01:02:03.000001+00"},
		{"2024-01-31T01:02:03Z;2024-01-31T01:02:03", "text", ""},
		{"2024-01-31T01:02:03.123456789", "text", ""},
		{"1,5;2,25", "text", ""},
	} {
		t.Run(test.values, func(t *testing.T) {
			if test.rows == "" {
				test.rows = test.values
			}
			got, err := read(t, folder(t, "a.tsv", "value\n"+strings.ReplaceAll(test.values, ";", "\n")), nil)
			wantText(t, got, err, "value "+test.want+"\n"+strings.ReplaceAll(test.rows, ";", "\n"))
		})
	}
}

// pastSample is more rows than types are inferred from.
const pastSample = 20_001

func TestALateValueThatDoesNotFit(t *testing.T) {
	for _, test := range []struct{ usual, late, reason, remedy string }{
		{"1", "12x", "is not valid as bigint", "the type text with table.WithTypes"},
		{"1", "00123", "would lose its leading zero", "the type text with"},
		{"1", "1.5", "is not valid as bigint", "the type numeric with"},
		{"1", "12345678901234567890", "is out of range", "the type numeric with"},
		{"1", "NA", "is not valid", `rdd.NullText("NA")`},
		{"1.5", `"1,5"`, "is not valid as numeric", "rdd.DecimalMark(',')"},
		{"1", "1E5", "is not valid as bigint", "the type text with"},
		{"1e+3", "9007199254740993", "would lose digits", "table.WithTypes"},
		{"true", "2", "is not valid as boolean", "the type text"},
		{"2024-01-31", "01/02/2024", "is not valid as date", "rdd.DateLayout"},
		{"2024-01-31", "2024-01-31 10:00:00", "would lose its time of day", "the type timestamp with"},
		{"2024-01-31 10:00:00", "2024-01-31 10:00:00+02", "would lose its zone", "table.WithTypes"},
	} {
		t.Run(test.late, func(t *testing.T) {
			dir := folder(t, "a.csv", "k,v\n"+strings.Repeat("a,"+test.usual+"\n", pastSample)+"b,"+test.late+"\n")
			_, err := read(t, dir, nil, rdd.SplitSize(20_000))
			wantError(t, err, `a.csv:20003: column "v": `, test.reason, test.remedy)
			got, err := read(t, dir, []string{"k"})
			wantText(t, got, err, "k text\n"+strings.Repeat("a\n", pastSample)+"b")
		})
	}
	for late, want := range map[string]string{`{"v":"1"}`: `column "v": "1" is a string`, `{"w":1}`: `column "w": the first rows`, `{"v":[]}`: `column "v": "[]" is not valid`} {
		_, err := read(t, folder(t, "a.jsonl", strings.Repeat("{\"v\":1}\n", pastSample)+late), nil)
		wantError(t, err, "a.jsonl:20002: "+want, "table.WithTypes")
	}
}

func TestTextFilesThatAreRefused(t *testing.T) {
	for _, test := range []struct {
		files files
		opts  opts
		want  []string
	}{
		{files{"a.csv", "a;b\n1;2,5\n"}, nil, []string{"a.csv:1:", "rdd.Separator(';')"}},
		{files{"a.csv", "a;b\n1;2\n"}, opts{schema("a int")}, []string{"rdd.Separator(';')"}},
		{files{"a.csv", "Sales\n\na,b\n1,2\n"}, nil, []string{"a.csv:1:", "rdd.SkipLines(2)"}},
		{files{"a.csv", "Sales,,\r\n,,\r\na,b,c\r\n1,2,3\r\n"}, nil, []string{"column 2 has no name", "rdd.SkipLines(2)"}},
		{files{"a.csv", "Sales\na;b\n1;2\n"}, nil, []string{"rdd.Separator(';') and rdd.SkipLines(1)"}},
		{files{"a.csv", "An,31\nBo,4\n"}, nil, []string{"looks like a row", "rdd.NoHeader"}},
		{files{"a.csv", "a;b\n1;1.234\n"}, opts{rdd.Separator(';')}, []string{`a.csv:2: column "b"`, "rdd.DecimalMark"}},
		{files{"a.csv", "a,b\n1,2\n3\n4,5\n"}, nil, []string{`a.csv:3: column "b": the row has 1 field`}},
		{files{"a.csv", "a,b\n1,2\na,b\n4,5\n"}, nil, []string{"a.csv:3: the row repeats the header"}},
		{files{"a.csv", "a,a\n1,2\n"}, nil, []string{`both named "a"`}},
		{files{"a.csv", "a,b\n1,2\n", "b.csv", "a\n1\n"}, nil, []string{`b.csv:1: there is no column "b"`, "table.MergeColumns"}},
		{files{"a.csv", "a\n1\n", "b.csv", "a,b\n1,2\n"}, nil, []string{`b.csv:1: there is a column "b"`, "table.MergeColumns"}},
		{files{"a.csv", "a\n1\n"}, opts{types("b int")}, []string{`has no column "b", only "a"`}},
		{files{"a.csv", "a\n01/02/2024\n"}, opts{types("a date")}, []string{"a.csv:2:", "rdd.DateLayout"}},
		{files{"a.csv", "a\nabcd\n"}, opts{types("a char(3)")}, []string{"is too long"}},
		{files{"a.csv", "a\nK\xf6ln\n"}, nil, []string{"a.csv:2:", "rdd.Encoding"}},
		{files{"a.csv.gz", gzipped("a\n1\n")[:18]}, nil, []string{"a.csv.gz", "cut short"}},
		{files{"a.csv", "a\n", "b.jsonl", "{}"}, nil, []string{"different formats"}},
		{files{"a.txt", "a\n"}, nil, []string{"a.txt does not end in"}},
		{files{"a.json", "[\n{\n\"a\": 1\n}\n]"}, nil, []string{"a.json:1:", "jq -c"}},
		{files{"a.jsonl", "{\"a\":1}\n{\"a\":1,\"a\":2}"}, nil, []string{`a.jsonl:2: column "a": the member is given twice`}},
		{files{"a.jsonl", "{\"a\":1}\n{\"a\":1"}, nil, []string{"a.jsonl:2: the line ends inside"}},
		{files{"a.jsonl", "{\"a\":1}\n{\"a\":1}{\"a\":2}"}, nil, []string{"a.jsonl:2: text follows"}},
		{files{"a.jsonl", "{}"}, opts{rdd.Separator(';')}, []string{"does not take the option Separator"}},
		{files{"a.parquet", "a,b\n1,2\n"}, nil, []string{"a.parquet: not a whole"}},
	} {
		t.Run(test.want[0], func(t *testing.T) {
			_, err := read(t, folder(t, test.files...), nil, test.opts...)
			wantError(t, err, test.want...)
		})
	}
	if _, err := read(t, filepath.Join(t.TempDir(), "*.csv"), nil); !errors.Is(err, fs.ErrNotExist) {
		t.Errorf("a glob that matches nothing gave %v", err)
	}
}

func TestSkippedRowsAreTheSameForEveryQuery(t *testing.T) {
	dir := folder(t, "a.csv", "k,v\na,1\nb,12x\nc\nd,4\n")
	must(t, locally(t, func(c *rdd.Context) error {
		var bad rdd.Dataset[rdd.BadRow]
		source, err := tablefile.New(c, dir, "", opts{types("v int"), rdd.SetAside(&bad), rdd.SplitSize(5)})
		must(t, err)
		got, err := shown(c, scanOf(source, []string{"k"}))
		wantText(t, got, err, "k text\na\nd")
		got, err = shown(c, scanOf(source, nil))
		wantText(t, got, err, "k text, v integer\na|1\nd|4")
		if n := rdd.NewCounter(c, rdd.BadRowsCounter).Value(); n != 2 {
			t.Errorf("%d bad rows were counted, want 2", n)
		}
		rows, err := bad.Collect()
		if len(rows) != 2 || rows[0].Line != 3 || rows[0].Text != "b,12x" || rows[1].Line != 4 {
			t.Errorf("the rows set aside are %v", rows)
		}
		return err
	}))
}

func TestOptionsByName(t *testing.T) {
	var given opts
	for _, option := range [][2]string{{"format", "csv"}, {"separator", "tab"}, {"no-header", "a,b"}, {"skip-lines", "1"}, {"types", "b text"}, {"trim-space", ""}} {
		o, err := tablefile.ParseOption(option[0], option[1])
		must(t, err)
		given = append(given, o)
	}
	got, err := read(t, folder(t, "a.txt", "title\n1\t 2 \n"), nil, given...)
	wantText(t, got, err, "a bigint, b text\n1|2")
	for _, option := range [][2]string{{"format", "xls"}, {"separator", ";;"}, {"skip-lines", "x"}, {"types", "b"}, {"no-quotes", "x"}, {"what", ""}} {
		if _, err := tablefile.ParseOption(option[0], option[1]); err == nil {
			t.Errorf("the option %s=%s was taken", option[0], option[1])
		}
	}
}

func TestTextThatMayBeMeantOtherwiseIsWarnedOf(t *testing.T) {
	dir := folder(t, "a.tsv", "day\tprice\tgone\tid\tzip\tname\tunused\tcode\n"+
		"01/02/2024\t1,5\t1\t1\t00123\tAn\t1,5\t12\n"+"03/04/2024\t2\t2\t2\t12345\tBo\t2,5\t1E5\n"+"05/06/2024\t3\tNA\tTotal\t1\t7\t3,5\t3\n")
	var logged strings.Builder
	log.SetOutput(&logged)
	defer log.SetOutput(os.Stderr)
	must(t, locally(t, func(c *rdd.Context) error {
		source, err := tablefile.New(c, dir, "", nil)
		for i := 0; i < 2 && err == nil; i++ {
			_, err = collect(c, scanOf(source, []string{"day", "price", "gone", "id", "zip", "name", "code"}))
		}
		return err
	}))
	got := slices.Collect(strings.Lines(logged.String()))
	want := []string{"rdd.DateLayout", "rdd.DecimalMark(',')", `rdd.NullText("NA")`, `"Total" is not`, `"1E5" may be a code`}
	if !slices.EqualFunc(got, want, strings.Contains) {
		t.Errorf("the warnings are %q, want one with each of %q", got, want)
	}
}
