package parquet_test

import (
	"database/sql"
	"fmt"
	"math"
	"math/rand/v2"
	"net/netip"
	"reflect"
	"strings"
	"testing"
	"time"

	"github.com/gamelan-dataflow/gamelan/internal/duckdbtest"
	"github.com/gamelan-dataflow/gamelan/rdd"
	"github.com/gamelan-dataflow/gamelan/rdd/parquet"
)

type item struct {
	Name   string
	Price  *parquet.Decimal `parquet:",decimal(9,2)"`
	Scores []sql.NullFloat64
	Labels map[string][]int16
}

type everything struct {
	Bool    bool
	I8      int8
	I16     *int16
	I32     sql.NullInt32
	I64     int
	U8      uint8
	U16     uint16
	U32     *uint32
	U64     uint64
	F32     float32
	F64     *float64
	Text    string
	Maybe   sql.NullString
	Bytes   []byte
	Fixed   [3]byte
	ID      [16]byte `parquet:",uuid"`
	When    time.Time
	Elapsed time.Duration
	Wide    parquet.Decimal `parquet:",decimal(38,2)"`
	Address netip.Addr
	Matrix  [][]*int32
	Items   []item
	Best    *item
	ByID    map[uint8]*item
	Inner   struct{ Deep struct{ Flags []bool } }
}

// randomize gives v a value, and favours the awkward ones.
func randomize(r *rand.Rand, v reflect.Value) {
	bits := []uint64{0, 1, math.MaxUint64, 1 << 63, 1<<63 - 1, 1 << 31, r.Uint64(), r.Uint64()}[r.IntN(8)]
	switch p := v.Addr().Interface().(type) {
	case *time.Time:
		*p = time.Date(1+r.IntN(9999), 1, 1, 0, 0, r.IntN(3e7), 1000*r.IntN(1e6), time.UTC)
	case *parquet.Decimal:
		*p = parquet.NewDecimal(r.Int64N(2e9-1)-1e9+1, 2)
	case *netip.Addr:
		*p = netip.AddrFrom4([4]byte{10, 0, 0, byte(bits)})
	default:
		randomizeKind(r, v, bits)
	}
}

func randomizeKind(r *rand.Rand, v reflect.Value, bits uint64) {
	switch kind, length := v.Kind(), r.IntN(5)-1; {
	case kind == reflect.Bool:
		v.SetBool(bits&1 == 1)
	case v.CanInt():
		v.SetInt(int64(bits))
	case v.CanUint():
		v.SetUint(bits)
	case v.CanFloat():
		v.SetFloat([]float64{0, math.Copysign(0, -1), math.NaN(), math.Inf(-1), 5e-324, r.NormFloat64()}[r.IntN(6)])
	case kind == reflect.String:
		v.SetString([]string{"", "\x00", "é", strings.Repeat("long", 70), fmt.Sprint(bits)}[r.IntN(5)])
	case kind == reflect.Struct:
		for _, field := range v.Fields() {
			randomize(r, field)
		}
	case kind == reflect.Array:
		for _, element := range v.Seq2() {
			randomize(r, element)
		}
	case length < 0: // nil
	case kind == reflect.Pointer:
		v.Set(reflect.New(v.Type().Elem()))
		randomize(r, v.Elem())
	case kind == reflect.Slice:
		v.Set(reflect.MakeSlice(v.Type(), length, length))
		for _, element := range v.Seq2() {
			randomize(r, element)
		}
	default:
		v.Set(reflect.MakeMap(v.Type()))
		for range length {
			key, value := reflect.New(v.Type().Key()).Elem(), reflect.New(v.Type().Elem()).Elem()
			randomize(r, key)
			randomize(r, value)
			v.SetMapIndex(key, value)
		}
	}
}

func randomRows[T any](seed uint64, n int) []T {
	r, rows := rand.New(rand.NewPCG(seed, 0)), make([]T, n)
	for i := range rows {
		randomize(r, reflect.ValueOf(&rows[i]).Elem())
	}
	return rows
}

func TestRandomRowsComeBack(t *testing.T) {
	compressions := []parquet.Compression{"", parquet.Snappy, parquet.Uncompressed, parquet.Gzip}
	for seed, n := range []int{0, 1, 2, 3, 30, 100, 1023, 1025, 2500} {
		t.Run(fmt.Sprint("seed ", seed), func(t *testing.T) {
			rows := randomRows[everything](uint64(seed), n)
			path := write(t, parquet.Encoder[everything]{Compression: compressions[seed%4], GroupRows: seed % 3 * (n/7 + 1)}, rows...)
			want := show(rows)
			for _, partitions := range []int{1, 13} {
				wantLines(t, show(read[everything](t, path, rdd.Partitions(partitions))), want)
			}
		})
	}
}

func TestRandomRowsSurviveDuckDB(t *testing.T) {
	rows := randomRows[everything](1, 2500)
	// DuckDB's dictionaries take -0 for 0.
	want := strings.ReplaceAll(show(rows), "-0.0", "0.0")
	ours := write(t, parquet.Encoder[everything]{}, rows...)
	for _, options := range []string{"ROW_GROUP_SIZE 2048", "PARQUET_VERSION v2, COMPRESSION zstd", "COMPRESSION brotli"} {
		theirs := duckFile(t, "SELECT *"+from(ours), options)
		wantLines(t, strings.ReplaceAll(show(read[everything](t, theirs)), "-0.0", "0.0"), want)
	}
}

type tagged struct {
	Day    time.Time       `parquet:"day,date"`
	Millis time.Time       `parquet:"millis,localtimestamp(ms)"`
	Micros time.Time       `parquet:"micros"`
	Nanos  time.Time       `parquet:"nanos,localtimestamp(ns)"`
	Clock  time.Duration   `parquet:"clock,time(us)"`
	Small  int32           `parquet:"small,decimal(9,2)"`
	Middle string          `parquet:"middle,decimal(18,0)"`
	Large  parquet.Decimal `parquet:"large,decimal(38,10)"`
	ID     string          `parquet:"id,uuid"`
	U32    uint32          `parquet:"u32"`
	U64    uint64          `parquet:"u64"`
	Counts map[string]*int `parquet:"counts"`
	Path   []one[[]string] `parquet:"path"`
}

// Each column of tagged, as DuckDB spells its type and the value in taggedRow.
var taggedColumns = [][3]string{
	{"day", "DATE", "0001-01-01"},
	{"millis", "TIMESTAMP", "1969-12-31 23:59:59.999"},
	{"micros", "TIMESTAMP WITH TIME ZONE", "9999-12-31 23:59:59.999999+00"},
	{"nanos", "TIMESTAMP_NS", "2262-01-01 00:00:00.000000001"},
	{"clock", "TIME", "23:59:00.000001"},
	{"small", "DECIMAL(9,2)", "-0.05"},
	{"middle", "DECIMAL(18,0)", "999999999999999999"},
	{"large", "DECIMAL(38,10)", "-9999999999999999999999999999.9999999999"},
	{"id", "UUID", "f23e4567-e89b-12d3-a456-426614174000"},
	{"u32", "UINTEGER", "4294967295"},
	{"u64", "UBIGINT", "18446744073709551615"},
	{"counts", "MAP(VARCHAR, BIGINT)", "{a=1, b=NULL}"},
	{"path", "STRUCT(V VARCHAR[])[]", "[{'V': [x, y]}, {'V': []}, {'V': NULL}]"},
}

var taggedRow = tagged{
	Day: time.Time{}, Millis: time.UnixMilli(-1).UTC(), Micros: time.Date(9999, 12, 31, 23, 59, 59, 999999000, time.UTC),
	Nanos: time.Date(2262, 1, 1, 0, 0, 0, 1, time.UTC), Clock: 23*time.Hour + 59*time.Minute + time.Microsecond,
	Small: -5, Middle: "999999999999999999", Large: decimal("-9999999999999999999999999999.9999999999"),
	ID: "f23e4567-e89b-12d3-a456-426614174000", U32: math.MaxUint32, U64: math.MaxUint64,
	Counts: map[string]*int{"a": new(1), "b": nil}, Path: []one[[]string]{{[]string{"x", "y"}}, {[]string{}}, {}},
}

func TestDuckDBReadsOurTypes(t *testing.T) {
	path := write(t, parquet.Encoder[tagged]{}, taggedRow)
	var queries, want []string
	for _, c := range taggedColumns {
		queries = append(queries, fmt.Sprintf("SELECT typeof(%s), %[1]s::VARCHAR %s;", c[0], from(path)))
		want = append(want, c[1]+"|"+c[2])
	}
	wantLines(t, duckdbtest.Run(t, strings.Join(queries, "\n")), strings.Join(want, "\n"))
}

func TestWeReadDuckDBsTypes(t *testing.T) {
	var selected []string
	for _, c := range taggedColumns {
		selected = append(selected, fmt.Sprintf("%s::%s AS %q", duckdbtest.Quote(c[2]), c[1], c[0]))
	}
	if got := read[tagged](t, duckFile(t, "SELECT "+strings.Join(selected, ", "))); !reflect.DeepEqual(got, []tagged{taggedRow}) {
		t.Errorf("got  %+v\nwant %+v", got, taggedRow)
	}
}

func TestDatesAndLocalTimesKeepTheClock(t *testing.T) {
	type row struct {
		Day     time.Time `parquet:",date"`
		Local   time.Time `parquet:",localtimestamp(us)"`
		Instant time.Time `parquet:",timestamp(ms)"`
	}
	midnight := time.Date(2024, 3, 1, 0, 0, 0, 0, time.FixedZone("", 7*3600))
	path := write(t, parquet.Encoder[row]{}, row{midnight, midnight, midnight})
	wantLines(t, duckdbtest.Run(t, "SELECT *"+from(path)), "2024-03-01|2024-03-01 00:00:00|2024-02-29 17:00:00+00")
}

func TestDuckDBReadsAFileOfNoRows(t *testing.T) {
	wantLines(t, duckdbtest.Run(t, "SELECT count(day)"+from(write(t, parquet.Encoder[tagged]{}))), "0")
}

func TestRowGroupsEndBySize(t *testing.T) {
	rows := make([]one[string], 40)
	for i := range rows {
		rows[i].V = strings.Repeat(string(rune('A'+i)), 1<<20)
	}
	path := write(t, parquet.Encoder[one[string]]{}, rows...)
	wantLines(t, duckdbtest.Run(t, "SELECT row_group_num_rows FROM parquet_metadata("+duckdbtest.Quote(path)+")"), "32\n8")
	if !reflect.DeepEqual(read[one[string]](t, path), rows) {
		t.Error("the rows have changed")
	}
}
