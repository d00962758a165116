package console

import (
	"cmp"
	"fmt"
	"os"
	"slices"
	"strconv"
	"strings"

	"github.com/mattn/go-runewidth"
	"github.com/vbauerster/mpb/v8"
	"github.com/vbauerster/mpb/v8/decor"

	"github.com/gamelan-dataflow/gamelan/internal/view"
)

const (
	mostBars                = 8
	narrowestBar, widestBar = 8, 30
	narrowestName           = 14
)

// The colours, as the terminal numbers them.
const (
	dim    = "2"
	green  = "32"
	yellow = "33"
	cyan   = "36"
)

// style is what a terminal can show.
type style struct{ colour, unicode bool }

func terminalStyle() style {
	locale := strings.ToLower(cmp.Or(os.Getenv("LC_ALL"), os.Getenv("LC_CTYPE"), os.Getenv("LANG")))
	return style{colour: os.Getenv("NO_COLOR") == "", unicode: strings.Contains(locale, "utf") && !runewidth.EastAsianWidth}
}

func (st style) paint(colour, text string) string {
	if !st.colour || text == "" {
		return text
	}
	return "\x1b[" + colour + "m" + text + "\x1b[0m"
}

// figure is a column to the right of the bars.
type figure struct {
	width int
	text  func(view.Stage, pace) string
}

// bars returns a line for each stage that is worth one, none wider than width.
func (st style) bars(job view.Detail, width, height int) []string {
	stages := inView(job.Stages, min(mostBars, height-2))
	names, nameWidth, digits, reruns := make([]string, len(stages)), 0, 1, 0
	for i, s := range stages {
		names[i] = strconv.Itoa(s.ID) + " " + printable(s.Name)
		nameWidth, digits = max(nameWidth, runewidth.StringWidth(names[i])), max(digits, len(strconv.Itoa(s.Tasks)))
		reruns = max(reruns, len(rerun(s, pace{})))
	}
	figures := []figure{{2*digits + 1, tasks}, {10, rows}, {7, rate}, {11, timing}, {reruns, rerun}}
	room := width - 2 // the last column would wrap on some terminals, and one is a gap
	for _, f := range figures {
		room -= f.room()
	}
	// On a narrow terminal the least useful figures go first.
	for _, i := range []int{4, 2, 1, 3} {
		if room < min(nameWidth, narrowestName)+narrowestBar {
			room, figures[i].width = room+figures[i].room(), 0
		}
	}
	if room < 2*narrowestBar {
		return nil
	}
	barWidth := min(max(room-nameWidth, narrowestBar, room/4), widestBar)
	nameWidth = min(nameWidth, room-barWidth)

	lines := make([]string, len(stages))
	for i, s := range stages {
		name, p := runewidth.FillRight(fit(names[i], nameWidth), nameWidth), paceOf(job, s)
		if s.State != view.Running {
			name = st.paint(dim, name)
		}
		lines[i] = name + " " + st.bar(s, barWidth)
		for j, f := range figures {
			if f.width == 0 {
				continue
			}
			text := fmt.Sprintf("%*s", f.room(), f.text(s, p))
			if j == len(figures)-1 {
				text = st.paint(yellow, text)
			}
			lines[i] += text
		}
	}
	return lines
}

func (f figure) room() int {
	if f.width == 0 {
		return 0
	}
	return f.width + 2
}

// inView picks the stages that run, then those next in turn, then those last done.
func inView(stages []view.Stage, most int) []view.Stage {
	rank := func(s view.Stage) (int, int) {
		switch s.State {
		case view.Running:
			return 0, s.ID
		case view.Waiting:
			return 1, s.ID
		default:
			return 2, -s.ID
		}
	}
	picked := slices.SortedFunc(slices.Values(stages), func(a, b view.Stage) int {
		aKind, aOrder := rank(a)
		bKind, bOrder := rank(b)
		return cmp.Or(aKind-bKind, aOrder-bOrder)
	})
	picked = picked[:max(0, min(most, len(picked)))]
	slices.SortFunc(picked, func(a, b view.Stage) int { return a.ID - b.ID })
	return picked
}

// fit shortens a stage's name: first by its site's folder, then by its site.
func fit(name string, width int) string {
	if at := strings.LastIndex(name, " at "); at >= 0 && runewidth.StringWidth(name) > width {
		operator, site := name[:at], name[at+len(" at "):]
		if name = operator + " " + site[strings.LastIndex(site, "/")+1:]; runewidth.StringWidth(name) > width {
			name = operator
		}
	}
	return runewidth.Truncate(name, width, "..")
}

// bar is drawn by mpb's filler alone. Its container writes from a goroutine of
// its own, which would lose a line that is logged just before the process exits.
func (st style) bar(s view.Stage, width int) string {
	colour, done, rest := cyan, "#", "-"
	if s.State == view.Succeeded {
		colour = green
	}
	if st.unicode {
		done, rest = "━", "─"
	}
	painted := func(colour string) func(string) string {
		return func(text string) string { return st.paint(colour, text) }
	}
	filler := mpb.BarStyle().Lbound("").Rbound("").Filler(done).Tip(done).Padding(rest).
		FillerMeta(painted(colour)).TipMeta(painted(colour)).PaddingMeta(painted(dim)).Build()
	var text strings.Builder
	// A strings.Builder does not fail.
	_ = filler.Fill(&text, decor.Statistics{AvailableWidth: width, Total: int64(max(1, s.Tasks)), Current: int64(s.TasksDone)})
	return text.String()
}

func tasks(s view.Stage, _ pace) string { return fmt.Sprintf("%d/%d", s.TasksDone, s.Tasks) }

func rows(s view.Stage, p pace) string {
	if s.TasksDone == 0 {
		return ""
	}
	return short(float64(p.rows)) + " rows"
}

func rate(_ view.Stage, p pace) string {
	if p.rate == 0 {
		return ""
	}
	return short(p.rate) + "/s"
}

func timing(s view.Stage, p pace) string {
	switch {
	case s.State == view.Waiting:
		return "waiting"
	case s.State == view.Running && p.left > 0:
		return roughly(p.left) + " left"
	}
	return duration(p.took)
}

func rerun(s view.Stage, _ pace) string {
	if s.TasksRerun == 0 {
		return ""
	}
	return strconv.Itoa(s.TasksRerun) + " rerun"
}
