package rdd_test

import (
	"database/sql"
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/gamelan-dataflow/gamelan/internal/duckdbtest"
	"github.com/gamelan-dataflow/gamelan/rdd"
)

type fileWriter[T any] func(rdd.Dataset[T], string, ...rdd.WriteOption) error

// folderOf writes rows, and returns the folder.
func folderOf[T any](t *testing.T, write fileWriter[T], rows []T, opts ...rdd.WriteOption) string {
	t.Helper()
	dir := filepath.Join(t.TempDir(), "out")
	if _, err := inProcess(t, func(c *rdd.Context) (rdd.None, error) {
		return rdd.None{}, write(rdd.Parallelize(c, rows), dir, opts...)
	}); err != nil {
		t.Fatal(err)
	}
	return dir
}

type nullableRow struct {
	Text *string
	N    *int64
	X    *float64
	At   *time.Time
	OK   *bool
}

var (
	nullableRows = []nullableRow{
		{new(""), new(int64(-9007199254740993)), new(0.1), new(time.Date(2024, 2, 29, 1, 2, 3, 456000, time.UTC)), new(true)},
		{},
		{Text: new(" a,\"b\"\r\n\té "), X: new(1e300), OK: new(false)},
		{Text: new("NA")},
	}
	nullableCSV = fileReader[nullableRow](rdd.ReadCSV[nullableRow])
)

func TestRowsSurviveARoundTrip(t *testing.T) {
	for _, rows := range [][]nullableRow{nullableRows, nil} {
		nullableCSV.want(t, folderOf(t, rdd.WriteCSV, rows), rows)
		nullableCSV.want(t, folderOf(t, rdd.WriteCSV, rows, rdd.NullText("NA"), rdd.DecimalMark(','), rdd.NoHeader(), rdd.Gzip()),
			rows, rdd.NullText("NA"), rdd.DecimalMark(','), rdd.NoHeader())
		fileReader[nullableRow](rdd.ReadTSV[nullableRow]).want(t, folderOf(t, rdd.WriteTSV, rows), rows)
		fileReader[nullableRow](rdd.ReadJSONLines[nullableRow]).want(t, folderOf(t, rdd.WriteJSONLines, rows), rows)
	}
	type single struct{ V sql.NullString }
	rows := []single{{}, {sql.NullString{Valid: true}}, {}}
	fileReader[single](rdd.ReadCSV[single]).want(t, folderOf(t, rdd.WriteCSV, rows, rdd.Partitions(1)), rows)
}

func TestWrittenText(t *testing.T) {
	type cell struct {
		Text string `csv:"text"`
		File string `gamelan:"file"`
		N    int    `csv:"n"`
	}
	rows := []cell{{"=1+1", "f", -1}, {"a;@b", "f", 2}}
	textReader.want(t, folderOf(t, rdd.WriteCSV, rows), []string{"text,n", "=1+1,-1", "text,n", "a;@b,2"})
	textReader.want(t, folderOf(t, rdd.WriteCSV, []cell{}), []string{"text,n"})
	textReader.want(t, folderOf(t, rdd.WriteJSONLines, rows), []string{`{"Text":"=1+1","N":-1}`, `{"Text":"a;@b","N":2}`})
	files, err := fileReader[rdd.File](rdd.ReadWholeFiles).rows(t, folderOf(t, rdd.WriteCSV, rows, rdd.ForSpreadsheets(), rdd.Partitions(1)))
	if want := "\ufefftext,n\r\n\"'=1+1\",-1\r\n\"a;@b\",2\r\n"; err != nil || len(files) != 1 || string(files[0].Content) != want {
		t.Errorf("got %q, %v; want %q", files, err, want)
	}
}

func TestCSVAgreesWithDuckDB(t *testing.T) {
	const table = `CREATE TABLE t AS FROM (VALUES
		('', -9007199254740993, 0.1::DOUBLE, TIMESTAMP '2024-02-29 01:02:03.000456', true), (NULL, NULL, NULL, NULL, NULL),
		(' a,"b"' || chr(13) || chr(10) || chr(9) || 'é ', NULL, 1e300, NULL, false), ('NA', NULL, NULL, NULL, NULL)) v(text, n, x, "at", ok);`
	ours, theirs := folderOf(t, rdd.WriteCSV, nullableRows, rdd.Partitions(1)), filepath.Join(t.TempDir(), "theirs.csv")
	got := duckdbtest.Run(t, table+fmt.Sprintf(`COPY t TO %s;
		CREATE TABLE ours AS FROM read_csv(%s, allow_quoted_nulls = false);
		SELECT count(*), (SELECT count(*) FROM (FROM ours INTERSECT FROM t)) FROM ours;`, duckdbtest.Quote(theirs), duckdbtest.Quote(ours+"/part-*")))
	if got != "4|4" {
		t.Errorf("DuckDB finds rows|equal rows to be %s; want 4|4", got)
	}
	nullableCSV.want(t, theirs, nullableRows)
}

func TestCSVSpectrum(t *testing.T) {
	files, _ := filepath.Glob("../../shared/data/csv-spectrum/*.csv")
	if len(files) == 0 {
		t.Skip("needs the csv-spectrum files in ../shared/data")
	}
	type anyColumn struct {
		A       *string `csv:",optional"`
		B       *string `csv:",optional"`
		C       *string `csv:",optional"`
		Key     *string `csv:",optional"`
		Val     *string `csv:",optional"`
		First   *string `csv:",optional"`
		Last    *string `csv:",optional"`
		Address *string `csv:",optional"`
		City    *string `csv:",optional"`
		Zip     *string `csv:",optional"`
	}
	for _, file := range files {
		t.Run(filepath.Base(file), func(t *testing.T) {
			published, err := os.Open(strings.TrimSuffix(file, "csv") + "json")
			if err != nil {
				t.Fatal(err)
			}
			defer published.Close()
			var want []anyColumn
			decoder := json.NewDecoder(published)
			decoder.DisallowUnknownFields()
			if err := decoder.Decode(&want); err != nil {
				t.Fatal(err)
			}
			for _, size := range []int64{1, 5, 1000} {
				fileReader[anyColumn](rdd.ReadCSV[anyColumn]).want(t, file, want, rdd.SplitSize(size))
			}
		})
	}
}
