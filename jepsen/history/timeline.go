package history

import (
	"bytes"
	"fmt"
	"html"
	"slices"
	"time"

	"github.com/gamelan-dataflow/gamelan/jepsen/workload"
)

// The timeline's measures, in pixels.
const (
	labelWidth = 250
	plotWidth  = 900
	noteWidth  = 450
	rowHeight  = 20
)

const (
	grey   = "#9aa0a6"
	blue   = "#3b78c3"
	orange = "#e08a1e"
	red    = "#cc3333"
)

var stateColours = map[State]string{Succeeded: "#3f9b5b", Cancelled: grey, Killed: grey, Failed: red, Open: red, Absent: red}

// picture is an SVG drawing of rows over one axis of time.
type picture struct {
	bytes.Buffer
	end time.Duration
	y   int // the top of the current row
}

func (p *picture) x(t time.Duration) float64 { return labelWidth + plotWidth*float64(t)/float64(p.end) }

func (p *picture) text(x float64, colour, text string) {
	fmt.Fprintf(p, `<text x="%.1f" y="%d" fill="%s">%s</text>`+"\n", x, p.y+14, colour, html.EscapeString(text))
}

// row starts a row, with a label before its bars and a note after them.
func (p *picture) row(label, note string) {
	p.y += rowHeight
	p.text(8, "black", label)
	p.text(labelWidth+plotWidth+8, "black", fmt.Sprintf("%.64s", note))
}

func (p *picture) bar(s Span, colour string) {
	fmt.Fprintf(p, `<rect x="%.1f" y="%d" width="%.1f" height="14" fill="%s"/>`+"\n", p.x(s.From), p.y+3, max(2, p.x(s.To)-p.x(s.From)), colour)
}

// Timeline draws the history as SVG: who led, the faults, the jobs and streams, the calls, and what the checkers found.
func (h *History) Timeline(violations []Violation) []byte {
	p := &picture{end: time.Second}
	for _, j := range h.Jobs {
		p.end = max(p.end, j.To)
	}
	for _, s := range h.Streams {
		p.end = max(p.end, s.To)
	}
	for _, c := range h.Calls {
		p.end = max(p.end, c.To)
	}
	p.text(8, "black", fmt.Sprintf("seed %d", h.Seed))
	gap := (p.end / 15).Truncate(time.Second) + time.Second
	for t := time.Duration(0); t <= p.end; t += gap {
		fmt.Fprintf(p, `<line x1="%.1f" x2="%[1]f" y1="0" y2="100%%" stroke="#ddd"/>`+"\n", p.x(t))
		p.text(p.x(t)+3, "black", t.String())
	}
	h.drawLeaders(p)
	p.y += rowHeight / 2
	for _, f := range h.Faults {
		p.row(f.Kind, f.Target+": "+f.Effect)
		if f.Effect == "" {
			p.bar(f.Span, grey)
		} else {
			p.bar(f.Span, orange)
		}
	}
	p.y += rowHeight / 2
	h.drawJobs(p)
	h.drawStreams(p)
	p.row("status of all jobs", "answers; on a job's row, black is a mark and blue a call")
	for _, c := range h.Calls {
		if c.Operation == Status && c.Error == "" {
			p.bar(Span{c.To, c.To}, blue)
		}
	}
	p.y += rowHeight / 2
	for _, v := range violations {
		p.y += rowHeight
		p.text(8, red, fmt.Sprintf("%.220s", v))
	}
	return fmt.Appendf(nil, `<svg xmlns="http://www.w3.org/2000/svg" width="%d" height="%d" font-family="sans-serif" font-size="12">`+
		"\n"+`<rect width="100%%" height="100%%" fill="white"/>`+"\n%s</svg>\n", labelWidth+plotWidth+noteWidth, p.y+2*rowHeight, p)
}

func (h *History) drawLeaders(p *picture) {
	var masters []string
	for _, r := range h.Replicas {
		masters = append(masters, r.Master)
	}
	slices.Sort(masters)
	for _, master := range slices.Compact(masters) {
		p.row(master, "seen alive; blue if leading")
		for _, r := range h.Replicas {
			if r.Master == master && r.Leader {
				p.bar(Span{r.At, r.At}, blue)
			} else if r.Master == master {
				p.bar(Span{r.At, r.At}, grey)
			}
		}
	}
}

func (h *History) drawJobs(p *picture) {
	for _, j := range h.Jobs {
		how := "attached"
		if j.Detached {
			how = "detached"
		}
		p.row(fmt.Sprintf("%s, %s, %s", j.ID, j.Spec.Kind, how), string(j.State)+" "+j.Failure)
		if j.Diverged() || h.Refused(j) {
			p.bar(j.Span, grey)
		} else {
			p.bar(j.Span, stateColours[j.State])
		}
		for _, m := range j.Marks {
			if at := m.At.Sub(h.Began); m.Number != workload.TaskMark {
				p.bar(Span{at, at}, "black")
			}
		}
		for _, c := range h.Calls {
			if c.Job == j.ID {
				p.bar(Span{c.To, c.To}, blue)
				p.text(p.x(c.To)+4, "black", string(c.Operation))
			}
		}
	}
}

func (h *History) drawStreams(p *picture) {
	for _, s := range h.Streams {
		if len(s.Failures) > 0 {
			p.row(s.ID, s.Failures[0])
			p.bar(s.Span, stateColours[Failed])
		} else {
			p.row(s.ID, fmt.Sprintf("starts: %d, lines: %d", s.Starts, len(s.Lines)))
			p.bar(s.Span, stateColours[Succeeded])
		}
	}
}
