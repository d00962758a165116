package driver

import (
	"cmp"
	"net/http"
	"slices"

	"github.com/gamelan-dataflow/gamelan/crossplan"
	"github.com/gamelan-dataflow/gamelan/internal/report"
	"github.com/gamelan-dataflow/gamelan/lineage"
)

// Service is what a higher package keeps on the driver for the length of a run.
// It is closed once the run's tasks have stopped.
type Service interface {
	http.Handler
	Close()
}

// Service returns the service that answers executors under a route, starting it
// if this is the first call.
func (r *Run) Service(route string, start func() Service) Service {
	if r.services[route] == nil {
		if r.services == nil {
			r.services = map[string]Service{}
		}
		r.services[route] = start()
		r.config.Routes.Handle(route, r.services[route])
	}
	return r.services[route]
}

// ScratchDir is where the driver keeps what does not fit in memory. It is empty
// for the system's folder.
func (r *Run) ScratchDir() string { return r.config.ScratchDir }

// Sent adds a statement to the report. Its rows may be counted until the
// services have closed, unless it has ranges: those are its operator's rows.
func (r *Run) Sent(s *report.Statement) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.sent = append(r.sent, s)
}

// addStatements adds to a finished report.
func addStatements(out *report.Report, sent []*report.Statement) {
	scans := map[lineage.OperatorID]*report.Operator{}
	for _, op := range out.Operators {
		scans[op.ID] = op
	}
	for _, s := range sent {
		on := cmp.Or(s.Platform, crossplan.SQL)
		if s.Operator != nil && scans[*s.Operator] != nil {
			op := scans[*s.Operator]
			if op.Platform, op.AlsoOn = on, ""; s.Ranges > 0 {
				s.Rows = op.Rows
			}
			if op.RunnerUp = s.RunnerUp; s.Basis != "" {
				op.EstimatedRows, op.EstimatedSeconds, op.Basis = s.EstimatedRows, s.EstimatedSeconds, s.Basis
			}
		}
		out.Statements, out.SQL, out.RowsFromSQL = append(out.Statements, s), append(out.SQL, s.SQL), out.RowsFromSQL+s.Rows
		if !slices.Contains(out.Platforms, on) {
			out.Platforms = append(out.Platforms, on)
		}
	}
}
