package pushdown

import (
	"context"
	"fmt"

	"github.com/gamelan-dataflow/gamelan/internal/database"
	"github.com/gamelan-dataflow/gamelan/internal/history"
	"github.com/gamelan-dataflow/gamelan/internal/rel"
)

// inquiry is a question about an operator, and what to make of its rows.
type inquiry struct {
	at      *spot
	columns []rel.Column // whose distinct values it counts
	key     history.Key  // equal for questions that have the same answer
	basis   string

	pose func(context.Context) (*database.Question, error)
	read func(rows [][]rel.Value) answer
}

// answer has a figure at each of the places below, which is 0 if it does not say.
type answer []float64

const (
	ofTable   = iota // the rows of the table that the operator filters and projects
	ofRows           // its own
	ofColumns        // from here on, the distinct values of the inquiry's columns
)

func (q *inquiry) blank() answer { return make(answer, ofColumns+len(q.columns)) }

// finding is what a database has said of an operator.
type finding struct {
	rows     float64 // 0 if it has not said
	distinct map[rel.ColumnID]float64
	basis    string
}

// adopt makes findings of an answer.
func (q *inquiry) adopt(a answer, basis string) {
	of := func(at *spot) *finding {
		if at.found.distinct == nil {
			at.found.distinct = map[rel.ColumnID]float64{}
		}
		at.found.basis = basis
		return &at.found
	}
	for i, figure := range a {
		switch {
		case figure == 0:
		case i == ofTable:
			of(q.at.table()).rows = figure
		case i == ofRows:
			of(q.at.counted()).rows = figure
		default:
			of(q.at).distinct[q.columns[i-ofColumns].ID] = figure
		}
	}
}

func (q *inquiry) figureKey(i int) history.Key { return history.KeyOf(string(q.key), fmt.Sprint(i)) }

// remember keeps an answer for later queries.
func (q *inquiry) remember(past *history.History, a answer) {
	for i, figure := range a {
		past.Observe(q.figureKey(i), "estimate for the "+label(q.at.node), history.Figures{Input: q.at.input, Rows: figure})
	}
}

// recall adopts the answer that an earlier query was given, if its tables were of about this size.
func (q *inquiry) recall(past *history.History) bool {
	a := q.blank()
	for i := range a {
		figures, _, ok := past.Lookup(q.figureKey(i))
		if !ok || !q.at.resembles(figures) {
			return false
		}
		a[i] = figures.Scaled(q.at.input).Rows
	}
	q.adopt(a, q.basis+", remembered")
	return true
}
