package piece_test

import (
	"fmt"
	"math"
	"math/rand/v2"
	"testing"

	"github.com/apache/arrow-go/v18/arrow/decimal128"

	"github.com/gamelan-dataflow/gamelan/internal/batch"
	"github.com/gamelan-dataflow/gamelan/internal/piece"
	"github.com/gamelan-dataflow/gamelan/internal/rel"
)

func TestBatchesComeBackExactly(t *testing.T) {
	types := []rel.Type{rel.Int64.Type(), rel.Float64.Type(), rel.DecimalType(38, 3), rel.Decimal.Type(), rel.Bytes.Type(), rel.Interval.Type()}
	for seed := range uint64(256) {
		random := rand.New(rand.NewPCG(seed, 0))
		rows := make([][]rel.Value, random.IntN(40))
		for i := range rows {
			n := int64(random.Uint64()) >> (seed % 64)
			units := decimal128.New(n>>63^int64(random.IntN(20)/19), uint64(n))
			rows[i] = []rel.Value{
				{Int: n},
				{Float: math.Float64frombits(uint64(n))},
				{Units: units, Scale: 3},
				{Units: units, Scale: int8(random.IntN(39))},
				{Text: fmt.Sprint(n)[1:]},
				{Span: rel.Span{Months: int32(n), Days: -int32(n), Micros: n}},
			}
			for c := range types {
				if rows[i][c].Type = types[c]; random.IntN(30) == 0 {
					rows[i][c] = rel.Null(types[c])
				}
			}
		}
		from := len(rows) / 3
		b, byRow := batch.Of(types, rows).Slice(from, len(rows)), batch.NewBuilder(types)
		for i := range b.Len {
			piece.AddRow(byRow, piece.AppendRow(nil, b, i))
		}
		for _, got := range []batch.Batch{piece.Decode(piece.Append(nil, b), types), byRow.Batch} {
			if got.Len != b.Len {
				t.Fatalf("seed %d: got %d rows, want %d", seed, got.Len, b.Len)
			}
			for i, want := range rows[from:] {
				if fmt.Sprint(got.Row(i)) != fmt.Sprint(want) {
					t.Fatalf("seed %d: got %v, want %v", seed, got.Row(i), want)
				}
			}
		}
	}
}
