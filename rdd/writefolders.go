package rdd

import (
	"bytes"
	"fmt"
	"reflect"

	"github.com/gamelan-dataflow/gamelan/internal/columns"
	"github.com/gamelan-dataflow/gamelan/internal/graph"
	"github.com/gamelan-dataflow/gamelan/internal/storage"
)

// folderNamer spells the key=value folders of rows, outermost first.
type folderNamer[T any] []folderLevel[T]

type folderLevel[T any] struct {
	field  string
	prefix []byte // "key="
	value  columns.Formatter[T]
}

func newFolderNamer[T any]() (namer folderNamer[T], err error) {
	fields, err := columns.Special(reflect.TypeFor[T]())
	if err != nil {
		return nil, err
	}
	for _, f := range fields.Folders {
		if storage.IsMarker(f.Name) {
			return nil, fmt.Errorf("field %s: readers would pass over the folders %s=, whose name starts with %q; choose another key", f.GoName, f.Name, f.Name[:1])
		}
		value, err := columns.NewFormatter[T](f, columns.Style{})
		if err != nil {
			return nil, err
		}
		namer = append(namer, folderLevel[T]{f.GoName, append(storage.AppendEscaped(nil, []byte(f.Name)), '='), value})
	}
	return namer, nil
}

// maxFolderName is the longest name that file systems take.
const maxFolderName = 255

// append appends a row's path to dst. text is room for it to work in.
func (n folderNamer[T]) append(dst []byte, text *[]byte, row *T) ([]byte, error) {
	for i, level := range n {
		if i > 0 {
			dst = append(dst, '/')
		}
		value, null, err := level.value.Append((*text)[:0], row)
		switch *text = value; {
		case err != nil:
			return nil, fmt.Errorf("field %s: %w", level.field, err)
		case null:
			value = []byte(storage.NullValue)
		case string(value) == storage.NullValue:
			return nil, fmt.Errorf("field %s: a folder named %s would be read back as NULL", level.field, value)
		}
		start := len(dst)
		if dst = storage.AppendEscaped(append(dst, level.prefix...), value); len(dst)-start > maxFolderName {
			return nil, fmt.Errorf("field %s: %s makes a folder's name longer than %d bytes; keep such values in a column",
				level.field, columns.Quote(string(value)), maxFolderName)
		}
	}
	return dst, nil
}

// writeFolders writes a partition's rows to their folders, each in their order,
// with one file open however many there are. The rows of the first folder go
// straight to it; the others are sorted by folder, within the task's memory.
func writeFolders[T any](w *partitionWriter[T], rows *graph.Node[T], partition int, namer folderNamer[T]) {
	t := w.t
	sorter := t.Scratch.Sorter(t.Scratch.Memory())
	defer sorter.Close()
	var open, folder, text, encoded []byte
	var err error
	row := new(T)
	rows.Each(t, partition, func(next T) {
		*row = next
		folder, err = namer.append(folder[:0], &text, row)
		w.check(err)
		if open == nil {
			open = bytes.Clone(folder)
			w.begin(string(open))
		}
		if bytes.Equal(folder, open) {
			w.check(w.rows.Write(next))
			return
		}
		encoded, err = rows.Codec.Append(encoded[:0], row)
		w.check(err)
		sorter.Add(folder, encoded)
	})

	sorted, err := sorter.Sorted()
	t.CheckIO(w.op, err)
	for key, value, ok := sorted.Next(); ok; key, value, ok = sorted.Next() {
		if t.Poll(); !bytes.Equal(key, open) {
			open = append(open[:0], key...)
			w.begin(string(open))
		}
		if rows.Codec.Aliases() {
			value = bytes.Clone(value) // the encoder may keep the row
		}
		_, err := rows.Codec.Decode(value, row)
		w.check(err)
		w.check(w.rows.Write(*row))
	}
	t.CheckIO(w.op, sorted.Err())
}
