package pushdown

import (
	"cmp"
	"context"
	"slices"

	"github.com/gamelan-dataflow/gamelan/internal/database"
	"github.com/gamelan-dataflow/gamelan/internal/dbcost"
	"github.com/gamelan-dataflow/gamelan/internal/rel"
)

// finding is what a database has said of an operator.
type finding struct {
	rows     float64 // 0 if it has not said
	atMost   bool    // there may be far fewer
	distinct map[rel.ColumnID]float64
	basis    string
}

// inquiry is a question, and what to make of its answer.
type inquiry struct {
	*database.Question
	take func()
}

// ask has each database's estimates improved where a choice hangs on them, by its
// EXPLAIN if its statistics are fresh and otherwise by samples. It reports whether
// it has learned anything. A database that does not answer only goes unheard.
func (v *survey) ask(ctx context.Context, best placement) (learned bool) {
	for _, db := range v.dbs {
		if !v.worthAsking(db, best) {
			continue
		}
		inquiries := slices.Concat(v.samples(ctx, db), v.explains(db))
		var questions []*database.Question
		for _, q := range inquiries {
			questions = append(questions, q.Question)
		}
		if len(questions) > 0 && db.Ask(ctx, questions...) == nil {
			for _, q := range inquiries {
				q.take()
			}
			learned = true
		}
	}
	return learned
}

func (at *spot) in(db *database.DB) bool { return at.part != nil && at.part.db.ID == db.ID }

// worthAsking reports whether a wrong choice could cost several times the asking.
func (v *survey) worthAsking(db *database.DB, best placement) bool {
	const times, asking = 5, 0.003
	r := v.ratesOf(db)
	cost := asking + 3*r.Statement
	if !r.Embedded {
		cost += min(db.Lookups(), cmp.Or(6*r.link.Latency, 1))
	}
	most, stake, known := make([]float64, len(v.spots)), 0.0, true
	for i, at := range v.spots {
		most[i] = at.rows
		for _, input := range at.inputs {
			most[i] = max(most[i], most[input.index])
		}
		if _, joins := at.node.(*rel.Join); joins && at.part != nil {
			most[i] = min(most[at.inputs[0].index]*most[at.inputs[1].index], 1e30)
		}
		if at.in(db) && (at.keys != nil || !v.forced(at) && keysOf(at.node) != nil) {
			stake = max(stake, most[i]*(r.Row+2*r.Value+30*r.link.Byte))
		}
		known = known && (!best.ends(at) || v.statement(at, best.keyed[at]).remembered)
	}
	if known {
		stake = min(stake, best.Seconds)
	}
	return stake > times*cost
}

// keysOf returns what an operator joins or groups by. A join without keys has an empty list.
func keysOf(n rel.Node) []rel.Expr {
	switch n := n.(type) {
	case *rel.Aggregate:
		if len(n.Keys) > 0 {
			return rel.AsExprs(n.Keys)
		}
	case *rel.Join:
		keys, _ := joinKeysOf(n)
		exprs := []rel.Expr{}
		for _, key := range keys {
			exprs = append(exprs, key.Left, key.Right)
		}
		return exprs
	}
	return nil
}

// explained reports whether a part's database can be believed about its rows.
func (p *part) explained() bool {
	_, ok := p.db.Dialect.(dbcost.Explainer)
	return ok && !slices.ContainsFunc(p.tables, func(t *mention) bool { return t.Table.Stale })
}

// explains asks for the rows of the operators that change them. Planning a large
// join takes a database milliseconds, so it asks about the first few only.
func (v *survey) explains(db *database.DB) (inquiries []inquiry) {
	const most = 10
	explainer, _ := db.Dialect.(dbcost.Explainer)
	for _, at := range v.spots {
		if !at.in(db) || !at.part.explained() || at.basis == byHint || len(inquiries) == most {
			continue
		}
		_, filters := at.node.(*rel.Filter)
		t := tableOf(at.node)
		if _, remembered := v.recall(at.key, at); remembered || at.part.loose || !filters && keysOf(at.node) == nil && (t == nil || t.Description.Rows > 0) {
			continue
		}
		q := v.pass.spelled(at.part.query, at.part.all())
		question := &database.Question{SQL: explainer.Explain(q.SQL), Args: q.Args, Types: []rel.Type{rel.Text.Type()}}
		inquiries = append(inquiries, inquiry{question, func() {
			var lines []string
			for _, row := range question.Rows {
				lines = append(lines, row[0].Text)
			}
			if rows, ok := explainer.ExplainedRows(lines); ok {
				at.found = &finding{rows: rows, basis: byExplain}
			}
		}})
	}
	return inquiries
}
