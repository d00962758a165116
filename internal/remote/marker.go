package remote

import (
	"bytes"
	"io"
	"log"
	"os"
	"runtime"
	"slices"
	"sync"

	"github.com/gamelan-dataflow/gamelan/internal/wire"
	"github.com/gamelan-dataflow/gamelan/lineage"
)

// marker tells the worker who is printing, as [wire.MarkStart] describes. A nil
// one does nothing.
//
// A write to os.Stdout or os.Stderr cannot be traced to its goroutine, so the
// worker names all the tasks that were running. Package log, and slog's default
// logger through it, call a writer of ours, which can name the one.
type marker struct {
	out   io.Writer
	last  string   // the phase
	tasks sync.Map // by the number of their goroutine
}

// stderr is where the worker listens, whatever the program puts in os.Stderr later.
var stderr = os.Stderr

func newMarker() *marker {
	m := &marker{out: stderr}
	if log.Writer() == m.out {
		log.SetOutput(m)
	}
	return m
}

func mark(word string) []byte { return []byte(wire.MarkStart + word + "\n") }

// phase is called only by the replay's goroutine.
func (m *marker) phase(word string) {
	if m != nil && m.last != word {
		m.last = word
		_, _ = m.out.Write(mark(word)) // If it fails, so does all printing.
	}
}

// adopt says that the calling goroutine runs a task, until done is called.
func (m *marker) adopt(task lineage.BlockID) (done func()) {
	if m == nil {
		return func() {}
	}
	self := goroutine()
	m.tasks.Store(self, task)
	return func() { m.tasks.Delete(self) }
}

func (m *marker) Write(text []byte) (int, error) {
	marked := text
	value, _ := m.tasks.Load(goroutine())
	if task, ok := value.(lineage.BlockID); ok {
		marked = slices.Concat(mark(wire.TaskLabel(task)), text, mark(""))
	}
	if _, err := m.out.Write(marked); err != nil {
		return 0, err
	}
	return len(text), nil
}

// goroutine returns the caller's number, from "goroutine 18 [running]:".
func goroutine() string {
	var header [32]byte
	number, _, _ := bytes.Cut(bytes.TrimPrefix(header[:runtime.Stack(header[:], false)], []byte("goroutine ")), []byte(" "))
	return string(number)
}
