package rdd_test

import (
	"bytes"
	"compress/gzip"
	"encoding/csv"
	"encoding/json"
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"reflect"
	"slices"
	"strings"
	"testing"
	"time"

	"golang.org/x/text/encoding/unicode"

	"github.com/gamelan-dataflow/gamelan/internal/report"
	"github.com/gamelan-dataflow/gamelan/rdd"
)

// inputFolder writes files, given as name and content in turn.
func inputFolder(t *testing.T, files ...string) string {
	t.Helper()
	dir := t.TempDir()
	for file := range slices.Chunk(files, 2) {
		path := filepath.Join(dir, file[0])
		if err := os.MkdirAll(filepath.Dir(path), 0o755); err != nil {
			t.Fatal(err)
		}
		if err := os.WriteFile(path, []byte(file[1]), 0o644); err != nil {
			t.Fatal(err)
		}
	}
	return dir
}

type fileReader[T any] func(*rdd.Context, string, ...rdd.ReadOption) rdd.Dataset[T]

// inProcess runs a job function that is never replayed.
func inProcess[R any](t *testing.T, fn func(*rdd.Context) (R, error), opts ...rdd.RunOption) (R, error) {
	return rdd.Define("formats", func(c *rdd.Context, _ rdd.None) (R, error) { return fn(c) }).Run(t.Context(), rdd.None{}, opts...)
}

func (read fileReader[T]) rows(t *testing.T, path string, opts ...rdd.ReadOption) ([]T, error) {
	return inProcess(t, func(c *rdd.Context) ([]T, error) { return read(c, path, opts...).Collect() })
}

func (read fileReader[T]) want(t *testing.T, path string, want []T, opts ...rdd.ReadOption) {
	t.Helper()
	if got, err := read.rows(t, path, opts...); err != nil || len(got)+len(want) > 0 && !reflect.DeepEqual(got, want) {
		t.Fatalf("got  %.500s, %v\nwant %.500s", fmt.Sprintf("%+v", got), err, fmt.Sprintf("%+v", want))
	}
}

func (read fileReader[T]) wantAtEverySize(t *testing.T, content string, want []T, opts ...rdd.ReadOption) {
	t.Helper()
	dir := inputFolder(t, "in", content)
	for size := range int64(len(content) + 1) {
		read.want(t, dir, want, append(opts, rdd.SplitSize(size+1))...)
	}
}

func (read fileReader[T]) wantRefused(t *testing.T, content, part string, opts ...rdd.ReadOption) {
	t.Helper()
	dir := inputFolder(t, "in", content)
	for _, size := range []int64{1 + int64(len(content))/40, 7 + int64(len(content))/3, 1 << 30} {
		_, err := read.rows(t, dir, append(opts, rdd.SplitSize(size))...)
		wantError(t, err, part)
	}
}

func gzipOf(text string) string {
	var b bytes.Buffer
	w := gzip.NewWriter(&b)
	fmt.Fprint(w, text)
	w.Close()
	return b.String()
}

func utf16Of(text string, mark unicode.BOMPolicy) string {
	wide, _ := unicode.UTF16(unicode.LittleEndian, mark).NewEncoder().String(text)
	return wide
}

type (
	keyedText struct {
		K int    `json:"k"`
		V string `json:"v"`
	}
	priced struct {
		Name  string
		Price float64
		Sold  time.Time
	}
)

var (
	textReader   = fileReader[string](rdd.ReadText)
	keyedCSV     = fileReader[keyedText](rdd.ReadCSV[keyedText])
	keyedJSON    = fileReader[keyedText](rdd.ReadJSONLines[keyedText])
	pricedReader = fileReader[priced](rdd.ReadCSV[priced])
)

func TestReadText(t *testing.T) {
	textReader.wantAtEverySize(t, "a\r\nb\r\nc", []string{"a", "b", "c"})
	textReader.wantAtEverySize(t, "\ufeffa\n\n\xff\n", []string{"a", "", "\xff"})
	textReader.wantAtEverySize(t, utf16Of("é\r\n\u0a0a\n", unicode.UseBOM), []string{"é", "\u0a0a"})
	textReader.wantAtEverySize(t, "caf\xe9\nb", []string{"café", "b"}, rdd.Encoding("latin1"))
	textReader.wantAtEverySize(t, "a\n\n\nb\n\n", []string{"a", "\nb"}, rdd.RecordSeparator("\n\n"))
	textReader.wantAtEverySize(t, "a\x00b\n\x00", []string{"a", "b\n"}, rdd.RecordSeparator("\x00"))
	long := strings.Repeat("x", 70_000)
	textReader.want(t, inputFolder(t, "in", "a\n"+long+"\nb"), []string{"a", long, "b"}, rdd.SplitSize(1000))
	textReader.want(t, inputFolder(t, "in.gz", gzipOf("a\nb")+gzipOf("\nc\n")), []string{"a", "b", "c"}, rdd.SplitSize(1))

	textReader.wantRefused(t, "a\rb\r", `in:1: the lines end in a carriage return alone; use rdd.RecordSeparator("\r")`)
	textReader.wantRefused(t, utf16Of("ab\ncd", unicode.IgnoreBOM), `rdd.Encoding("utf-16le")`)
	textReader.wantRefused(t, "a\n\xe9\n", "in:2: the byte 0xE9 is not UTF-8", rdd.Encoding("utf-8"))
	textReader.wantRefused(t, gzipOf("a"), "end its name in .gz")
	textReader.wantRefused(t, "a", "does not take the option Separator", rdd.Separator(';'))
	whole := gzipOf(long)
	_, err := textReader.rows(t, inputFolder(t, "in.gz", whole[:len(whole)-10]))
	wantError(t, err, "in.gz", "cut short")
}

func TestRowsKnowTheirPlace(t *testing.T) {
	dir := inputFolder(t, "day=1/a", "k\n1\n", "day=2/a", "k\n2\n", "day=3/a.gz", gzipOf("k\n3\n"), "day=3/b", "")
	type placed struct {
		K    int
		File string `gamelan:"file"`
		Day  uint8  `gamelan:"folder=day"`
	}
	fileReader[placed](rdd.ReadCSV[placed]).want(t, dir, []placed{{1, dir + "/day=1/a", 1}, {3, dir + "/day=3/a.gz", 3}},
		rdd.KeepFolders("day", func(day string) bool { return day != "2" }))
	fileReader[placed](rdd.ReadCSV[placed]).wantRefused(t, "k\n1\n", "is under no folder day=VALUE")
	fileReader[rdd.Line](rdd.ReadLines).want(t, dir+"/day=2", []rdd.Line{
		{File: dir + "/day=2/a", Number: 1, Text: "k"}, {File: dir + "/day=2/a", Number: 2, Text: "2"}, {File: dir + "/day=1/a", Number: 1, Text: "k"}, {File: dir + "/day=1/a", Number: 2, Text: "1"},
	}, rdd.AlsoRead(dir+"/day=1"), rdd.SplitSize(1))
	whole := fileReader[rdd.File](rdd.ReadWholeFiles)
	whole.want(t, dir+"/day=3", []rdd.File{{Path: dir + "/day=3/a.gz", Content: []byte("k\n3\n")}, {Path: dir + "/day=3/b", Content: []byte{}}}, rdd.SplitSize(1))
	whole.wantRefused(t, "abc", "longer than the limit of 2 B", rdd.RecordLimit(2))
}

func TestReadCSV(t *testing.T) {
	keyedCSV.wantAtEverySize(t, "k,v\n1,\"x\n2,y\"\n3,z\n", []keyedText{{1, "x\n2,y"}, {3, "z"}})
	keyedCSV.wantAtEverySize(t, "\ufeff\"k\",v\n1,5\" disk\n2,\"\n\"", []keyedText{{1, `5" disk`}, {2, "\n"}})
	keyedCSV.wantAtEverySize(t, "\"title\nk,v\n1,a\n", []keyedText{{1, "a"}}, rdd.SkipLines(1))
	keyedCSV.wantAtEverySize(t, "k, v\n1, a \n", []keyedText{{1, "a "}})
	keyedCSV.wantAtEverySize(t, "k,v\n1, a \n", []keyedText{{1, "a"}}, rdd.TrimSpace())
	keyedCSV.wantAtEverySize(t, "a,x,1\n", []keyedText{{1, "a"}}, rdd.NoHeader("v", "other", "k"))
	keyedCSV.wantAtEverySize(t, "k,v\n1,\"a\n", []keyedText{{1, `"a`}}, rdd.NoQuotes())
	keyedCSV.want(t, inputFolder(t, "a", "k,v\n1,x\n", "b", "v,k\ny,2\n", "c", "", "d", "k,v"), []keyedText{{1, "x"}, {2, "y"}})

	keyedCSV.wantRefused(t, "k,v\n1,\"a\nb\"\n2\n", `in:4: column "v": the row has 1 field where the header has 2; fix the row or pass --bad-rows=skip`)
	keyedCSV.wantRefused(t, "k,v\n"+strings.Repeat("1,a\n", 1839)+"12x,b\n", `in:1841: column "k": "12x" is not an integer; fix the row or pass --bad-rows=skip`)
	keyedCSV.wantRefused(t, "k,v\n1,a\n2,\"b\n3,c\n", "in:3: field 2: the quote never closes")
	keyedCSV.wantRefused(t, "k,v\n1,\"a\"b\n", "in:2: text follows the closing quote of field 2")
	keyedCSV.wantRefused(t, "k,v\n1,a\nk,v\n", "in:3: the row repeats the header")
	keyedCSV.wantRefused(t, "k, v\n1, \"a\"\n", `in:2: column "v": a space precedes the quote`)
	keyedCSV.wantRefused(t, "k,w\n", `in:1: there is no column "V"`)
	keyedCSV.wantRefused(t, "k,v,v\n", `in:1: columns 2 and 3 are both named "v"`)
	keyedCSV.wantRefused(t, "k,v\n,a\n", "the value is empty, which the field K cannot hold")
	keyedCSV.wantRefused(t, "k,v\nNA,a\n", `rdd.NullText("NA")`)
	keyedCSV.wantRefused(t, "k,v\n1"+strings.Repeat(",", 70_000), "more than 65,536 fields")
}

func TestReadCSVAsSpreadsheetsSaveIt(t *testing.T) {
	const clean = "name,price,sold\ncafé,1234.5,2024-02-01\n"
	want := []priced{{"café", 1234.5, time.Date(2024, 2, 1, 0, 0, 0, 0, time.UTC)}}
	respell := func(pairs ...string) string { return strings.NewReplacer(pairs...).Replace(clean) }
	type options = []rdd.ReadOption
	for name, file := range map[string]struct {
		content, refusal string
		needs            options
	}{
		"BOM and CRLF": {content: "\ufeff" + respell("\n", "\r\n")},
		"CR":           {content: respell("\n", "\r")},
		"UTF-16":       {content: utf16Of(clean, unicode.UseBOM)},
		"sep line":     {content: "sep=;\r\n" + respell(",", ";")},
		"blank rows":   {content: "\n,,\n" + respell("\n", "\n,,\n \n\n")},
		"spaces":       {content: respell(",", ", ")},
		"header":       {content: respell("name,price", " Name ,PRICE ")},
		"bare UTF-16":  {utf16Of(clean, unicode.IgnoreBOM), `rdd.Encoding("utf-16le")`, options{rdd.Encoding("utf-16le")}},
		"Latin-1":      {respell("é", "\xe9"), "rdd.Encoding(", options{rdd.Encoding("windows-1252")}},
		"semicolons":   {respell(",", ";"), "needs rdd.Separator(';')", options{rdd.Separator(';')}},
		"title":        {"Sales\n\n" + respell(",", "\t"), `needs rdd.Separator('\t') and rdd.SkipLines(2)`, options{rdd.Separator('\t'), rdd.SkipLines(2)}},
		"no header":    {respell("name,price,sold\n", ""), "rdd.NoHeader", options{rdd.NoHeader()}},
		"comma":        {respell("1234.5", `"1234,5"`), "rdd.DecimalMark(',')", options{rdd.DecimalMark(',')}},
		"thousands":    {respell("1234.5", `"1,234.5"`), "rdd.ThousandsMark(',')", options{rdd.ThousandsMark(',')}},
		"day first":    {respell("2024-02-01", "01/02/2024"), "rdd.DateLayout", options{rdd.DateLayout("02/01/2006")}},
	} {
		t.Run(name, func(t *testing.T) {
			if file.refusal != "" {
				pricedReader.wantRefused(t, file.content, file.refusal)
			}
			for _, size := range []int64{1, 7, 1000} {
				pricedReader.want(t, inputFolder(t, "in", file.content), want, append(file.needs, rdd.SplitSize(size))...)
			}
		})
	}
	pricedReader.wantRefused(t, "name;price;sold\na;1.234;2024-02-01\n", "may have a decimal point or a mark for thousands", rdd.Separator(';'))
}

func TestReadJSONLines(t *testing.T) {
	keyedJSON.wantAtEverySize(t, "\ufeff{\"K\":1,\"x\":[{}]}\r\n\n{\"v\":\"a\\nb\"}", []keyedText{{1, ""}, {0, "a\nb"}})
	type identified struct{ ID *int64 }
	fileReader[identified](rdd.ReadJSONLines[identified]).want(t, inputFolder(t, "in", `{"id":9007199254740993}`+"\n"+`{"id":9007199254740992}`+"\n"+`{"id":null}`),
		[]identified{{new(int64(9007199254740993))}, {new(int64(9007199254740992))}, {}})
	for content, part := range map[string]string{
		"{}\n{\"k\":1.5}":                      `in:2: column "k": 1.5 is not a value of type int`,
		`{"k":1,"k":2}`:                        "given twice",
		`[{"k":1}]`:                            "jq -c",
		"{\"k\":\n":                            "ends inside a JSON value",
		`{"k":1}x`:                             "byte 8",
		"null":                                 "not an object",
		"{\"v\":\"\xe9\"}":                     "rdd.Encoding",
		`{"x":` + strings.Repeat("[", 100_000): "deeper than the limit of 10,000",
	} {
		keyedJSON.wantRefused(t, content, part)
	}
}

func TestRandomFilesAtEverySplitSize(t *testing.T) {
	for seed := range uint64(3) {
		rng := rand.New(rand.NewPCG(seed, 4))
		var rows []keyedText
		var asCSV, asJSON strings.Builder
		w := csv.NewWriter(&asCSV)
		_ = w.Write([]string{"k", "v"}) // a strings.Builder never fails
		for i := range 4 {
			row := keyedText{K: i}
			for range rng.IntN(6) {
				row.V += []string{"é", ",", `"`, "\n", "1,"}[rng.IntN(5)]
			}
			rows = append(rows, row)
			_, _ = w.Write([]string{fmt.Sprint(i), row.V}), json.NewEncoder(&asJSON).Encode(row)
		}
		w.Flush()
		keyedCSV.wantAtEverySize(t, asCSV.String(), rows)
		keyedJSON.wantAtEverySize(t, asJSON.String(), rows)
		textReader.wantAtEverySize(t, asCSV.String(), strings.Split(strings.TrimSuffix(asCSV.String(), "\n"), "\n"))
	}
}

func TestRecordsOverTheDefaultLimit(t *testing.T) {
	dir := inputFolder(t, "in", "k,v\n1,\""+strings.Repeat("x", 65<<20))
	_, err := keyedCSV.rows(t, dir)
	wantError(t, err, "in:2: the record is longer than the limit of 64 MiB; the quote that opens field 2 has not closed")
	_, err = textReader.rows(t, dir)
	wantError(t, err, "in:2: the record is longer than the limit of 64 MiB", "rdd.RecordLimit")
}

type sortedRows struct {
	Good []keyedText
	Bad  []rdd.BadRow
}

var (
	setAsideJob = rdd.Define("set aside", func(c *rdd.Context, path string) (r sortedRows, err error) {
		var bad rdd.Dataset[rdd.BadRow]
		if r.Good, err = rdd.ReadCSV[keyedText](c, path, rdd.SetAside(&bad)).Collect(); err == nil {
			r.Bad, err = bad.Collect()
		}
		return r, err
	})
	countTwiceJob = rdd.Define("count twice", func(c *rdd.Context, path string) (int64, error) {
		rows := rdd.ReadCSV[keyedText](c, path)
		if _, err := rows.Count(); err != nil {
			return 0, err
		}
		return rows.Count()
	})
)

func TestBadRowsAreSkippedAndKept(t *testing.T) {
	path := inputFolder(t, "in", "k,v\n1,\"a\nb\"\nx,c\n2,d\n3,\xff\n") + "/in"
	bad := []rdd.BadRow{
		{File: path, Line: 4, Column: "k", Reason: `"x" is not an integer`, Text: "x,c"},
		{File: path, Line: 6, Reason: `the byte 0xFF is not UTF-8 (name the file's encoding, as in rdd.Encoding("windows-1252"))`, Text: "3,\ufffd"},
	}
	wantOnBoth(t, setAsideJob, path, sortedRows{[]keyedText{{1, "a\nb"}, {2, "d"}}, bad}, rdd.SplitSize(3))
	onBoth(t, func(t *testing.T, on rdd.RunOption) {
		dir := filepath.Join(t.TempDir(), "bad")
		for _, way := range []rdd.RunOption{rdd.BadRows("skip"), rdd.BadRowsDir(dir)} {
			if n, r := runJob(t, countTwiceJob, path, on, way, rdd.SplitSize(5)); n != 2 || r.Counters[rdd.BadRowsCounter] != 2 {
				t.Errorf("%d rows and the counters %v; want 2 good and 2 bad", n, r.Counters)
			}
		}
		fileReader[rdd.BadRow](rdd.ReadJSONLines[rdd.BadRow]).want(t, dir, bad)
	})
}

func TestCountingPassRunsOnlyWhenNeeded(t *testing.T) {
	dir := inputFolder(t, "in", "k,v\n1,a\n2,b\n")
	for size, want := range map[int64]int{1000: 0, 4: 2} {
		_, r := runJob(t, countTwiceJob, dir, rdd.Platform("local"), rdd.SplitSize(size))
		passes := slices.DeleteFunc(r.Stages, func(s *report.Stage) bool { return !strings.Contains(s.Name, "counting pass") })
		if len(passes) != want {
			t.Errorf("in splits of %d, two actions take %d stages to count; want %d", size, len(passes), want)
		}
	}
}
