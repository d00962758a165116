package pushdown

import (
	"cmp"
	"slices"

	"github.com/gamelan-dataflow/gamelan/internal/history"
	"github.com/gamelan-dataflow/gamelan/internal/rel"
	"github.com/gamelan-dataflow/gamelan/internal/rewrite"
)

// Where an estimate came from, beside a source's own words.
const (
	byHint    = "a hint"
	byHistory = "history"
	byExplain = "the database's EXPLAIN"
	bySample  = "a sample"
	byGuess   = "a guess"
)

// estimate gives each operator its rows: the user's, those of an earlier run, what
// its database was asked, or else what follows from its inputs'. Some joins
// may be taken to match every pair of rows.
func (v *survey) estimate(multiplying ...*spot) {
	v.sizes = &rewrite.Estimator{}
	for _, at := range v.spots {
		at.rows, at.work, at.basis = v.sizes.Size(at.node).Rows, 0, at.inherited()
		past, remembered := v.recall(at.key, at)
		hinted := at.node.Marks().Expected > 0
		switch at.known = hinted || remembered; {
		case hinted:
			at.basis = byHint
		case remembered:
			at.rows, at.basis = past.Rows, byHistory
		case slices.Contains(multiplying, at):
			at.rows = min(at.inputs[0].rows*at.inputs[1].rows, 1e30)
		case at.found.basis != "":
			at.rows, at.basis = cmp.Or(at.found.rows, at.rows), at.found.basis
		case v.groupsAreGuessed(at):
			at.rows, at.basis = min(at.rows, at.inputs[0].rows/20), byGuess
		}
		at.rows = max(at.rows, 1)
		v.sizes.Correct(at.node, at.rows, at.found.distinct)
	}
}

// inherited returns the basis of the largest input, or of a source.
func (at *spot) inherited() string {
	if scan, ok := at.node.(*rel.Scan); ok {
		return cmp.Or(scan.Source.Stats().From, byGuess)
	} else if len(at.inputs) == 0 {
		return "the rows themselves"
	}
	return slices.MaxFunc(at.inputs, func(a, b *spot) int { return cmp.Compare(a.rows, b.rows) }).basis
}

// groupsAreGuessed reports whether nothing but its input bounds an aggregate's rows.
// The estimator then leans to the large, but few group rows that are all apart.
func (v *survey) groupsAreGuessed(at *spot) bool {
	n, ok := at.node.(*rel.Aggregate)
	return ok && slices.ContainsFunc(n.Keys, func(key rel.Column) bool {
		_, guessed := v.sizes.Distinct(n.Input, key)
		return guessed
	})
}

// recall returns what an earlier run measured, scaled to the spot's input. A join
// need not grow as its inputs do, so figures of quite another size are no guide.
func (v *survey) recall(key history.Key, at *spot) (history.Figures, bool) {
	past, _, ok := v.run.Driver.History().Lookup(key)
	if !ok || at.table() == nil && !at.resembles(past) {
		return history.Figures{}, false
	}
	return past.Scaled(at.input), true
}

// resembles reports whether figures are of an input within half to twice the spot's.
func (at *spot) resembles(past history.Figures) bool {
	ratio := (at.input + 1) / (past.Input + 1)
	return ratio >= 0.5 && ratio <= 2
}
