package timeline

import (
	"fmt"
	"strings"
	"time"

	"github.com/gamelan-dataflow/gamelan/internal/view"
	"github.com/gamelan-dataflow/gamelan/internal/wire"
)

func lineSize(line view.Line) int { return 100 + len(line.Task) + len(line.Text) }

// Print keeps a line that a task printed.
func (t *Timeline) Print(printed *wire.PrintedLine) view.Line {
	line := view.Line{Time: time.Now(), Worker: printed.Worker, Task: printed.Task, Text: strings.ToValidUTF8(string(printed.Text), "\uFFFD")}
	t.mu.Lock()
	defer t.mu.Unlock()
	t.lines.push(line)
	for t.lineSize += lineSize(line); t.lineSize > maxLineBytes; {
		t.lineSize -= lineSize(t.lines.pop())
	}
	return line
}

// Log is as in [view.Source].
func (t *Timeline) Log(cursor string) view.Log {
	t.mu.Lock()
	defer t.mu.Unlock()
	lines, _, page := turn(t.id, &t.lines, cursor)
	page.Dropped = int64(t.lines.first)
	return view.Log{Page: page, Lines: append([]view.Line{}, lines...)}
}

// Lines returns lines from a position on, and the position after them. Where
// some are no longer kept, a line says so.
func (t *Timeline) Lines(from uint64) (printed []*wire.PrintedLine, next uint64) {
	t.mu.Lock()
	defer t.mu.Unlock()
	lines, start := t.lines.from(from)
	if start > from {
		printed = append(printed, &wire.PrintedLine{Text: fmt.Appendf(nil, "%d lines were dropped here: they are in logs/ in the workers' folders", start-from)})
	}
	for _, line := range lines {
		printed = append(printed, &wire.PrintedLine{Worker: line.Worker, Task: line.Task, Text: []byte(line.Text)})
	}
	return printed, start + uint64(len(lines))
}
