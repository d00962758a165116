package history

import (
	"slices"
	"testing"

	"github.com/gamelan-dataflow/gamelan/jepsen/workload"
)

func TestStreamCheckers(t *testing.T) {
	spec := workload.StreamSpec{Seed: 7}
	for name, harm := range map[string]func(*Stream){
		"":                   func(*Stream) {},
		"a lost line":        func(s *Stream) { s.Lines = s.Lines[1:] },
		"a repeated line":    func(s *Stream) { s.Lines = append(s.Lines, s.Lines[3]) },
		"a strange line":     func(s *Stream) { s.Lines = append(s.Lines, "x") },
		"half a batch":       func(s *Stream) { s.Views[1][5] = spec.Totals(3)[5] },
		"a row added twice":  func(s *Stream) { s.Views[3][0].Rows++ },
		"a table going back": func(s *Stream) { s.Views[1], s.Views[2] = s.Views[2], s.Views[1] },
		"a lost file":        func(s *Stream) { s.Views = s.Views[:3] },
		"a failure":          func(s *Stream) { s.Failures = []string{"no"} },
	} {
		s := Stream{Spec: spec, Views: [][]workload.Total{nil, spec.Totals(1), spec.Totals(3), spec.Totals(workload.AllFiles)}}
		for file := range workload.StreamFiles {
			s.Lines = slices.Concat(s.Lines, spec.Lines(file))
		}
		harm(&s)
		if violations := (&History{Streams: []Stream{s}}).Check(); (len(violations) == 0) != (name == "") {
			t.Errorf("with %q: %v", name, violations)
		}
	}
}
