package parquet_test

import (
	"fmt"
	"math"
	"math/rand/v2"
	"os"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/gamelan-dataflow/gamelan/internal/duckdbtest"
	"github.com/gamelan-dataflow/gamelan/rdd"
	"github.com/gamelan-dataflow/gamelan/rdd/parquet"
)

type sample struct {
	V     int
	Int   *int32
	U32   uint32
	U64   uint64
	Float *float64
	F32   float32
	Text  string
	Money parquet.Decimal `parquet:",decimal(30,2)"`
	Day   time.Time       `parquet:",date"`
	At    time.Time       `parquet:",timestamp(ms)"`
	Took  time.Duration
	Flag  bool
	ID    string `parquet:",uuid"`
	Inner *one[int]
	List  []int
}

// longText is over the size from which writers cut or drop a bound.
var longText = strings.Repeat("z", 5000)

// samples change slowly, so that row groups differ in their statistics.
func samples(n int) []sample {
	r, rows := rand.New(rand.NewPCG(3, 4)), make([]sample, n)
	for i := range rows {
		k := i*20/n - 10 + r.IntN(2)
		rows[i] = sample{
			V: i, U32: 1<<31 + uint32(k), U64: 1<<63 + uint64(k), F32: float32(k) / 10, Money: parquet.NewDecimal(int64(k)*10, 2),
			Text: []string{"", "a", "b", "é", longText + "a", longText + "b"}[(k+10)/4], Day: time.Unix(int64(k)*86400, 0).UTC(),
			At: time.UnixMilli(int64(k)), Took: time.Duration(k), Flag: k > 0, ID: fmt.Sprintf("%02x000000-0000-0000-0000-000000000000", 128+k),
			List: make([]int, r.IntN(3)),
		}
		if k < 2 || k > 6 {
			rows[i].Int, rows[i].Inner = new(int32(k)), &one[int]{k}
			rows[i].Float = new([]float64{float64(k), math.NaN(), math.Copysign(0, -1), math.Inf(k)}[r.IntN(2+max(0, k-8))])
		}
	}
	return rows
}

// whereCases pairs each option with its meaning in SQL, where NaN is the greatest number unless that is ruled out.
var whereCases = map[string]rdd.ReadOption{
	"int >= -3 AND int < 8":           parquet.Where("int", parquet.AtLeast(-3), parquet.Below(uint8(8))),
	"int > -2.5":                      parquet.Where("int", parquet.Above(-2.5)),
	"int <= -2.5":                     parquet.Where("int", parquet.AtMost(-2.5)),
	"int IN (-9, 8)":                  parquet.Where("int", parquet.OneOf(8, 0.5, -9, 1e300)),
	"int < 1e300":                     parquet.Where("int", parquet.Below(1e300)),
	"false":                           parquet.Where("int", parquet.OneOf[int]()),
	"int IS NULL":                     parquet.Where("int", parquet.IsNull()),
	"int IS NOT NULL":                 parquet.Where("int", parquet.NotNull()),
	"u32 >= 2147483648":               parquet.Where("u32", parquet.AtLeast(1<<31)),
	"u32 > -1":                        parquet.Where("u32", parquet.Above(-1)),
	"u64 = 9223372036854775808":       parquet.Where("u64", parquet.Equal(uint64(1<<63))),
	"u64 <= 9223372036854775807":      parquet.Where("u64", parquet.AtMost(math.MaxInt64)),
	"float > 0 AND NOT isnan(float)":  parquet.Where("float", parquet.Above(0)),
	"float + 0 < -4":                  parquet.Where("float", parquet.Below(-4)),
	"float + 0 = 0":                   parquet.Where("float", parquet.Equal(0)),
	"isinf(float)":                    parquet.Where("float", parquet.AtLeast(math.Inf(1))),
	"float IS NOT NULL":               parquet.Where("float", parquet.NotNull()),
	"f32 = 0.1::FLOAT":                parquet.Where("f32", parquet.Equal(0.1)),
	"text = ''":                       parquet.Where("text", parquet.Equal("")),
	"text < 'a'":                      parquet.Where("text", parquet.Below("a")),
	"text > '{'":                      parquet.Where("text", parquet.Above([]byte("{"))),
	"text = repeat('z', 5000) || 'b'": parquet.Where("text", parquet.Equal(longText+"b")),
	"money = 0.1":                     parquet.Where("money", parquet.Equal(0.1)),
	"money < -0.295":                  parquet.Where("money", parquet.Below(decimal("-0.295"))),
	"day >= DATE '1969-12-30'":        parquet.Where("day", parquet.Above(time.Date(1969, 12, 29, 12, 0, 0, 0, time.UTC))),
	`"at" >= TIMESTAMPTZ '1970-01-01 00:00:00.002+00'`: parquet.Where("at", parquet.AtLeast(time.UnixMicro(1001))),
	"took > 3": parquet.Where("took", parquet.Above(3*time.Nanosecond)),
	"NOT flag": parquet.Where("flag", parquet.Equal(false)),
	"id >= '80000000-0000-0000-0000-000000000000'": parquet.Where("id", parquet.AtLeast("80000000-0000-0000-0000-000000000000")),
	`"inner".v < 0`:     parquet.Where("inner.v", parquet.Below(0)),
	`"inner".v IS NULL`: parquet.Where("inner.v", parquet.IsNull()),
}

func TestWhereAgreesWithDuckDB(t *testing.T) {
	ours := write(t, parquet.Encoder[sample]{GroupRows: 7}, samples(300)...)
	large := write(t, parquet.Encoder[sample]{}, samples(9000)...)
	for _, path := range []string{ours, large, duckFile(t, "SELECT *"+from(large), "ROW_GROUP_SIZE 2048")} {
		// From a table DuckDB uses none of the file's statistics, and from the file it checks them too.
		script := "CREATE TABLE copied AS SELECT *" + from(path) + ";\n"
		var got []string
		for sql, option := range whereCases {
			type row struct {
				V    int
				Int  *int
				List []int
			}
			rows, sum := read[row](t, path, option), 0
			for _, r := range rows {
				sum += r.V * (1 + len(r.List))
			}
			for _, source := range []string{" FROM copied", from(path)} {
				script += fmt.Sprintf("SELECT %s, count(*), coalesce(sum(v * (1 + len(list))), 0) %s WHERE %s;\n", duckdbtest.Quote(sql+source), source, sql)
				got = append(got, fmt.Sprint(sql, source, "|", len(rows), "|", sum))
			}
		}
		wantLines(t, strings.Join(got, "\n"), duckdbtest.Run(t, script))
	}
}

func TestRowsThatWhereDropsAreNotBad(t *testing.T) {
	path := write(t, parquet.Encoder[one[*int]]{}, one[*int]{}, one[*int]{new(300)}, one[*int]{new(5)})
	wantLines(t, show(read[one[int8]](t, path, parquet.Where("v", parquet.NotNull()), parquet.Where("v", parquet.Below(128)))), "5")
}

func TestMistakenConditions(t *testing.T) {
	path := write(t, parquet.Encoder[sample]{}, samples(1)...)
	for want, option := range map[string]rdd.ReadOption{
		`no single column is named "year"`:                         parquet.Where("year", parquet.Equal(1)),
		`column "Int" is int32, and cannot be compared with a str`: parquet.Where("int", parquet.Equal("1")),
		"give it a time.Time":                                      parquet.Where("day", parquet.Equal(20240101)),
		"one value a row":                                          parquet.Where("list", parquet.Equal(1)),
		"only into structs":                                        parquet.Where("list.element", parquet.Equal(1)),
		"not a UUID":                                               parquet.Where("id", parquet.Equal("x")),
		"NaN":                                                      parquet.Where("float", parquet.Equal(math.NaN())),
		"no condition":                                             parquet.Where("int"),
		"zero value":                                               parquet.Where("int", parquet.Condition{}),
	} {
		_, err := tryRead[one[int]](t, path, option)
		wantError(t, err, "parquet.Where", want)
	}
}

// shareRead returns the bytes that the process reads during fn, as a share of a file's size.
func shareRead(t *testing.T, path string, fn func()) float64 {
	count := func() (n float64) {
		figures, err := os.ReadFile("/proc/self/io")
		if err != nil {
			t.Skipf("needs Linux's count of the bytes that a process reads: %v", err)
		}
		_, err = fmt.Sscanf(string(figures), "rchar: %f", &n)
		must(t, err)
		return n
	}
	info, err := os.Stat(path)
	must(t, err)
	before := count()
	fn()
	return (count() - before) / float64(info.Size())
}

func TestPruningSkipsBytes(t *testing.T) {
	type wide struct{ A, B, C, D, E, F, G, H, I, J, K, L, M, N, O, P uint64 }
	const n = 20480
	selected := []string{"(i::UBIGINT << 40) + (hash(i) >> 24) AS a"}
	for name := 'b'; name <= 'p'; name++ {
		selected = append(selected, fmt.Sprintf("hash(i, '%c') AS %[1]c", name))
	}
	theirs := duckFile(t, fmt.Sprintf("SELECT %s FROM range(%d) t(i)", strings.Join(selected, ", "), n), "ROW_GROUP_SIZE 2048")
	all := read[wide](t, theirs)
	check := func(what, path string, least, most float64, fn func() bool) {
		var right bool
		if share := shareRead(t, path, func() { right = fn() }); share < least || share >= most || !right {
			t.Errorf("%s: read %.3f of the file, want from %v to %v; the rows are right: %v", what, share, least, most, right)
		}
	}
	for _, path := range []string{theirs, write(t, parquet.Encoder[wide]{GroupRows: 2048}, all...)} {
		check("everything", path, 0.9, 1.25, func() bool { return slices.Equal(read[wide](t, path, rdd.Partitions(4)), all) })
		check("2 of 16 columns", path, 0.1, 0.25, func() bool {
			rows := read[struct{ C, N uint64 }](t, path, rdd.Partitions(4))
			return len(rows) == n && rows[n-1].N == all[n-1].N
		})
		check("1 of 10 row groups", path, 0.05, 0.15, func() bool {
			return slices.Equal(read[wide](t, path, parquet.Where("a", parquet.AtLeast(5000<<40), parquet.Below(5010<<40))), all[5000:5010])
		})
	}
	nested := duckFile(t, "SELECT [t] AS v"+from(theirs)+" t")
	check("1 of 16 nested columns", nested, 0.05, 0.1, func() bool {
		return read[one[[]struct{ P uint64 }]](t, nested)[n-1].V[0].P == all[n-1].P
	})
}

// The bounds of a row group are merged from those of its pages.
func TestStatisticsCoverAPageWithAnEmptyString(t *testing.T) {
	for _, at := range []int{0, 15000, 29999} {
		rows := make([]one[string], 30000)
		for i := range rows {
			rows[i].V = fmt.Sprintf("%0100d", i)
		}
		rows[at].V = ""
		path := write(t, parquet.Encoder[one[string]]{}, rows...)
		for _, i := range []int{0, 1, 15000, 29998, 29999} {
			if got := read[one[string]](t, path, parquet.Where("v", parquet.Equal(rows[i].V))); len(got) != 1 {
				t.Errorf("with an empty string in row %d, the value of row %d is found %d times", at, i, len(got))
			}
		}
	}
}
