package parquet_test

import (
	"database/sql"
	"fmt"
	"math/rand/v2"
	"net/netip"
	"os"
	"path/filepath"
	"slices"
	"testing"
	"time"

	"github.com/gamelan-dataflow/gamelan/rdd"
	"github.com/gamelan-dataflow/gamelan/rdd/parquet"
)

func readError[T any](t *testing.T, path string) error {
	_, err := tryRead[T](t, path)
	return err
}

func TestValuesThatDoNotFit(t *testing.T) {
	for _, c := range []struct {
		good, bad string
		read      func(*testing.T, string) error
		want      string
	}{
		{"1", "NULL", readError[one[int]], "NULL does not fit in the field V (use *int or sql.Null[int])"},
		{"''", "NULL", readError[one[string]], "NULL"},
		{"[1]", "[1, NULL]", readError[one[[]int]], "NULL"},
		{"{v: 1}", "NULL", readError[one[one[*int]]], "NULL"},
		{"127", "128", readError[one[int8]], "128 does not fit exactly in the field V, of type int8"},
		{"0", "-1", readError[one[uint64]], "-1 does not fit"},
		{"255::UINTEGER", "256::UINTEGER", readError[one[*uint8]], "256 does not fit"},
		{"9223372036854775807::UBIGINT", "9223372036854775808::UBIGINT", readError[one[sql.NullInt64]], "9223372036854775808 does not fit"},
		{"-9223372036854775808::DECIMAL(30)", "18446744073709551617::DECIMAL(30)", readError[one[int64]], "18446744073709551617 does not fit"},
		{"-9007199254740992", "9007199254740993", readError[one[float64]], "9007199254740993 does not fit"},
		{"0.5::DOUBLE", "0.1::DOUBLE", readError[one[float32]], "0.1 does not fit"},
		{"'ab'", "'abc'", readError[one[[2]byte]], "3 bytes"},
		{"'::1'", "'nowhere'", readError[one[netip.Addr]], `"nowhere" is not a valid netip.Addr`},
	} {
		path := duckFile(t, fmt.Sprintf("SELECT * FROM (VALUES (%s), (%s)) t(v)", c.good, c.bad))
		wantError(t, c.read(t, path), path+`: column "v`, "row 2: ", c.want, "--bad-rows=skip")
	}
}

func TestBadRowsAreSetAside(t *testing.T) {
	path := duckFile(t, "SELECT i, [[1], [2, nullif(i % 2500, 7)], [3]] AS list, i AS after FROM range(5000) t(i)", "ROW_GROUP_SIZE 2048")
	type row struct {
		I     int
		List  [][]int
		After int
	}
	must(t, locally(t, func(c *rdd.Context) error {
		var aside rdd.Dataset[rdd.BadRow]
		whole, err := parquet.Read[row](c, path, rdd.SetAside(&aside), rdd.Partitions(3)).
			Filter(func(r row) bool { return r.After == r.I && r.List[1][1] == r.I%2500 }).Count()
		if err != nil {
			return err
		}
		bad, err := aside.Collect()
		const form = "%s: column \"list[][]\": row %d: NULL does not fit in the field List (use *int or sql.Null[int])"
		wantLines(t, fmt.Sprint(whole, bad), fmt.Sprintf("4998 [%s %s]", fmt.Sprintf(form, path, 8), fmt.Sprintf(form, path, 2508)))
		return err
	}))
}

func TestColumnsThatDoNotSuit(t *testing.T) {
	for _, c := range []struct {
		selected string
		read     func(*testing.T, string) error
		want     []string
	}{
		{"1 AS w", readError[one[*int]], []string{`no column "V"`, `"w"`, "*int", "optional"}},
		{"{w: 1} AS v", readError[one[one[int]]], []string{`in column "v"`, `no column "V"`}},
		{"'1' AS v", readError[one[int]], []string{`column "v" is string`, "field V", "as int"}},
		{"1 AS v", readError[one[string]], []string{"is int32", "as string"}},
		{"1.0::DOUBLE AS v", readError[one[int]], []string{"is float64", "as int"}},
		{"1.50 AS v", readError[one[float64]], []string{"is decimal(3,2)", "as float64", "parquet.Decimal"}},
		{"1.50 AS v", readError[one[int64]], []string{"is decimal(3,2)", "as int64"}},
		{"DATE '2024-01-01' AS v", readError[one[int32]], []string{"is date", "use time.Time"}},
		{"1 AS v", readError[one[time.Time]], []string{"is int32", "as time.Time"}},
		{"[1] AS v", readError[one[int]], []string{"is list<int32>", "use a slice"}},
		{"1 AS v", readError[one[[]int]], []string{"is int32", "as []int"}},
		{"MAP {1: 'a'} AS v", readError[one[map[int]bool]], []string{`column "v[].value" is string`, "as bool"}},
	} {
		// Even a file of no rows is refused.
		path := duckFile(t, "SELECT "+c.selected+" LIMIT 0")
		wantError(t, c.read(t, path), append(c.want, path)...)
	}
}

func writeError[T any](t *testing.T, row T) error {
	_, err := tryWrite(t, parquet.Encoder[T]{}, row)
	return err
}

func TestWhatCannotBeWritten(t *testing.T) {
	type (
		day struct {
			V time.Time `parquet:",date"`
		}
		nanos struct {
			V time.Time `parquet:",timestamp(ns)"`
		}
		clock struct {
			V time.Duration `parquet:",time(ms)"`
		}
		money struct {
			V []string `parquet:",decimal(4,2)"`
		}
		id struct {
			V string `parquet:",uuid"`
		}
		unknownTag struct {
			V int `parquet:",decimal(39,2)"`
		}
		wrongTag struct {
			V int `parquet:",date"`
		}
		tree struct{ Children []tree }
	)
	wantError(t, writeError(t, one[time.Time]{time.Unix(0, 1)}), `column "V"`, ".000000001", "timestamp(us)", "timestamp(ns)")
	wantError(t, writeError(t, day{time.Unix(1, 0).UTC()}), "00:00:01", "date")
	wantError(t, writeError(t, nanos{time.Date(9999, 1, 1, 0, 0, 0, 0, time.UTC)}), "9999-01-01", "2262")
	wantError(t, writeError(t, clock{25 * time.Hour}), "25h")
	wantError(t, writeError(t, money{[]string{"99.990", "1.005"}}), `column "V[]"`, "1.005 has more places than decimal(4,2)")
	wantError(t, writeError(t, money{[]string{"-99.99", "-100"}}), "-100 does not fit")
	wantError(t, writeError(t, id{"123"}), `"123" is not a UUID`)
	wantError(t, writeError(t, one[string]{"\xff"}), "not UTF-8", "[]byte")
	wantError(t, writeError(t, one[parquet.Decimal]{}), "field V", "decimal(18,2)")
	wantError(t, writeError(t, unknownTag{}), `"decimal(39,2)"`)
	wantError(t, writeError(t, wrongTag{}), "cannot be a date")
	wantError(t, writeError(t, tree{}), "Children", "holds itself")
	wantError(t, writeError(t, one[complex128]{}), "complex128")
	wantError(t, writeError(t, one[**int]{}), "two ways to be NULL")
	wantError(t, writeError(t, one[map[float64]int]{}), "keys")
	wantError(t, writeError(t, 1), "use a struct")
	wantError(t, writeError(t, struct{}{}), "no field")
	wantError(t, parquet.Encoder[one[int]]{Compression: "lzo"}.Check(), `"lzo"`)
}

func TestCutFiles(t *testing.T) {
	whole, err := os.ReadFile(write(t, parquet.Encoder[item]{}, randomRows[item](1, 50)...))
	must(t, err)
	path := filepath.Join(t.TempDir(), "cut.parquet")
	for _, content := range [][]byte{nil, whole[:4], whole[:len(whole)/2], whole[:len(whole)-1], whole[len(whole)/2:], []byte("name,price\npen,1.50\n")} {
		must(t, os.WriteFile(path, content, 0o600))
		wantError(t, readError[item](t, path), path)
	}
}

// Parquet has no checksum over everything, so damage may go unnoticed. It must not cause a panic.
func TestDamagedFiles(t *testing.T) {
	rows, path := randomRows[item](2, 60), filepath.Join(t.TempDir(), "damaged.parquet")
	sources := []string{
		write(t, parquet.Encoder[item]{Compression: parquet.Uncompressed, GroupRows: 40}, rows...),
		write(t, parquet.Encoder[item]{}, rows...),
	}
	sources = append(sources, duckFile(t, "SELECT *"+from(sources[0]), "PARQUET_VERSION v2, COMPRESSION uncompressed, DICTIONARY_SIZE_LIMIT 1"))
	r := rand.New(rand.NewPCG(1, 2))
	for _, source := range sources {
		whole, err := os.ReadFile(source)
		must(t, err)
		noticed := 0
		for range 150 {
			damaged := slices.Clone(whole)
			for range 1 + r.IntN(3) {
				damaged[r.IntN(len(damaged))] = []byte{0, 0xff, byte(r.Uint32())}[r.IntN(3)]
			}
			must(t, os.WriteFile(path, damaged, 0o600))
			if err := readError[item](t, path); err != nil {
				wantError(t, err, path)
				noticed++
			}
		}
		if noticed == 0 {
			t.Error("no damage was noticed")
		}
	}
}

func TestAFailureNamesTheRow(t *testing.T) {
	path := write(t, parquet.Encoder[one[int]]{GroupRows: 2}, one[int]{3}, one[int]{2}, one[int]{1}, one[int]{0}, one[int]{5})
	wantError(t, locally(t, func(c *rdd.Context) error {
		_, err := rdd.Map(parquet.Read[one[int]](c, path), func(row one[int]) int { return 6 / row.V }).Collect()
		return err
	}), "divide by zero (the last row read was row 4 of "+path+")")
}
