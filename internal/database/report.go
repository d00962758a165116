package database

import (
	"fmt"

	"github.com/gamelan-dataflow/gamelan/crossplan"
	"github.com/gamelan-dataflow/gamelan/internal/report"
	"github.com/gamelan-dataflow/gamelan/table/dialect"
)

// Report describes the statement. Of one with ranges it has the first.
func (s *Statement) Report() *report.Statement { return s.report(s.Queries[0]) }

func (s *Statement) blank(text string) string {
	if service := s.reading.db.service; service != nil {
		return service.run.Secrets.Blank(text)
	}
	return text
}

func (s *Statement) report(q dialect.Query) *report.Statement {
	const most = 50
	db, f, blank := s.reading.db, s.Forecast, s.blank
	out := &report.Statement{
		Database: db.Name, SQL: q.SQL, Parameters: []string{}, Platform: crossplan.Platform(db.Dialect.Traits().Platform),
		EstimatedRows: int64(min(f.Rows, 1<<60)), EstimatedSeconds: f.Seconds, Basis: f.Basis, RunnerUp: f.RunnerUp,
	}
	for _, arg := range q.Args[:min(len(q.Args), most)] {
		switch arg.(type) {
		case string, []byte, fmt.Stringer:
			out.Parameters = append(out.Parameters, fmt.Sprintf("%.200q", blank(fmt.Sprintf("%s", arg))))
		default:
			out.Parameters = append(out.Parameters, blank(fmt.Sprint(arg)))
		}
	}
	if len(q.Args) > most {
		out.Parameters = append(out.Parameters, fmt.Sprintf("and %d more", len(q.Args)-most))
	}
	for _, stayed := range s.Stayed {
		out.Stayed = append(out.Stayed, blank(stayed))
	}
	if s.ranged() {
		out.Ranges = s.Partitions
	}
	return out
}
