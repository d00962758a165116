package pushdown

import (
	"cmp"
	"context"
	"slices"
	"time"

	"github.com/gamelan-dataflow/gamelan/internal/database"
	"github.com/gamelan-dataflow/gamelan/internal/history"
	"github.com/gamelan-dataflow/gamelan/internal/rel"
)

const (
	noticeable = 0.05 // seconds
	// negligible is the share of a query's time that may go on asking again what is known.
	negligible = 0.01
	// patience is how late an answer may be. After that it is not worth having.
	patience = 2 * time.Second
)

// inquire improves a database's estimates where the choice hangs on them: by its
// EXPLAIN if its statistics are fresh, and otherwise by samples. It returns the
// best placement with what is then known.
func (v *survey) inquire(ctx context.Context, db *database.DB, best placement) placement {
	all := slices.Concat(v.samples(db), v.explains(db))
	open := slices.DeleteFunc(slices.Clone(all), func(q *inquiry) bool { return q.recall(v.run.Driver.History()) })
	if len(open) < len(all) {
		best = v.replan()
	}
	if v.overhead(db)+v.asking(db, all) < negligible*best.Seconds {
		open = all
	}
	if len(open) == 0 || !v.worthAsking(db, best) {
		return best
	}
	asking := v.asking(db, open)
	if asking > noticeable {
		if hedged, ok := v.hedge(db, best, asking); ok {
			return hedged
		}
	}
	ctx, cancel := context.WithTimeout(ctx, patience+time.Duration(asking*float64(time.Second)))
	defer cancel()
	if v.ask(ctx, db, open) != nil {
		return best // A database that does not answer only goes unheard.
	}
	return v.replan()
}

// unlike leaves out repeated questions, as of a table that is joined to itself.
func unlike(inquiries []*inquiry) (firsts []*inquiry) {
	for _, q := range inquiries {
		if !slices.ContainsFunc(firsts, func(first *inquiry) bool { return first.key == q.key }) {
			firsts = append(firsts, q)
		}
	}
	return firsts
}

func (v *survey) ask(ctx context.Context, db *database.DB, inquiries []*inquiry) (err error) {
	firsts := unlike(inquiries)
	questions := make([]*database.Question, len(firsts))
	for i, q := range firsts {
		if questions[i], err = q.pose(ctx); err != nil {
			return err
		}
	}
	if err := db.Ask(ctx, questions...); err != nil {
		return err
	}
	answers := map[history.Key]answer{}
	for i, q := range firsts {
		answers[q.key] = q.read(questions[i].Rows)
		q.remember(v.run.Driver.History(), answers[q.key])
	}
	for _, q := range inquiries {
		q.adopt(answers[q.key], q.basis)
	}
	return nil
}

// asking returns the seconds that some questions take, beyond the overhead.
func (v *survey) asking(db *database.DB, inquiries []*inquiry) float64 {
	r := v.ratesOf(db)
	return float64(len(unlike(inquiries))) * (r.Statement + r.link.Latency)
}

// overhead returns the seconds that it takes to ask anything.
func (v *survey) overhead(db *database.DB) float64 {
	const preparing = 0.003
	if r := v.ratesOf(db); !r.Embedded {
		return preparing + min(db.Lookups(), cmp.Or(6*r.link.Latency, 1))
	}
	return preparing
}

// hedge does without dear answers, if there is a placement that is good whatever they
// are. It keeps in the engine each join that would belong there if it multiplied rows.
// The run then counts those rows, for the next.
func (v *survey) hedge(db *database.DB, best placement, asking float64) (_ placement, ok bool) {
	var doubtful []*spot
	for _, at := range v.spots {
		if join, joins := at.node.(*rel.Join); joins && at.in(db) && !at.known && slices.Contains([]rel.JoinKind{rel.Inner, rel.Left, rel.Full}, join.Kind) {
			doubtful = append(doubtful, at)
		}
	}
	v.estimate(doubtful...)
	worst := v.search()
	for _, at := range doubtful {
		at.hedged = worst.On[at.index] == engine && best.On[at.index] != engine
	}
	hedged := v.replan()

	// No answer could save more than this, and it is as likely to save nothing.
	saving := -v.ratesOf(db).Statement
	for _, at := range v.spots {
		if at.in(db) && hedged.ends(at) {
			saving += v.statement(at, hedged.keyed[at]).seconds
		}
	}
	if max(saving, hedged.Seconds-best.Seconds) <= 2*asking {
		return hedged, true
	}
	for _, at := range doubtful {
		at.hedged = false
	}
	return best, false
}

func (at *spot) in(db *database.DB) bool { return at.part != nil && at.part.db.ID == db.ID }

// worthAsking reports whether a wrong choice could cost several times the asking.
func (v *survey) worthAsking(db *database.DB, best placement) bool {
	const times = 5
	r := v.ratesOf(db)
	cost := v.overhead(db) + 3*r.Statement
	most, stake, timed := make([]float64, len(v.spots)), 0.0, true
	for i, at := range v.spots {
		most[i] = at.rows
		for _, input := range at.inputs {
			most[i] = max(most[i], most[input.index])
		}
		if _, joins := at.node.(*rel.Join); joins && at.part != nil {
			most[i] = min(most[at.inputs[0].index]*most[at.inputs[1].index], 1e30)
		}
		if at.in(db) && (at.keys != nil || !v.forced(at) && !at.known && keysOf(at.node) != nil) {
			stake = max(stake, most[i]*(r.Row+2*r.Value+30*r.link.Byte))
		}
		timed = timed && (!best.ends(at) || v.statement(at, best.keyed[at]).remembered)
	}
	if timed {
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
