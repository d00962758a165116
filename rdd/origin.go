package rdd

import (
	"fmt"
	"reflect"
	"slices"

	"github.com/gamelan-dataflow/gamelan/internal/columns"
	"github.com/gamelan-dataflow/gamelan/internal/graph"
	"github.com/gamelan-dataflow/gamelan/internal/storage"
)

// origin fills the fields that say where a row came from.
type origin[T any] struct {
	fields  columns.Struct
	copiers []func(to, from *T)
}

func newOrigin[T any]() (o origin[T], err error) {
	if o.fields, err = columns.Special(reflect.TypeFor[T]()); err != nil {
		return o, err
	}
	for _, f := range slices.Concat(o.fields.Files, o.fields.Folders) {
		if _, err := columns.NewParser[T](f, columns.Style{}); err != nil {
			return o, err
		}
		o.copiers = append(o.copiers, columns.Copier[T](f))
	}
	return o, nil
}

// emitter returns the function that passes on the rows of one file.
func (o origin[T]) emitter(t *graph.Task, file storage.File, emit func(T)) (func(T), error) {
	if len(o.copiers) == 0 {
		return func(row T) {
			t.Poll()
			emit(row)
		}, nil
	}
	model, err := o.model(file)
	filled := new(T)
	return func(row T) {
		*filled = row
		for _, copyField := range o.copiers {
			copyField(filled, model)
		}
		t.Poll()
		emit(*filled)
	}, err
}

// model returns a row with nothing but what its file's path says.
func (o origin[T]) model(file storage.File) (*T, error) {
	row := new(T)
	for _, f := range o.fields.Files {
		reflect.ValueOf(row).Elem().FieldByIndex(f.Index).SetString(file.Path)
	}
	for _, f := range o.fields.Folders {
		value, found := "", false
		for _, folder := range file.Folders { // the innermost wins
			if folder.Key == f.Name {
				value, found = folder.Value, true
			}
		}
		if !found {
			return nil, fmt.Errorf("%s is under no folder %s=VALUE, which the field %s is read from", file.Path, f.Name, f.GoName)
		}
		if value == storage.NullValue {
			if f.Nullable() || f.Textual() {
				continue
			}
			return nil, fmt.Errorf("%s: the folder's %s is NULL, which the field %s cannot hold; make it a pointer", file.Path, f.Name, f.GoName)
		}
		parser, err := columns.NewParser[T](f, columns.Style{})
		if err == nil {
			err = parser.Parse(row, value)
		}
		if err != nil {
			return nil, fmt.Errorf("%s: the folder's %s: %w", file.Path, f.Name, err)
		}
	}
	return row, nil
}
