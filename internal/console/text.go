package console

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"
	"unicode"

	"github.com/dustin/go-humanize"

	"github.com/gamelan-dataflow/gamelan/internal/report"
	"github.com/gamelan-dataflow/gamelan/internal/view"
)

// pace is how fast a stage goes, judged by the tasks that it has finished.
type pace struct {
	took time.Duration
	rows int64
	rate float64       // rows a second
	left time.Duration // zero if there is no telling
}

func paceOf(job view.Detail, s view.Stage) pace {
	p := pace{rows: cmp.Or(s.InputRows, s.Rows)}
	if s.State == view.Waiting && s.TasksDone == 0 {
		return p
	}
	p.took = max(0, cmp.Or(s.End.Duration(), job.Now.Sub(job.Submitted))-s.Start.Duration())
	if p.took > 0 {
		p.rate = float64(p.rows) / p.took.Seconds()
	}
	if s.TasksDone > 0 {
		// A task that is running is, on average, half done.
		half := float64(s.TasksRunning) / 2
		p.left = time.Duration(float64(p.took) * max(0, float64(s.Tasks-s.TasksDone)-half) / (float64(s.TasksDone) + half))
	}
	return p
}

// plainLine describes the first stage that is running.
func plainLine(job view.Detail) string {
	text := duration(job.Now.Sub(job.Submitted)) + ": "
	i := slices.IndexFunc(job.Stages, func(s view.Stage) bool { return s.State == view.Running })
	switch {
	case i < 0 && job.TasksDone < job.Tasks:
		return text + "waiting for a free slot"
	case i < 0:
		return text + "no task is running"
	}
	s := job.Stages[i]
	text += fmt.Sprintf("stage %d, %s: %d of %d tasks", s.ID, printable(s.Name), s.TasksDone, s.Tasks)
	if p := paceOf(job, s); s.TasksDone > 0 {
		text += fmt.Sprintf(", %s rows at %s/s, about %s left", short(float64(p.rows)), short(p.rate), roughly(p.left))
	}
	return text
}

func summary(r *report.Report) string {
	text := "done in " + duration(time.Duration(r.Seconds*float64(time.Second)))
	var platforms []string
	for _, platform := range r.Platforms {
		platforms = append(platforms, string(platform))
	}
	if len(platforms) > 0 {
		text += " (" + strings.Join(platforms, ", ") + ")"
	}
	if text += ": " + humanize.Comma(int64(r.Tasks)) + " task"; r.Tasks != 1 {
		text += "s"
	}
	if r.TasksRerun > 0 {
		text += ", " + humanize.Comma(int64(r.TasksRerun)) + " of them rerun"
	}
	if r.ShuffleBytes > 0 {
		text += ", " + humanize.Bytes(uint64(r.ShuffleBytes)) + " shuffled"
	}
	if r.SpillBytes > 0 {
		text += ", " + humanize.Bytes(uint64(r.SpillBytes)) + " spilled"
	}
	if r.RowsFromSQL > 0 {
		text += ", " + short(float64(r.RowsFromSQL)) + " rows from databases"
	}
	return text
}

// short spells a count in at most five characters.
func short(n float64) string {
	if n < 999.5 {
		return strconv.FormatFloat(n, 'f', 0, 64)
	}
	units := "kMGTPE"
	for n = min(n, 999e18) / 1000; n >= 999.5; n /= 1000 {
		units = units[1:]
	}
	if n < 99.95 {
		return fmt.Sprintf("%.1f%c", n, units[0])
	}
	return fmt.Sprintf("%.0f%c", n, units[0])
}

func duration(d time.Duration) string {
	switch {
	case d < 999*time.Millisecond:
		return fmt.Sprintf("%dms", d.Milliseconds())
	case d < 59*time.Second:
		return fmt.Sprintf("%.1fs", d.Seconds())
	}
	return roughly(d)
}

// roughly spells a time in whole units, and never as none.
func roughly(d time.Duration) string {
	switch s := max(1, int(d.Round(time.Second).Seconds())); {
	case s < 60:
		return fmt.Sprintf("%ds", s)
	case s < 3600:
		return fmt.Sprintf("%dm%02ds", s/60, s%60)
	default:
		return fmt.Sprintf("%dh%02dm", s/3600, s/60%60)
	}
}

// printable keeps a name from steering the terminal, or taking a second line.
func printable(text string) string {
	return strings.Map(func(r rune) rune {
		if unicode.IsGraphic(r) {
			return r
		}
		return '?'
	}, text)
}
