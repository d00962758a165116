package parquet_test

import (
	"bytes"
	"encoding/binary"
	"math"
	"os"
	"path/filepath"
	"slices"
	"testing"
	"time"

	format "github.com/apache/arrow-go/v18/parquet"
	"github.com/apache/arrow-go/v18/parquet/file"
	"github.com/apache/arrow-go/v18/parquet/schema"

	"github.com/gamelan-dataflow/gamelan/rdd/parquet"
)

// These tests make files that neither DuckDB nor Gamelan would write.

var required, optional, repeated = format.Repetitions.Required, format.Repetitions.Optional, format.Repetitions.Repeated

func int32Node(name string, repetition format.Repetition) schema.Node {
	return schema.NewInt32Node(name, repetition, -1)
}

func group(name string, repetition format.Repetition, annotation schema.ConvertedType, fields ...schema.Node) *schema.GroupNode {
	return schema.MustGroup(schema.NewGroupNodeConverted(name, repetition, fields, annotation, -1))
}

// rawFile writes one top-level column, and gives each of its leaves the same entries.
func rawFile[P any](t *testing.T, column schema.Node, values []P, def, rep []int16) string {
	var content bytes.Buffer
	w := file.NewParquetWriter(&content, group("schema", required, schema.ConvertedTypes.None, column))
	rows, err := w.AppendRowGroupChecked()
	must(t, err)
	for range w.NumColumns() {
		leaf, err := rows.NextColumn()
		must(t, err)
		_, err = leaf.(interface {
			WriteBatch([]P, []int16, []int16) (int64, error)
		}).WriteBatch(values, def, rep)
		must(t, err)
	}
	must(t, w.Close())
	path := filepath.Join(t.TempDir(), "raw.parquet")
	must(t, os.WriteFile(path, content.Bytes(), 0o600))
	return path
}

// The layouts and their meanings are those under "Backward-compatibility rules" in the format's LogicalTypes.md.
func TestLegacyListsAndMaps(t *testing.T) {
	types := schema.ConvertedTypes
	list := func(inner schema.Node) schema.Node { return group("v", required, types.List, inner) }
	x, y := int32Node("x", required), int32Node("y", required)
	const (
		numbers = "[1, 2]\n[]\n[3]"
		structs = "[{'X': 1}, {'X': 2}]\n[]\n[{'X': 3}]"
		maps    = "{1=1, 2=2}\n{}\n{3=3}"
	)
	for name, c := range map[string]struct {
		column schema.Node
		read   func(*testing.T, string) string
		want   string
	}{
		"bare repeated value": {int32Node("v", repeated), shown[one[[]int]], numbers},
		"bare repeated group": {group("v", repeated, types.None, x), shown[one[[]struct{ X int }]], structs},
		"two levels":          {list(int32Node("element", repeated)), shown[one[[]int]], numbers},
		"two fields":          {list(group("element", repeated, types.None, x, y)), shown[one[[]struct{ X int }]], structs},
		"array":               {list(group("array", repeated, types.None, x)), shown[one[[]struct{ X int }]], structs},
		"tuple":               {list(group("v_tuple", repeated, types.None, x)), shown[one[[]struct{ X int }]], structs},
		"other names":         {list(group("bag", repeated, types.None, x)), shown[one[[]int]], numbers},
		"map":                 {group("v", required, types.Map, group("map", repeated, types.MapKeyValue, x, y)), shown[one[map[int]int]], maps},
		"map_key_value":       {group("v", required, types.MapKeyValue, group("map", repeated, types.None, x, y)), shown[one[map[int]int]], maps},
		"map as a slice":      {group("v", required, types.Map, group("map", repeated, types.None, x, y)), shown[one[[]struct{ X int }]], structs},
		"map without values":  {group("v", required, types.Map, group("key_value", repeated, types.None, x)), shown[one[[]int]], numbers},
	} {
		t.Run(name, func(t *testing.T) {
			wantLines(t, c.read(t, rawFile(t, c.column, []int32{1, 2, 3}, []int16{1, 1, 0, 1}, []int16{0, 1, 0, 0})), c.want)
		})
	}
	nested := rawFile(t, list(group("array", repeated, types.List, int32Node("array", repeated))), []int32{1, 2, 3}, []int16{2, 2, 1, 2}, []int16{0, 2, 1, 1})
	wantLines(t, shown[one[[][]int]](t, nested), "[[1, 2], [], [3]]")

	twice := rawFile(t, group("v", required, types.Map, group("map", repeated, types.None, x, y)), []int32{7, 7}, []int16{1, 1}, []int16{0, 1})
	wantError(t, readError[one[map[int]int]](t, twice), "row 1", "the key 7 is there twice")
}

func TestInt96(t *testing.T) {
	int96 := func(julianDay uint32, clock time.Duration) format.Int96 {
		return format.Int96(binary.LittleEndian.AppendUint32(binary.LittleEndian.AppendUint64(nil, uint64(clock)), julianDay))
	}
	path := rawFile(t, schema.NewInt96Node("v", required, -1), []format.Int96{int96(5373484, 24*time.Hour-1), int96(1721426, 1), int96(2451545, 0)}, nil, nil)
	wantLines(t, shown[one[time.Time]](t, path), "9999-12-31 23:59:59.999999999\n0001-01-01 00:00:00.000000001\n2000-01-01 00:00:00")
	wantLines(t, show(read[one[time.Time]](t, path, parquet.Where("v", parquet.Below(time.Unix(0, 0))))), "0001-01-01 00:00:00.000000001")
}

func leaf(logical schema.LogicalType, stored format.Type, length int) schema.Node {
	return schema.MustPrimitive(schema.NewPrimitiveNodeLogical("v", optional, logical, stored, length, -1))
}

func TestDecimalsAsBytes(t *testing.T) {
	values := []format.ByteArray{{0xff}, {0x00, 0x80}, append(bytes.Repeat([]byte{0xff}, 20), 0x00)}
	path := rawFile(t, leaf(schema.NewDecimalLogicalType(38, 2), format.Types.ByteArray, -1), values, []int16{1, 1, 1}, nil)
	wantLines(t, shown[one[parquet.Decimal]](t, path), "-0.01\n1.28\n-2.56")

	twoTo200 := slices.Concat([]byte{1}, make([]byte, 25))
	path = rawFile(t, leaf(schema.NewDecimalLogicalType(76, 1), format.Types.ByteArray, -1), []format.ByteArray{twoTo200}, []int16{1}, nil)
	wantLines(t, shown[one[string]](t, path), "160693804425899027554196209234116260252220299378279283530137.6")
	wantError(t, readError[one[parquet.Decimal]](t, path), "decimal(76,1)", "use string")
}

func TestHalfFloats(t *testing.T) {
	values := []format.FixedLenByteArray{{0x00, 0xc0}, {0xff, 0x7b}, {0x01, 0x00}, {0x00, 0x80}, {0x00, 0x7c}, {0x00, 0x7e}}
	path := rawFile(t, leaf(schema.Float16LogicalType{}, format.Types.FixedLenByteArray, 2), values, slices.Repeat([]int16{1}, 6), nil)
	wantLines(t, shown[one[float64]](t, path), "-2.0\n65504.0\n"+showFloat(math.Pow(2, -24), 64)+"\n-0.0\ninf\nnan")
}

func TestAColumnOfOnlyNullSuitsEveryType(t *testing.T) {
	path := rawFile(t, leaf(schema.NullLogicalType{}, format.Types.Int32, -1), []int32{}, []int16{0}, nil)
	wantLines(t, shown[one[*string]](t, path)+shown[one[[]time.Time]](t, path), "NULLNULL")
}

func TestARowCannotClaimAllMemory(t *testing.T) {
	const n = 300
	path := rawFile(t, group("v", repeated, schema.ConvertedTypes.None, int32Node("x", required)),
		make([]int32, n+1), slices.Repeat([]int16{1}, n+1), slices.Concat([]int16{0}, slices.Repeat([]int16{1}, n-1), []int16{0}))
	type heavy struct {
		X   int
		Pad [1 << 20]byte `parquet:"-"`
	}
	wantError(t, readError[one[[]heavy]](t, path), "row 1", "over 256 MiB")
}
