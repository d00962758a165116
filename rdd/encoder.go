package rdd

import "bufio"

// Encoder is a file format for rows of type T, for [FileOutput]. Many tasks use
// it at once.
type Encoder[T any] interface {
	// Check says why the encoder cannot be used, if it cannot. It is called when
	// the output is described, before the other methods.
	Check() error
	// Extension ends the name of each file: ".csv", for one.
	Extension() string
	// Begin starts a file, which may get no rows. The caller flushes w.
	Begin(w *bufio.Writer) (RowWriter[T], error)
}

// RowWriter encodes the rows of one file.
type RowWriter[T any] interface {
	Write(row T) error
	// Close writes whatever ends the file. A task that fails does not call it.
	Close() error
}

type textEncoder struct{}

func (textEncoder) Check() error      { return nil }
func (textEncoder) Extension() string { return "" }

func (textEncoder) Begin(w *bufio.Writer) (RowWriter[string], error) { return textWriter{w}, nil }

type textWriter struct{ w *bufio.Writer }

func (t textWriter) Write(line string) error {
	_, _ = t.w.WriteString(line) // an error sticks, and the next write returns it
	return t.w.WriteByte('\n')
}

func (textWriter) Close() error { return nil }
