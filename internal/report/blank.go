package report

// Blanked returns a copy of a report in which the texts that a job chose have
// passed through blank. Its error, statements and timeline did as they were made.
func (r *Report) Blanked(blank func(string) string) *Report {
	out := *r
	out.Job = blank(r.Job)
	out.Actions = changed(r.Actions, func(a *Action) { a.Reason, a.Moves = blank(a.Reason), each(a.Moves, blank) })
	out.Operators = changed(r.Operators, func(o *Operator) { o.Name, o.Note = blank(o.Name), blank(o.Note) })
	out.Stages = changed(r.Stages, func(s *Stage) { s.Name = blank(s.Name) })
	out.Counters = make(map[string]int64, len(r.Counters))
	for name, n := range r.Counters {
		out.Counters[blank(name)] += n
	}
	return &out
}

// changed returns changed copies of items.
func changed[T any](items []*T, change func(*T)) []*T {
	return each(items, func(item *T) *T {
		twin := *item
		change(&twin)
		return &twin
	})
}

func each[T any](items []T, convert func(T) T) []T {
	out := make([]T, len(items))
	for i, item := range items {
		out[i] = convert(item)
	}
	return out
}
