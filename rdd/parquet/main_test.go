package parquet_test

import (
	"fmt"
	"math"
	"os"
	"path/filepath"
	"reflect"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/gamelan-dataflow/gamelan/internal/duckdbtest"
	"github.com/gamelan-dataflow/gamelan/rdd"
	"github.com/gamelan-dataflow/gamelan/rdd/parquet"
)

func TestMain(m *testing.M) {
	rdd.Init()
	for _, name := range []string{"GAMELAN_CLUSTER", "GAMELAN_PLATFORM", "GAMELAN_SLOTS", "GAMELAN_MEMORY"} {
		os.Unsetenv(name)
	}
	dir, err := os.MkdirTemp("", "parquet-test-")
	if err != nil {
		fmt.Fprintln(os.Stderr, err)
		os.Exit(1)
	}
	defer os.RemoveAll(dir)
	os.Setenv("GAMELAN_STATE_DIR", dir)
	m.Run()
}

// localJob runs localBody, which no replay would see, so it suits only local runs, one at a time.
var (
	localBody func(*rdd.Context) error
	localJob  = rdd.Define("local", func(c *rdd.Context, _ rdd.None) (rdd.None, error) { return rdd.None{}, localBody(c) })
)

func locally(t testing.TB, body func(*rdd.Context) error) error {
	localBody = body
	_, err := localJob.Run(t.Context(), rdd.None{}, rdd.Platform("local"))
	return err
}

func tryRead[T any](t testing.TB, path string, opts ...rdd.ReadOption) (rows []T, err error) {
	err = locally(t, func(c *rdd.Context) (err error) {
		rows, err = parquet.Read[T](c, path, opts...).Collect()
		return err
	})
	return rows, err
}

func read[T any](t testing.TB, path string, opts ...rdd.ReadOption) []T {
	t.Helper()
	rows, err := tryRead[T](t, path, opts...)
	must(t, err)
	return rows
}

// tryWrite writes one file, and returns its path.
func tryWrite[T any](t testing.TB, e parquet.Encoder[T], rows ...T) (string, error) {
	dir := filepath.Join(t.TempDir(), "out")
	err := locally(t, func(c *rdd.Context) error {
		return rdd.WriteAll(rdd.FileOutput(rdd.Parallelize(c, rows, rdd.Partitions(1)), dir, e))
	})
	if err != nil {
		return "", err
	}
	files, err := filepath.Glob(filepath.Join(dir, "part-*.parquet"))
	if len(files) != 1 {
		t.Fatalf("the output has the files %q (%v), want one", files, err)
	}
	return files[0], nil
}

func write[T any](t testing.TB, e parquet.Encoder[T], rows ...T) string {
	t.Helper()
	path, err := tryWrite(t, e, rows...)
	must(t, err)
	return path
}

// duckFile has DuckDB write a query's rows, with more options for its COPY.
func duckFile(t testing.TB, query string, options ...string) string {
	t.Helper()
	path := filepath.Join(t.TempDir(), "duck.parquet")
	duckdbtest.Run(t, fmt.Sprintf("COPY (%s) TO %s (%s)", query, duckdbtest.Quote(path), strings.Join(append(options, "FORMAT parquet"), ", ")))
	return path
}

func from(path string) string { return " FROM " + duckdbtest.Quote(path) }

func must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func wantError(t testing.TB, err error, parts ...string) {
	t.Helper()
	if err == nil {
		t.Errorf("there is no error; want one with %q", parts)
		return
	}
	for _, part := range parts {
		if !strings.Contains(err.Error(), part) {
			t.Errorf("the error lacks %q: %v", part, err)
		}
	}
}

// wantLines reports the first line that differs.
func wantLines(t testing.TB, got, want string) {
	t.Helper()
	a, b := append(strings.Split(got, "\n"), "(the end)"), append(strings.Split(want, "\n"), "(the end)")
	for i := range min(len(a), len(b)) {
		if a[i] != b[i] {
			t.Errorf("line %d:\ngot  %.2000s\nwant %.2000s", i+1, a[i], b[i])
			return
		}
	}
}

// show spells rows as duckdbtest.Run does, so that NULL, empty, -0 and NaN all stay apart.
func show[T any](rows []T) string {
	lines := make([]string, len(rows))
	for i, row := range rows {
		var fields []string
		for _, v := range reflect.ValueOf(row).Fields() {
			fields = append(fields, showValue(v))
		}
		lines[i] = strings.Join(fields, "|")
	}
	return strings.Join(lines, "\n")
}

func showValue(v reflect.Value) string {
	if kind := v.Kind(); (kind == reflect.Pointer || kind == reflect.Slice || kind == reflect.Map) && v.IsNil() {
		return "NULL"
	} else if kind == reflect.Pointer {
		return showValue(v.Elem())
	}
	switch x := v.Interface().(type) {
	case time.Time:
		return x.UTC().Format("2006-01-02 15:04:05.999999999")
	case fmt.Stringer:
		return x.String()
	case []byte:
		return showBytes(x)
	}
	var parts []string
	switch v.Kind() {
	case reflect.Float32, reflect.Float64:
		return showFloat(v.Float(), v.Type().Bits())
	case reflect.Slice:
		for _, element := range v.Seq2() {
			parts = append(parts, showValue(element))
		}
		return "[" + strings.Join(parts, ", ") + "]"
	case reflect.Map:
		for key, value := range v.Seq2() {
			parts = append(parts, showValue(key)+"="+showValue(value))
		}
		slices.Sort(parts)
	case reflect.Struct:
		if v.Type().PkgPath() == "database/sql" {
			if !v.Field(1).Bool() {
				return "NULL"
			}
			return showValue(v.Field(0))
		}
		for field, value := range v.Fields() {
			name, _, _ := strings.Cut(field.Tag.Get("parquet"), ",")
			if name == "" {
				name = field.Name
			}
			parts = append(parts, "'"+name+"': "+showValue(value))
		}
	default:
		return fmt.Sprint(v)
	}
	return "{" + strings.Join(parts, ", ") + "}"
}

func showBytes(b []byte) string {
	var text strings.Builder
	for _, c := range b {
		if c < ' ' || c > '~' {
			fmt.Fprintf(&text, `\x%02X`, c)
		} else {
			text.WriteByte(c)
		}
	}
	return text.String()
}

func showFloat(f float64, bits int) string {
	if size := math.Abs(f); size != 0 && !(size >= 1e-4 && size < 1e16) {
		return strings.ToLower(strings.TrimPrefix(strconv.FormatFloat(f, 'e', -1, bits), "+"))
	} else if f == math.Trunc(f) {
		return strconv.FormatFloat(f, 'f', 1, bits)
	}
	return strconv.FormatFloat(f, 'f', -1, bits)
}

func decimal(text string) parquet.Decimal {
	d, err := parquet.ParseDecimal(text)
	if err != nil {
		panic(err)
	}
	return d
}

// one is a row of the single column v.
type one[V any] struct{ V V }
