package stateops

import (
	"cmp"
	"encoding/json"
	"fmt"
	"reflect"
	"slices"
	"time"

	"github.com/gamelan-dataflow/gamelan/internal/batch"
	"github.com/gamelan-dataflow/gamelan/internal/codec"
	"github.com/gamelan-dataflow/gamelan/internal/graph"
	"github.com/gamelan-dataflow/gamelan/internal/rel"
	"github.com/gamelan-dataflow/gamelan/internal/statestore"
	"github.com/gamelan-dataflow/gamelan/internal/tablerow"
	"github.com/gamelan-dataflow/gamelan/rdd/parquet"
)

// Columns reads a state as a table, in a program that lacks its Go types.
type Columns struct {
	pair              reflect.Type // a struct of the key and the value
	decodeKey, decode codec.Decoder
	leaves            []leaf
	row               reflect.Type // a struct with a field for each leaf
	fields            []tablerow.Field
}

// leaf is a part of a key or a value that makes one column.
type leaf struct {
	name    string
	index   []int // in the pair
	typ     reflect.Type
	convert func(reflect.Value) reflect.Value
}

var (
	textType  = reflect.TypeFor[string]()
	bytesType = reflect.TypeFor[[]byte]()
	// These have a column type of their own.
	preferred = []reflect.Type{reflect.TypeFor[time.Duration](), reflect.TypeFor[parquet.Decimal]()}
)

// ColumnsOf works out a state's columns from the forms of its types.
func ColumnsOf(state statestore.State) (*Columns, error) {
	key, keyErr := state.Key.Type(preferred...)
	value, valueErr := state.Value.Type(preferred...)
	if err := cmp.Or(keyErr, valueErr); err != nil {
		return nil, err
	}
	c := &Columns{pair: reflect.StructOf([]reflect.StructField{{Name: "Key", Type: key}, {Name: "Value", Type: value}})}
	c.decodeKey, keyErr = codec.KeyDecoderOf(key)
	c.decode, valueErr = codec.DecoderOf(value)
	c.add("key", "", state.Key, key, []int{0})
	c.add("value", "", state.Value, value, []int{1})

	fields := make([]reflect.StructField, len(c.leaves))
	for i, l := range c.leaves {
		fields[i] = reflect.StructField{Name: fmt.Sprint("F", i), Type: l.typ}
	}
	c.row = reflect.StructOf(fields)
	var err error
	c.fields, err = tablerow.Fields(c.row)
	return c, cmp.Or(keyErr, valueErr, err)
}

func isColumn(t reflect.Type) bool {
	_, err := tablerow.Fields(reflect.StructOf([]reflect.StructField{{Name: "F", Type: reflect.PointerTo(t)}}))
	return err == nil
}

// add adds the leaves of a part of the key or the value, which side names.
func (c *Columns) add(side, name string, form codec.Form, t reflect.Type, index []int) {
	l := leaf{name: cmp.Or(name, side), index: index, typ: t, convert: func(v reflect.Value) reflect.Value { return v }}
	switch {
	case form.Kind == codec.FormMarshaler:
		l.typ, l.convert = bytesType, func(v reflect.Value) reflect.Value { return v.Convert(bytesType) }
	case form.Kind == "struct" && t.Name() == "":
		if name != "" {
			name += "_"
		}
		for i, f := range form.Fields {
			column := tablerow.SnakeCase(f.Name)
			if f.Column != "" && f.Column != "-" {
				column = f.Column
			}
			c.add(side, name+column, f.Form, t.Field(i).Type, append(slices.Clip(index), i))
		}
		return
	case t == bytesType || isColumn(t) || t.Kind() == reflect.Pointer && isColumn(t.Elem()):
	default:
		l.typ, l.convert = textType, asText
	}
	for slices.ContainsFunc(c.leaves, func(other leaf) bool { return other.name == l.name }) {
		l.name = side + "_" + l.name
	}
	c.leaves = append(c.leaves, l)
}

// asText spells a value as JSON, or as Go does if JSON has no such value.
func asText(v reflect.Value) reflect.Value {
	if s, ok := v.Interface().(fmt.Stringer); ok {
		return reflect.ValueOf(s.String())
	}
	if text, err := json.Marshal(v.Interface()); err == nil {
		return reflect.ValueOf(string(text))
	}
	return reflect.ValueOf(fmt.Sprint(v.Interface()))
}

// Fields returns the columns.
func (c *Columns) Fields() []rel.Field {
	fields := make([]rel.Field, len(c.fields))
	for i, f := range c.fields {
		fields[i], fields[i].Name = f.Column, c.leaves[i].name
	}
	return fields
}

// Scan adds an operator to a graph that emits some columns of some rows.
func (c *Columns) Scan(g *graph.Graph, rows Rows, scan *rel.Scan) *graph.Node[batch.Batch] {
	n := graph.New[batch.Batch](g, rows.Operator)
	var wanted []tablerow.Field
	for _, i := range scan.Fields {
		wanted = append(wanted, c.fields[i])
	}
	n.Compute = func(t *graph.Task, p int, emit func(batch.Batch)) {
		b, pair, row := batch.NewBuilder(batch.Types(scan.Output)), reflect.New(c.pair).Elem(), reflect.New(c.row)
		rows.Each(t, n.Operator, p, func(key, value []byte) {
			t.Check(n.Operator, cmp.Or(c.decodeKey(key, pair.Field(0)), c.decode(value, pair.Field(1))))
			for _, i := range scan.Fields {
				row.Elem().Field(i).Set(c.leaves[i].convert(pair.FieldByIndex(c.leaves[i].index)))
			}
			// Fields are reached by their offsets, so the address of the first byte will do.
			if t.Check(n.Operator, tablerow.Add(b, wanted, (*byte)(row.UnsafePointer()))); b.Full() {
				emit(b.Finish())
			}
		})
		if b.Len > 0 {
			emit(b.Finish())
		}
	}
	return n
}
