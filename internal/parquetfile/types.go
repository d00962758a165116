package parquetfile

import (
	"fmt"
	"time"

	"github.com/apache/arrow-go/v18/parquet"
	"github.com/apache/arrow-go/v18/parquet/schema"
)

// Kind is what a column's values mean.
type Kind uint8

// The kinds. Bytes also stands for what has no kind of its own, such as
// intervals, and Null is for a column that can hold nothing else.
const (
	Bytes Kind = iota
	Text
	UUID
	Bool
	Int
	Uint
	Float
	Decimal
	Date
	TimeOfDay
	Timestamp
	Null
)

// MaxPrecision is the most digits of a decimal that fit in 128 bits.
const MaxPrecision = 38

// Day is the Unit of a Date.
const Day = 24 * time.Hour

// Type is the type of a column of single values.
type Type struct {
	Kind             Kind
	Bits             int           // of an Int, Uint or Float
	Length           int           // of Bytes, if fixed
	Precision, Scale int           // of a Decimal
	Unit             time.Duration // of a Date, TimeOfDay or Timestamp
	Local            bool          // a Timestamp without a zone
	Interval         bool          // Bytes that count months, days and milliseconds

	stored parquet.Type // in a file that is being read
}

var (
	units     = map[schema.TimeUnitType]time.Duration{schema.TimeUnitMillis: time.Millisecond, schema.TimeUnitMicros: time.Microsecond, schema.TimeUnitNanos: time.Nanosecond}
	unitTypes = map[time.Duration]schema.TimeUnitType{time.Millisecond: schema.TimeUnitMillis, time.Microsecond: schema.TimeUnitMicros, time.Nanosecond: schema.TimeUnitNanos}
	unitNames = map[time.Duration]string{time.Millisecond: "ms", time.Microsecond: "us", time.Nanosecond: "ns"}
)

// String spells the type as messages and field tags do.
func (t Type) String() string {
	switch t.Kind {
	case Int, Uint, Float:
		return fmt.Sprint(map[Kind]string{Int: "int", Uint: "uint", Float: "float"}[t.Kind], t.Bits)
	case Decimal:
		return fmt.Sprintf("decimal(%d,%d)", t.Precision, t.Scale)
	case TimeOfDay:
		return "time(" + unitNames[t.Unit] + ")"
	case Timestamp:
		if t.Local {
			return "localtimestamp(" + unitNames[t.Unit] + ")"
		}
		return "timestamp(" + unitNames[t.Unit] + ")"
	case Bytes:
		if t.Length > 0 {
			return fmt.Sprintf("bytes(%d)", t.Length)
		}
	}
	return map[Kind]string{Bytes: "bytes", Text: "string", UUID: "uuid", Bool: "bool", Date: "date", Null: "null"}[t.Kind]
}

// Int96 reports whether a file being read keeps a Timestamp as the nanoseconds
// of a day, and then a Julian day.
func (t Type) Int96() bool { return t.stored == parquet.Types.Int96 }

// binary reports whether a file being read keeps the values as bytes.
func (t *Type) binary() bool {
	return t.stored == parquet.Types.ByteArray || t.stored == parquet.Types.FixedLenByteArray || t.stored == parquet.Types.Int96
}

func typeOf(n *schema.PrimitiveNode) Type {
	t := Type{stored: n.PhysicalType()}
	switch t.stored {
	case parquet.Types.Boolean:
		t.Kind = Bool
	case parquet.Types.Int32:
		t.Kind, t.Bits = Int, 32
	case parquet.Types.Int64:
		t.Kind, t.Bits = Int, 64
	case parquet.Types.Int96:
		t.Kind, t.Unit, t.Local = Timestamp, time.Nanosecond, true
	case parquet.Types.Float:
		t.Kind, t.Bits = Float, 32
	case parquet.Types.Double:
		t.Kind, t.Bits = Float, 64
	case parquet.Types.FixedLenByteArray:
		t.Length = n.TypeLength()
	}
	switch logical := n.LogicalType().(type) {
	case schema.StringLogicalType, schema.EnumLogicalType, schema.JSONLogicalType:
		t.Kind = Text
	case schema.UUIDLogicalType:
		t.Kind = UUID
	case schema.IntLogicalType:
		if t.Bits = int(logical.BitWidth()); !logical.IsSigned() {
			t.Kind = Uint
		}
	case schema.Float16LogicalType:
		t.Kind, t.Bits = Float, 16
	case schema.DecimalLogicalType:
		t.Kind, t.Precision, t.Scale = Decimal, int(logical.Precision()), int(logical.Scale())
	case schema.DateLogicalType:
		t.Kind, t.Unit = Date, Day
	case schema.TimeLogicalType:
		t.Kind, t.Unit = TimeOfDay, units[logical.TimeUnit()]
	case schema.TimestampLogicalType:
		t.Kind, t.Unit, t.Local = Timestamp, units[logical.TimeUnit()], !logical.IsAdjustedToUTC()
	case schema.IntervalLogicalType:
		t.Interval = true
	case schema.NullLogicalType:
		t.Kind = Null
	}
	return t
}

// layout returns how the type is written: its annotation, its physical type, and the length of that if fixed.
func (t Type) layout() (schema.LogicalType, parquet.Type, int) {
	integer := func(narrow bool) parquet.Type {
		if narrow {
			return parquet.Types.Int32
		}
		return parquet.Types.Int64
	}
	plain := schema.NoLogicalType{}
	switch t.Kind {
	case Text:
		return schema.StringLogicalType{}, parquet.Types.ByteArray, -1
	case UUID:
		return schema.UUIDLogicalType{}, parquet.Types.FixedLenByteArray, 16
	case Bool:
		return plain, parquet.Types.Boolean, -1
	case Int, Uint:
		return schema.NewIntLogicalType(int8(t.Bits), t.Kind == Int), integer(t.Bits <= 32), -1
	case Float:
		if t.Bits == 32 {
			return plain, parquet.Types.Float, -1
		}
		return plain, parquet.Types.Double, -1
	case Decimal:
		logical := schema.NewDecimalLogicalType(int32(t.Precision), int32(t.Scale))
		if t.Precision > 18 {
			return logical, parquet.Types.FixedLenByteArray, 16
		}
		return logical, integer(t.Precision <= 9), -1
	case Date:
		return schema.DateLogicalType{}, parquet.Types.Int32, -1
	case TimeOfDay:
		return schema.NewTimeLogicalType(false, unitTypes[t.Unit]), integer(t.Unit == time.Millisecond), -1
	case Timestamp:
		return schema.NewTimestampLogicalType(!t.Local, unitTypes[t.Unit]), parquet.Types.Int64, -1
	}
	if t.Interval {
		return schema.IntervalLogicalType{}, parquet.Types.FixedLenByteArray, t.Length
	} else if t.Length > 0 {
		return plain, parquet.Types.FixedLenByteArray, t.Length
	}
	return plain, parquet.Types.ByteArray, -1
}
