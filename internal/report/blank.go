package report

import (
	"bytes"
	"encoding/json"
	"slices"
)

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

// BlankJSON is for a report that is valid JSON already, perhaps of another release. It
// passes all its texts through blank, but no number, field's name or word of the format.
func BlankJSON(text []byte, blank func(string) string) []byte {
	if whole := string(text); blank(whole) == whole {
		return text
	}
	var value any
	decoder := json.NewDecoder(bytes.NewReader(text))
	decoder.UseNumber()
	_ = decoder.Decode(&value)                           // It is valid.
	text, _ = json.Marshal(blankValue("", value, blank)) // What was decoded encodes.
	return text
}

// wordFields hold one of a few words that readers go by.
var wordFields = []string{"platform", "platforms", "also_on", "output"}

func blankValue(field string, value any, blank func(string) string) any {
	switch v := value.(type) {
	case string:
		if !slices.Contains(wordFields, field) {
			return blank(v)
		}
	case []any:
		return each(v, func(item any) any { return blankValue(field, item, blank) })
	case map[string]any:
		out := make(map[string]any, len(v))
		for key, item := range v {
			if field == "counters" {
				key = blank(key)
			}
			out[key] = blankValue(key, item, blank)
		}
		return out
	}
	return value
}
