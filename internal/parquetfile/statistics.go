package parquetfile

import (
	"encoding/binary"
	"math"

	"github.com/apache/arrow-go/v18/parquet"

	"github.com/gamelan-dataflow/gamelan/internal/batch"
)

// statistics is what a footer can be trusted to say of one column in one row group.
type statistics struct {
	mayHaveNull, mayHaveValue bool
	// Bounds on the values other than NaN, each nil if unknown. Writers
	// truncate long ones, so they need not be values themselves.
	min, max *values
}

// Chunk is what a footer says of one column in one row group.
type Chunk struct {
	MayHaveNull, MayHaveValue bool
	// Min and Max each hold a bound on the values other than NaN, as a [Vectors]
	// would give it, or are nil.
	Min, Max *batch.Vector

	// These are only for estimates. A count is zero if it is not known.
	Nulls, Distinct, Bytes int64
}

// Chunk describes a Leaf in a row group.
func (f *File) Chunk(g Group, leaf *Node) Chunk {
	s := f.statistics(g, leaf)
	c := Chunk{MayHaveNull: s.mayHaveNull, MayHaveValue: s.mayHaveValue, Min: s.min.vector(), Max: s.max.vector()}
	if meta := f.reader.MetaData().RowGroups[g.Index].Columns[leaf.Column].MetaData; meta != nil {
		if c.Bytes = meta.TotalUncompressedSize; meta.Statistics != nil {
			c.Nulls, c.Distinct = meta.Statistics.GetNullCount(), meta.Statistics.GetDistinctCount()
		}
	}
	return c
}

func (v *values) vector() *batch.Vector {
	if v == nil {
		return nil
	}
	out := v.typ.newVector(1)
	v.addTo(out)
	return out
}

func (f *File) statistics(g Group, leaf *Node) statistics {
	s := statistics{mayHaveNull: leaf.Def > 0, mayHaveValue: true}
	meta := f.reader.MetaData()
	chunk := meta.RowGroups[g.Index].Columns[leaf.Column].MetaData
	if chunk == nil || chunk.Statistics == nil {
		return s
	}
	// arrow-go's own view of these takes a missing bound for zero or "".
	raw := chunk.Statistics
	if raw.NullCount != nil {
		s.mayHaveNull, s.mayHaveValue = *raw.NullCount != 0, *raw.NullCount != g.Rows
	}
	low, high := raw.MinValue, raw.MaxValue
	if meta.Schema.Column(leaf.Column).ColumnOrder() != parquet.ColumnOrders.TypeDefinedOrder || low == nil && high == nil {
		// The older pair was compared with a sign, whatever the type.
		if leaf.Type.binary() || leaf.Type.Kind == Uint {
			return s
		}
		low, high = raw.Min, raw.Max
	}
	if !f.writerOrdersRightly(g, leaf) {
		return s
	}
	s.min, s.max = boundOf(leaf.Type, low), boundOf(leaf.Type, high)
	isNaN := func(v *values) bool { return v != nil && leaf.Type.Kind == Float && math.IsNaN(v.Float()) }
	if isNaN(s.min) || isNaN(s.max) { // then the writer's comparisons went wrong for the other too
		s.min, s.max = nil, nil
	}
	return s
}

// writerOrdersRightly is false for a type without an order, and for releases of writers known to get it wrong.
func (f *File) writerOrdersRightly(g Group, leaf *Node) (right bool) {
	err := guard(func() error {
		chunk, err := f.reader.MetaData().RowGroup(g.Index).ColumnChunk(leaf.Column)
		if err == nil {
			right, err = chunk.StatsSet()
		}
		return err
	})
	return right && err == nil
}

// boundOf decodes a minimum or a maximum, or returns nil.
func boundOf(t Type, b []byte) *values {
	v := &values{typ: t}
	switch le := binary.LittleEndian; {
	case b == nil:
		return nil
	case t.stored == parquet.Types.Boolean && len(b) == 1:
		v.ints = []int64{int64(b[0] & 1)}
	case t.stored == parquet.Types.Int32 && len(b) == 4:
		v.ints = []int64{int64(int32(le.Uint32(b))) & t.mask32()}
	case t.stored == parquet.Types.Int64 && len(b) == 8:
		v.ints = []int64{int64(le.Uint64(b))}
	case t.stored == parquet.Types.Float && len(b) == 4:
		v.floats = []float64{float64(math.Float32frombits(le.Uint32(b)))}
	case t.stored == parquet.Types.Double && len(b) == 8:
		v.floats = []float64{math.Float64frombits(le.Uint64(b))}
	case t.Kind == Bytes, t.Kind == Text, t.Kind == UUID:
		v.bytes = []parquet.ByteArray{b}
	case t.Kind == Decimal && t.binary() && len(b) > 0 && (t.Length == 0 || len(b) == t.Length):
		v.bytes = []parquet.ByteArray{b}
	default:
		return nil
	}
	return v
}
