package batch_test

import (
	"slices"
	"strings"
	"testing"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/arrow-go/v18/arrow/memory"
	"pgregory.net/rapid"

	"github.com/gamelan-dataflow/gamelan/internal/batch"
	"github.com/gamelan-dataflow/gamelan/internal/rel"
	"github.com/gamelan-dataflow/gamelan/internal/scalar"
)

var samples = []struct {
	typ   rel.Type
	texts string
}{
	{rel.Bool.Type(), "t|f"},
	{rel.Int16.Type(), "1|-32768"},
	{rel.Int32.Type(), "1|-2147483648"},
	{rel.Int64.Type(), "1|-9223372036854775808"},
	{rel.Float32.Type(), "0.1|-inf"},
	{rel.Float64.Type(), "0.1|1e300"},
	{rel.DecimalType(38, 2), "0|-1.5|1e30"},
	{rel.Decimal.Type(), "1.0|-1.500|1e30"},
	{rel.Text.Type(), "|a|日本"},
	{rel.CharType(3), "|a|abc"},
	{rel.Bytes.Type(), `|\xff00`},
	{rel.Date.Type(), "1969-12-31|2024-02-29"},
	{rel.Timestamp.Type(), "1969-12-31 23:59:59.999999|2024-02-29"},
	{rel.TimestampTZ.Type(), "2024-02-29 10:00+01"},
	{rel.Interval.Type(), "1 mon -2 days 3 us|0"},
}

// drawType returns a type and a generator of lists of its values.
func drawType(t *rapid.T) (rel.Type, *rapid.Generator[[]rel.Value]) {
	sample := rapid.SampledFrom(samples).Draw(t, "type")
	values := []rel.Value{rel.Null(sample.typ)}
	for text := range strings.SplitSeq(sample.texts, "|") {
		v, err := scalar.Parse(text, sample.typ)
		if err != nil {
			t.Fatal(err)
		}
		values = append(values, v)
	}
	return sample.typ, rapid.SliceOfN(rapid.SampledFrom(values), 0, 20)
}

// drawVector returns a slice of a vector, so that its offsets need not start at 0.
func drawVector(t *rapid.T, typ rel.Type, lists *rapid.Generator[[]rel.Value]) (*batch.Vector, []rel.Value) {
	v, values := batch.NewVector(typ, 0), lists.Draw(t, "values")
	for _, value := range values {
		v.Add(value)
	}
	from := rapid.IntRange(0, len(values)).Draw(t, "from")
	to := len(values) - rapid.IntRange(0, len(values)-from).Draw(t, "cut")
	return v.Slice(from, to), values[from:to]
}

func expect(t rapid.TB, v *batch.Vector, want []rel.Value) {
	t.Helper()
	got := make([]rel.Value, v.Len)
	for i := range got {
		got[i] = v.Value(i)
	}
	if !slices.Equal(got, want) {
		t.Fatalf("got %v, want %v", got, want)
	}
}

func TestVectorsActLikeSlices(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		typ, lists := drawType(t)
		built, want := batch.NewVector(typ, 0), []rel.Value(nil)
		for range 8 {
			source, values := drawVector(t, typ, lists)
			if rapid.Bool().Draw(t, "all") {
				built.AddAll(source)
				want = append(want, values...)
			} else {
				rows := rapid.SliceOf(rapid.Int32Range(-1, int32(source.Len)-1)).Draw(t, "rows")
				built.AddRows(source, rows)
				for _, row := range rows {
					want = append(want, append([]rel.Value{rel.Null(typ)}, values...)[row+1])
				}
				expect(t, source.Take(rows), want[len(want)-len(rows):])
			}
			expect(t, built, want)
			expect(t, source, values)
		}
		if len(want) > 0 {
			expect(t, batch.Repeat(want[0], 9), slices.Repeat(want[:1], 9))
		}
	})
}

func TestBuilderFillsByRowsOrBytes(t *testing.T) {
	for text, want := range map[string]int{"a": batch.Rows, strings.Repeat("a", batch.Bytes/4): 4} {
		b := batch.NewBuilder([]rel.Type{rel.Text.Type()})
		for !b.Full() {
			b.AddValues([]rel.Value{rel.TextValue(text)})
		}
		full := b.Finish()
		b.AddValues([]rel.Value{rel.TextValue("next")})
		if full.Len != want || full.Row(0)[0].Text != text || b.Len != 1 {
			t.Errorf("a batch of %d rows and then %d, want %d and then 1", full.Len, b.Len, want)
		}
	}
}

func TestOffsetsNeverWrapAround(t *testing.T) {
	defer func() {
		if err, _ := recover().(error); err == nil || !strings.Contains(err.Error(), "2 GiB") {
			t.Errorf("got %v, want a refusal", err)
		}
	}()
	batch.Repeat(rel.TextValue(strings.Repeat("a", batch.Bytes)), batch.Rows)
}

func TestArrowRoundTrip(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		for range 5 {
			typ, lists := drawType(t)
			v, values := drawVector(t, typ, lists)
			a, err := batch.ToArrow(v)
			if err != nil {
				t.Fatal(err)
			}
			from := rapid.IntRange(0, v.Len).Draw(t, "offset")
			back, err := batch.FromArrow(array.NewSlice(a, int64(from), int64(v.Len)), typ)
			if err != nil {
				t.Fatal(err)
			}
			expect(t, back, values[from:])
		}
	})
}

func TestArrowSharesMemory(t *testing.T) {
	for _, value := range []rel.Value{rel.IntValue(7), rel.TextValue("seven")} {
		v := batch.Repeat(value, 3)
		a, err := batch.ToArrow(v)
		if err != nil {
			t.Fatal(err)
		}
		back, err := batch.FromArrow(a, v.Type)
		if err != nil || v.Ints != nil && &back.Ints[0] != &v.Ints[0] || v.Data != nil && &back.Data[0] != &v.Data[0] {
			t.Errorf("%s was copied (%v)", v.Type, err)
		}
	}
}

func TestFromArrow(t *testing.T) {
	for _, c := range []struct {
		typ        arrow.DataType
		json, want string
	}{
		{arrow.PrimitiveTypes.Int8, `[-128, null]`, "-128|"},
		{arrow.PrimitiveTypes.Uint32, `[4294967295]`, "4294967295"},
		{arrow.PrimitiveTypes.Uint64, `["18446744073709551615"]`, "18446744073709551615"},
		{arrow.FixedWidthTypes.Boolean, `[true, null, false]`, "t||f"},
		{arrow.BinaryTypes.LargeString, `["a", null, "é"]`, "a||é"},
		{arrow.BinaryTypes.StringView, `["longer than twelve bytes"]`, "longer than twelve bytes"},
		{&arrow.FixedSizeBinaryType{ByteWidth: 1}, `["/w=="]`, `\xff`},
		{arrow.Null, `[null, null]`, "|"},
		{&arrow.Decimal128Type{Precision: 5, Scale: 2}, `["-1.5"]`, "-1.50"},
		{&arrow.DictionaryType{IndexType: arrow.PrimitiveTypes.Int8, ValueType: arrow.BinaryTypes.String}, `["a", null, "b", "a"]`, "a||b|a"},
		{&arrow.TimestampType{Unit: arrow.Nanosecond}, `[-1]`, "1969-12-31 23:59:59.999999"},
		{arrow.FixedWidthTypes.Timestamp_s, `[86400]`, "1970-01-02 00:00:00+00"},
		{arrow.FixedWidthTypes.Timestamp_s, `[100000000000000]`, "timestamp out of range"},
		{arrow.FixedWidthTypes.Date32, `[-2000000000]`, "date out of range"},
		{arrow.FixedWidthTypes.Time32s, `[1]`, "cannot read Arrow's time32[s] as unknown"},
	} {
		a, _, err := array.FromJSON(memory.DefaultAllocator, c.typ, strings.NewReader(c.json))
		if err != nil {
			t.Fatal(err)
		}
		typ, _ := batch.TypeOfArrow(c.typ)
		var got []string
		v, err := batch.FromArrow(a, typ)
		if err != nil {
			got = append(got, err.Error())
		}
		for i := 0; err == nil && i < v.Len; i++ {
			got = append(got, string(scalar.Append(nil, v.Value(i))))
		}
		if strings.Join(got, "|") != c.want {
			t.Errorf("%s %s gives %q, want %q", c.typ, c.json, got, c.want)
		}
	}
}
