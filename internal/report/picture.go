package report

import (
	"bytes"
	"encoding/xml"
	"fmt"
	"os"

	"github.com/dustin/go-humanize"

	"github.com/gamelan-dataflow/gamelan/crossplan"
	"github.com/gamelan-dataflow/gamelan/lineage"
)

// A picture's sizes, in pixels.
const (
	boxWidth, boxHeight = 330, 96
	gapAcross, gapDown  = 24, 30
	headerHeight        = 50
	lineCharacters      = 50
)

// maxBoxes keeps the picture of a long loop small enough to open.
const maxBoxes = 500

var colours = map[crossplan.Platform]string{
	crossplan.Local: "#d9f0dc", crossplan.Cluster: "#d6e6fb", crossplan.SQL: "#fde9c4", crossplan.Spark: "#fbd9d3",
}

// WritePicture draws the operators as an SVG file, each below its parents and in
// the colour of its platform.
func (r *Report) WritePicture(path string) error {
	title := fmt.Sprintf("%s: %.2f s", r.Job, r.Seconds)
	if len(r.Operators) > maxBoxes {
		title += fmt.Sprintf(", the first %d of %d operators", maxBoxes, len(r.Operators))
	}
	type cell struct{ row, column int }
	cells, taken := map[lineage.OperatorID]cell{}, map[cell]bool{}
	var boxes, edges bytes.Buffer
	width, height := boxWidth+2*gapAcross, headerHeight
	corner := func(c cell) (x, y int) {
		return gapAcross + c.column*(boxWidth+gapAcross), headerHeight + c.row*(boxHeight+gapDown)
	}
	for _, op := range r.Operators[:min(len(r.Operators), maxBoxes)] {
		var at cell
		for _, id := range op.Parents {
			if parent, drawn := cells[id]; drawn && parent.row >= at.row {
				at = cell{parent.row + 1, parent.column}
			}
		}
		for taken[at] {
			at.column++
		}
		cells[op.ID], taken[at] = at, true
		x, y := corner(at)
		for _, id := range op.Parents {
			if parent, drawn := cells[id]; drawn {
				fromX, fromY := corner(parent)
				fmt.Fprintf(&edges, `<path d="M%d %d V%d L%d %d"/>`, fromX+boxWidth/2, fromY+boxHeight, y-gapDown, x+boxWidth/2, y)
			}
		}
		op.draw(&boxes, x, y)
		width, height = max(width, x+boxWidth+gapAcross), max(height, y+boxHeight+gapDown)
	}
	return os.WriteFile(path, fmt.Appendf(nil, `<svg xmlns="http://www.w3.org/2000/svg" width="%d" height="%d" font-family="sans-serif" font-size="12">
<rect width="100%%" height="100%%" fill="#fff"/><text x="%d" y="30" font-size="15" font-weight="bold">%s</text>
<g fill="none" stroke="#777" stroke-width="1.5">%s</g>
%s</svg>
`, width, height, gapAcross, escaped(title, 2*lineCharacters), &edges, &boxes), 0o666)
}

func (op *Operator) draw(svg *bytes.Buffer, x, y int) {
	fmt.Fprintf(svg, `<g transform="translate(%d %d)"><title>%s</title><rect width="%d" height="%d" rx="6" fill="%s" stroke="#777"/>`,
		x, y, escaped(op.title()+" "+op.Note, 20*lineCharacters), boxWidth, boxHeight, colours[op.Platform])
	fmt.Fprintf(svg, `<text x="10" y="19"><tspan font-weight="bold">%s</tspan>`, escaped(op.title(), lineCharacters-8))
	for _, line := range []string{
		op.where() + ", at " + op.Site,
		fmt.Sprintf("%s in %.3f s", rowCount(op.Rows), op.Seconds),
		fmt.Sprintf("expected %s in %.3f s (%s)", humanize.Comma(op.EstimatedRows), op.EstimatedSeconds, op.Basis),
		fmt.Sprint("runner-up: ", op.RunnerUp),
	} {
		fmt.Fprintf(svg, `<tspan x="10" dy="17">%s</tspan>`, escaped(line, lineCharacters))
	}
	svg.WriteString("</text></g>\n")
}

// escaped returns the start of some text, as XML.
func escaped(text string, characters int) []byte {
	var out bytes.Buffer
	_ = xml.EscapeText(&out, fmt.Appendf(nil, "%.*s", characters, text)) // a buffer takes everything
	return out.Bytes()
}
