package report

import (
	"bytes"
	"fmt"
	"io"
	"maps"
	"slices"
	"strconv"
	"strings"
	"text/tabwriter"

	"github.com/dustin/go-humanize"
)

// Explain writes the report for a person to read.
func (r *Report) Explain(w io.Writer) error {
	var text bytes.Buffer
	operators := r.Operators
	for i, a := range r.Actions {
		fmt.Fprintf(&text, "%s at %s ran on %s in %.2f s: %s\n", a.Kind, a.Site, a.Platform, a.Seconds, a.Reason)
		table := tabwriter.NewWriter(&text, 0, 0, 2, ' ', 0)
		if len(operators) > 0 && operators[0].Action == i {
			fmt.Fprintln(table, "  operator\tat\tplatform\tpartitions\testimate\trows")
		}
		for ; len(operators) > 0 && operators[0].Action == i; operators = operators[1:] {
			op := operators[0]
			name, rows := op.Kind, humanize.Comma(op.Rows)
			if op.Name != "" {
				name += " " + strconv.Quote(op.Name)
			}
			if op.Note != "" {
				rows += " (" + op.Note + ")"
			}
			fmt.Fprintf(table, "  %s\t%s\t%s\t%d\t%s\t%s\n", name, op.Site, op.Platform, op.Partitions, size(op.EstimatedBytes), rows)
		}
		if err := table.Flush(); err != nil {
			return err
		}
	}
	for _, s := range r.Statements {
		switch {
		case s.Operator == nil:
			fmt.Fprintf(&text, "sent to %s:\n", s.Database)
		case s.Ranges > 0:
			fmt.Fprintf(&text, "sent to %s for each of %d ranges, which gave %s:\n", s.Database, s.Ranges, rowCount(s.Rows))
		default:
			fmt.Fprintf(&text, "sent to %s, which gave %s:\n", s.Database, rowCount(s.Rows))
		}
		text.WriteString(s.Details())
	}
	fmt.Fprintf(&text, "%s: %d tasks, %d of them rerun; shuffled %s (%s before compression); spilled %s; %.2f s\n",
		r.Job, r.Tasks, r.TasksRerun, size(r.ShuffleBytes), size(r.ShuffleRawBytes), size(r.SpillBytes), r.Seconds)
	for _, name := range slices.Sorted(maps.Keys(r.Counters)) {
		fmt.Fprintf(&text, "counter %q: %s\n", name, humanize.Comma(r.Counters[name]))
	}
	_, err := text.WriteTo(w)
	return err
}

// Details spells a statement, its parameters and what stayed behind, in indented lines.
func (s *Statement) Details() string {
	text := "  " + s.SQL + "\n"
	if len(s.Parameters) > 0 {
		text += "  parameters: " + strings.Join(s.Parameters, ", ") + "\n"
	}
	for _, stayed := range s.Stayed {
		text += "  stayed behind: " + stayed + "\n"
	}
	return text
}

func rowCount(n int64) string {
	if n == 1 {
		return "1 row"
	}
	return humanize.Comma(n) + " rows"
}

func size(bytes int64) string { return humanize.Bytes(uint64(bytes)) }
