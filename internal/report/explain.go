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
	"github.com/dustin/go-humanize/english"
)

// Explain writes the report for a person to read.
func (r *Report) Explain(w io.Writer) error {
	var text bytes.Buffer
	operators := r.Operators
	for i, a := range r.Actions {
		fmt.Fprintf(&text, "%s at %s ran on %s in %.2f s: %s\n", a.Kind, a.Site, a.Platform, a.Seconds, a.Reason)
		for _, move := range a.Moves {
			fmt.Fprintf(&text, "  then %s\n", move)
		}
		table := tabwriter.NewWriter(&text, 0, 0, 2, ' ', 0)
		if len(operators) > 0 && operators[0].Action == i {
			fmt.Fprintln(table, "  operator\tat\tplatform\tpartitions\trows\testimate\tseconds\testimate\tbasis\trunner-up")
		}
		var notes []string
		for ; len(operators) > 0 && operators[0].Action == i; operators = operators[1:] {
			op := operators[0]
			fmt.Fprintf(table, "  %s\t%s\t%s\t%d\t%s\t%s\t%.3f\t%.3f\t%s\t%s\n", op.title(), op.Site, op.where(), op.Partitions,
				humanize.Comma(op.Rows), humanize.Comma(op.EstimatedRows), op.Seconds, op.EstimatedSeconds, op.Basis, op.RunnerUp)
			if op.Note != "" {
				notes = append(notes, fmt.Sprintf("  %s at %s: %s\n", op.Kind, op.Site, op.Note))
			}
		}
		if err := table.Flush(); err != nil {
			return err
		}
		text.WriteString(strings.Join(notes, ""))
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
	fmt.Fprintf(&text, "%s: %s, %d of them rerun; shuffled %s (%s before compression); spilled %s; %.2f s\n",
		r.Job, english.Plural(r.Tasks, "task", ""), r.TasksRerun, size(r.ShuffleBytes), size(r.ShuffleRawBytes), size(r.SpillBytes), r.Seconds)
	for _, name := range slices.Sorted(maps.Keys(r.Counters)) {
		fmt.Fprintf(&text, "counter %q: %s\n", name, humanize.Comma(r.Counters[name]))
	}
	_, err := text.WriteTo(w)
	return err
}

func (op *Operator) title() string {
	if op.Name != "" {
		return op.Kind + " " + strconv.Quote(op.Name)
	}
	return op.Kind
}

func (op *Operator) where() string {
	if op.AlsoOn != "" {
		return string(op.Platform + "+" + op.AlsoOn)
	}
	return string(op.Platform)
}

func (r *RunnerUp) String() string {
	switch {
	case r == nil:
		return "none"
	case r.AtLeast:
		return fmt.Sprintf("%s, +%.2f s or more", r.Platform, r.ExtraSeconds)
	}
	return fmt.Sprintf("%s, +%.2f s", r.Platform, r.ExtraSeconds)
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
