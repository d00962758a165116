package table_test

import (
	"context"
	"database/sql"
	"iter"
	"math"
	"reflect"
	"strings"
	"testing"
	"time"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"

	"github.com/gamelan-dataflow/gamelan/rdd"
	"github.com/gamelan-dataflow/gamelan/rdd/rddtest"
	"github.com/gamelan-dataflow/gamelan/table"
)

type pet struct {
	ID   int8
	Kind *string `table:",optional"`
}

type everyKind struct {
	pet
	Flag       bool
	HTTPStatus uint16
	Month      time.Month
	Huge       uint64
	Ratio      float32
	Blob       []byte
	Exact      table.Decimal
	Price      table.Decimal `table:"cost,numeric(6,2)"`
	Day        time.Time     `table:",date"`
	At         sql.NullTime
	Took       *time.Duration
	Note       sql.Null[string]
	Skipped    int `table:"-"`
}

func TestStructsSurviveATable(t *testing.T) {
	exact, err := table.ParseDecimal("-12345678901234567890123456789.012345678")
	if err != nil {
		t.Fatal(err)
	}
	day := time.Date(1969, 7, 20, 0, 0, 0, 0, time.UTC)
	rows := []everyKind{
		{
			pet{-128, new("")}, true, 65535, time.May, math.MaxUint64, 0.1, []byte{}, exact, table.NewDecimal(1250, 2), day,
			sql.NullTime{Time: day.Add(time.Microsecond), Valid: true}, new(-25 * time.Hour), sql.Null[string]{V: "é", Valid: true}, 0,
		},
		{Price: table.NewDecimal(0, 2)},
	}
	inJob(t, func(c *rdd.Context) {
		made := table.FromRows(c, rows)
		want := "id,kind,flag,http_status,month,huge,ratio,blob,exact,cost,day,at,took,note\n" +
			`-128,"",t,65535,5,18446744073709551615,0.1,\x,-12345678901234567890123456789.012345678,12.50,1969-07-20,1969-07-20 00:00:00.000001+00,-25:00:00,é` + "\n" +
			"0,,f,0,0,0,0,,0,0.00,0001-01-01,,,\n"
		if got := printed(made, table.CSV); got != want {
			t.Errorf("got\n%swant\n%s", got, want)
		}
		schema, err := made.Select(table.Col("huge"), table.Col("cost"), table.Col("at")).Schema()
		if want := (table.Schema{{Name: "huge", Type: table.NumericOf(20, 0)}, {Name: "cost", Type: table.NumericOf(6, 2)}, {Name: "at", Type: table.TimestampTZ}}); err != nil || !reflect.DeepEqual(schema, want) {
			t.Errorf("the schema is %v, %v", schema, err)
		}
		if back, err := table.Collect[everyKind](made); err != nil || !reflect.DeepEqual(back, rows) {
			t.Errorf("got %+v, %v\nwant %+v", back, err, rows)
		}
	})
}

func TestFieldsRefuseWhatTheyCannotHold(t *testing.T) {
	inJob(t, func(c *rdd.Context) {
		for query, phrase := range map[string]string{
			"select null::int id":            `column "id" has a NULL, which the field ID cannot hold; make that a *int8`,
			"select 128 id":                  "128 does not fit in int8",
			"select 18446744073709551615 id": "18446744073709551615 does not fit in int8",
			"select 1.5 id":                  "1.5 is not a whole number",
			"select 1::float8 id":            `cannot hold the column "id", of type double precision`,
			"select 1 other":                 `there is no column "ID"`,
			"select 1 id, 2 id":              "both named",
		} {
			if _, err := table.Collect[pet](table.SQL(c, query, nil)); err == nil || !strings.Contains(err.Error(), phrase) ||
				!strings.HasPrefix(err.Error(), "table/structs_test.go:") {
				t.Errorf("%s: the error is %v, want %q", query, err, phrase)
			}
		}
		got, err := table.Collect[pet](table.SQL(c, `select -3.00 "I_D", date '2024-02-29' kind, 1/0 unread`, nil))
		if err != nil || len(got) != 1 || got[0].ID != -3 || *got[0].Kind != "2024-02-29" {
			t.Errorf("got %+v, %v", got, err)
		}

		one := table.FromRows(c, []everyKind{{}})
		for phrase, changed := range map[string]table.Expr{
			"-1 does not fit in uint64":  table.Lit(-1).As("huge"),
			"has months":                 table.Lit("1 month").Cast(table.Interval).As("took"),
			"not fit in time.Duration":   table.Lit("2000000000 days").Cast(table.Interval).As("took"),
			"value out of range: overfl": table.Lit(1e300).As("ratio"),
		} {
			if _, err := table.Collect[everyKind](one.With(changed)); err == nil || !strings.Contains(err.Error(), phrase) {
				t.Errorf("the error is %v, want %q", err, phrase)
			}
		}
		if _, err := table.FromRows(c, []pet{{Kind: new("\xff")}}).Distinct().Count(); err == nil || !strings.Contains(err.Error(), "the field Kind") {
			t.Errorf("bytes that are no text gave %v", err)
		}
		if _, err := table.FromDataset(rdd.Range(c, 1)).Count(); err == nil || !strings.Contains(err.Error(), "use a struct") {
			t.Errorf("rows that are no structs gave %v", err)
		}
	})
}

// petsJob goes from Go to a table and back, and returns a count for each ID.
var petsJob = rdd.Define("pets", func(c *rdd.Context, n int64) (counts []int64, _ error) {
	all := table.FromDataset(rdd.Map(rdd.Range(c, n), func(i int64) pet { return pet{ID: int8(i % 3)} }))
	kept := table.FromDataset(table.ToDataset[pet](all).Filter(func(p pet) bool { return p.ID > 0 })).Cache()
	defer kept.Uncache()
	if total, err := kept.Count(); err != nil || total != n/3*2 {
		return []int64{total}, err
	}
	counted := table.SQL(c, "select count(*) * id from pets where now() > '2000-01-01' group by id order by id desc", table.Tables{"pets": kept})
	return table.DrainArrow(counted.Select(table.Col("?column?").Cast(table.Int64)),
		func(_ context.Context, _ *arrow.Schema, records iter.Seq[arrow.RecordBatch]) ([]int64, error) {
			for record := range records {
				counts = append(counts, record.Column(0).(*array.Int64).Int64Values()...)
			}
			return counts, nil
		})
})

func TestTablesAndDatasetsMixInAReplay(t *testing.T) {
	if got := rddtest.Run(t, petsJob, 90_000); !reflect.DeepEqual(got, []int64{60_000, 30_000}) {
		t.Errorf("got %v", got)
	}
}
