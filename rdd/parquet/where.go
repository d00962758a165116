package parquet

import (
	"cmp"
	"errors"
	"fmt"
	"math"
	"math/big"
	"reflect"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/zeebo/xxh3"

	"github.com/gamelan-dataflow/gamelan/internal/columns"
	"github.com/gamelan-dataflow/gamelan/internal/parquetfile"
	"github.com/gamelan-dataflow/gamelan/rdd"
)

// Where makes [Read] give only the rows whose column meets every condition, and
// pass over the row groups whose statistics show that they have none. Several
// Where options all apply. The column need not be a field of the rows, and one
// inside a struct is named as in "address.city".
//
// NULL meets only [IsNull], and NaN only [NotNull]. Strings compare by their bytes.
func Where(column string, conditions ...Condition) rdd.ReadOption {
	f := filter{column: column, conditions: slices.Clone(conditions)}
	if len(conditions) == 0 {
		f.err = errors.New("it has no condition; give it one, such as parquet.AtLeast(1)")
	}
	for _, c := range conditions {
		if f.err = cmp.Or(f.err, c.err); c.text == "" {
			f.err = errors.New("a condition is the zero value; make it with a function such as parquet.AtLeast")
		}
	}
	if f.err != nil {
		f.err = fmt.Errorf("parquet.Where(%q): %w", column, f.err)
	}
	return rdd.DecoderOption(fmt.Sprintf("parquet.Where %s %v", column, conditions), f)
}

// Value is what a column can be compared with: a number of any type with one of
// numbers, a time.Time with dates or timestamps, a time.Duration with times of
// day, and a string or bytes with strings, bytes or UUIDs.
type Value interface {
	~int | ~int8 | ~int16 | ~int32 | ~int64 | ~uint | ~uint8 | ~uint16 | ~uint32 | ~uint64 | ~float32 | ~float64 |
		~bool | ~string | ~[]byte | ~[16]byte | time.Time | Decimal
}

// Condition is a demand on a column's value, for [Where].
type Condition struct {
	test parquetfile.Condition
	text string
	err  error
}

// Equal is met by v alone.
func Equal[V Value](v V) Condition { return compare(parquetfile.In, v) }

// OneOf is met by each of the values.
func OneOf[V Value](values ...V) Condition { return compare(parquetfile.In, values...) }

// AtLeast is met by v and what is greater.
func AtLeast[V Value](v V) Condition { return compare(parquetfile.AtLeast, v) }

// Above is met by what is greater than v.
func Above[V Value](v V) Condition { return compare(parquetfile.Above, v) }

// AtMost is met by v and what is less.
func AtMost[V Value](v V) Condition { return compare(parquetfile.AtMost, v) }

// Below is met by what is less than v.
func Below[V Value](v V) Condition { return compare(parquetfile.Below, v) }

// IsNull is met by NULL alone.
func IsNull() Condition { return compare[int](parquetfile.IsNull) }

// NotNull is met by all but NULL.
func NotNull() Condition { return compare[int](parquetfile.NotNull) }

// String spells the condition, as explanations do.
func (c Condition) String() string { return c.text }

func compare[V Value](operator parquetfile.Operator, values ...V) Condition {
	c := Condition{test: parquetfile.Condition{Operator: operator}}
	words := []string{string(operator)}
	for _, v := range values {
		literal, text := literalOf(reflect.ValueOf(v))
		if literal.Kind == parquetfile.Decimal && literal.Number == nil {
			c.err = errors.New("nothing compares with NaN; filter the rows with math.IsNaN instead")
		}
		c.test.Literals, words = append(c.test.Literals, literal), append(words, text)
	}
	const longest = 200
	if c.text = strings.Join(words, " "); len(c.text) > longest {
		c.text = fmt.Sprintf("%s %d values with the hash %x", operator, len(values), xxh3.HashString(c.text))
	}
	return c
}

// literalOf converts a [Value], and spells it. NaN becomes a number that is nil.
func literalOf(v reflect.Value) (parquetfile.Literal, string) {
	l, text := parquetfile.Literal{Kind: parquetfile.Decimal}, fmt.Sprint(v)
	switch {
	case v.Type() == timeType:
		t, _ := reflect.TypeAssert[time.Time](v)
		l.Kind, l.Number, text = parquetfile.Timestamp, big.NewRat(t.Unix(), 1), t.UTC().Format(time.RFC3339Nano)
		l.Number.Add(l.Number.Mul(l.Number, big.NewRat(1e9, 1)), big.NewRat(int64(t.Nanosecond()), 1))
	case v.Type() == durationType:
		l.Kind, l.Number = parquetfile.TimeOfDay, big.NewRat(v.Int(), 1)
	case v.Type() == decimalType:
		d, _ := reflect.TypeAssert[Decimal](v)
		l.Number = d.Rat()
	case v.CanInt():
		l.Number = big.NewRat(v.Int(), 1)
	case v.CanUint():
		l.Number = new(big.Rat).SetUint64(v.Uint())
	case v.CanFloat():
		l.Number = asWritten(v.Float(), v.Type().Bits())
	case v.Kind() == reflect.Bool:
		if l.Kind, l.Number = parquetfile.Bool, new(big.Rat); v.Bool() {
			l.Number.SetInt64(1)
		}
	case v.Kind() == reflect.String:
		l.Kind, l.Bytes, text = parquetfile.Bytes, []byte(v.String()), strconv.Quote(v.String())
	default:
		l.Kind, l.Bytes = parquetfile.Bytes, make([]byte, v.Len())
		for i := range l.Bytes {
			l.Bytes[i] = byte(v.Index(i).Uint())
		}
		text = fmt.Sprintf("%q", l.Bytes)
	}
	return l, text
}

// asWritten takes a fraction for its shortest spelling, so that 0.1 equals the
// decimal 0.10, and an infinity for a number that rounds to it.
func asWritten(f float64, bits int) *big.Rat {
	text := strconv.FormatFloat(f, 'g', -1, bits)
	if math.IsInf(f, 0) {
		text = text[:1] + "1e999"
	} else if f == math.Trunc(f) {
		return new(big.Rat).SetFloat64(f)
	}
	number, _ := new(big.Rat).SetString(text)
	return number
}

// filter is one call of Where.
type filter struct {
	column     string
	conditions []Condition
	err        error
}

// tests ties the filter to a file's schema.
func (f filter) tests(schema *parquetfile.Node) ([]*parquetfile.Test, error) {
	column, err := findColumn(schema, f.column)
	if err != nil {
		return nil, err
	}
	tests := make([]*parquetfile.Test, len(f.conditions))
	for i, c := range f.conditions {
		if column.Type.Kind == parquetfile.UUID {
			if c.test.Literals, err = asUUIDs(c.test.Literals); err != nil {
				return nil, err
			}
		}
		if tests[i], err = parquetfile.NewTest(column, c.test); err != nil {
			return nil, err
		}
	}
	return tests, nil
}

// findColumn matches names as fields do. A name with dots in it wins over a path.
func findColumn(in *parquetfile.Node, path string) (*parquetfile.Node, error) {
	child := func(name string) *parquetfile.Node {
		if at, err := columns.Match([]columns.Field{{Name: name}}, in.Names()); err == nil {
			return in.Children[at[0]]
		}
		return nil
	}
	if n := child(path); n != nil {
		return n, nil
	}
	name, rest, _ := strings.Cut(path, ".")
	switch n := child(name); {
	case n == nil:
		return nil, fmt.Errorf("no single column is named %q in %v; correct the name, or use rdd.KeepFolders for a key=value folder", name, in)
	case n.Form != parquetfile.Struct:
		return nil, fmt.Errorf("column %q is %v, and a condition reaches only into structs; filter the rows instead", n.Path, n)
	default:
		return findColumn(n, rest)
	}
}

// asUUIDs replaces the spellings of UUIDs by their bytes.
func asUUIDs(literals []parquetfile.Literal) (ids []parquetfile.Literal, err error) {
	for _, l := range literals {
		if l.Kind == parquetfile.Bytes && len(l.Bytes) != 16 {
			if l.Bytes, err = parseUUID(string(l.Bytes)); err != nil {
				return nil, err
			}
		}
		ids = append(ids, l)
	}
	return ids, nil
}
