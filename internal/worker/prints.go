package worker

import (
	"bytes"
	"cmp"
	"fmt"
	"io"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/gamelan-dataflow/gamelan/internal/wire"
	"github.com/gamelan-dataflow/gamelan/lineage"
)

// What one job's tasks on one worker may send to their driver.
const (
	maxLine      = 4 << 10
	printBurst   = 256 << 10
	printRate    = 32 << 10 // bytes a second
	lineOverhead = 64
	noticeEvery  = 10 * time.Second

	maxUnended = 64 << 10 // of a line, before it is taken as it is
	maxMark    = 32
)

// prints takes an executor's output apart. All but the marks goes to its log,
// and the lines that tasks print go to tell as well. A line has a task only if
// the executor said whose it is.
type prints struct {
	file io.Writer
	tell func([]*wire.PrintedLine)

	unended []byte
	inTasks bool
	task    string
	logged  []byte
	lines   []*wire.PrintedLine

	// What looks like the trace of a crash is held until the executor proves to be
	// alive, since the failure of its tasks shows it otherwise.
	suspect []*wire.PrintedLine
}

func (p *prints) Write(text []byte) (int, error) {
	for piece := range bytes.Lines(text) {
		p.unended = append(p.unended, piece...)
		switch mark := bytes.LastIndex(p.unended[max(0, len(p.unended)-maxMark):], []byte(wire.MarkStart)); {
		case piece[len(piece)-1] != '\n':
			if len(p.unended) > maxUnended {
				p.take(len(p.unended) - maxMark)
			}
		case mark < 0:
			p.take(len(p.unended))
		default:
			mark += max(0, len(p.unended)-maxMark)
			word := string(p.unended[mark+len(wire.MarkStart) : len(p.unended)-1])
			p.unended = p.unended[:mark]
			p.take(mark)
			p.obey(word)
		}
	}
	p.pass()
	return len(text), nil
}

func (p *prints) obey(mark string) {
	switch p.task = ""; {
	case mark == wire.MarkTasks || mark == wire.MarkReplay:
		p.inTasks = mark == wire.MarkTasks
	case strings.Trim(mark, "0123456789.") == "":
		p.task = mark
	}
}

// take makes a line of the first bytes of what is unended.
func (p *prints) take(n int) {
	text := p.unended[:n]
	p.logged = append(p.logged, text...)
	if n > 0 && p.inTasks {
		text = bytes.TrimSuffix(text, []byte("\n"))
		line := &wire.PrintedLine{Task: p.task, Text: slices.Clone(text[:min(len(text), maxLine)])}
		if len(text) > maxLine {
			line.Text = append(line.Text, "…"...)
		}
		switch {
		case len(p.suspect) == 0 && !startsTrace(text):
			p.lines = append(p.lines, line)
		case len(p.suspect) < printBurst/lineOverhead:
			p.suspect = append(p.suspect, line)
		}
	}
	p.unended = append(p.unended[:0], p.unended[n:]...)
}

func (p *prints) pass() {
	if len(p.logged) > 0 {
		_, _ = p.file.Write(p.logged)
	}
	if len(p.lines) > 0 {
		p.tell(p.lines)
	}
	p.logged, p.lines = p.logged[:0], nil
}

// flush passes on a line that has no end.
func (p *prints) flush() {
	p.take(len(p.unended))
	p.pass()
}

// taskEnded passes on everything.
func (p *prints) taskEnded() {
	p.take(len(p.unended))
	p.lines, p.suspect = append(p.lines, p.suspect...), nil
	p.pass()
}

// tell sends the leader as many lines as the job's allowance covers.
func (e *executor) tell(lines []*wire.PrintedLine, logFile string) {
	s := e.job.session
	s.mu.Lock()
	defer s.mu.Unlock()
	now, running := time.Now(), eitherOf(slices.Collect(maps.Keys(e.tasks)))
	var told []*wire.PrintedLine
	for _, line := range lines {
		if e.job.allowance.spend(now, len(line.Text)+lineOverhead) {
			line.Task = cmp.Or(line.Task, running)
			told = append(told, line)
			continue
		}
		s.Figures.LinesDropped.Add(1)
		if a := &e.job.allowance; now.Sub(a.noticed) >= noticeEvery {
			a.noticed = now
			told = append(told, &wire.PrintedLine{Text: fmt.Appendf(nil,
				"tasks print more than %d KiB a second, so lines are being dropped; the worker has them in %s", printRate>>10, logFile)})
		}
	}
	if len(told) > 0 {
		s.reports.Put(&wire.Report{Job: e.job.spec.Id, Kind: &wire.Report_Printed{Printed: &wire.Printed{Lines: told}}})
	}
}

// eitherOf names the tasks of which one has printed a line.
func eitherOf(tasks []lineage.BlockID) string {
	const named = 4
	slices.SortFunc(tasks, func(a, b lineage.BlockID) int { return cmp.Or(int(a.Stage-b.Stage), a.Partition-b.Partition) })
	var labels []string
	for i, id := range tasks {
		if i == named-1 && len(tasks) > named {
			labels = append(labels, fmt.Sprintf("%d others", len(tasks)-i))
			break
		}
		labels = append(labels, wire.TaskLabel(id))
	}
	return strings.Join(labels, " or ")
}

// allowance is a leaky bucket of bytes.
type allowance struct {
	spent   float64
	at      time.Time
	noticed time.Time // when the driver was last told of dropped lines
}

func (a *allowance) spend(now time.Time, size int) bool {
	a.spent, a.at = max(0, a.spent-now.Sub(a.at).Seconds()*printRate), now
	if a.spent+float64(size) > printBurst {
		return false
	}
	a.spent += float64(size)
	return true
}
