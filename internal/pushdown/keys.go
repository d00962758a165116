package pushdown

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/gamelan-dataflow/gamelan/internal/batch"
	"github.com/gamelan-dataflow/gamelan/internal/database"
	"github.com/gamelan-dataflow/gamelan/internal/dbcost"
	"github.com/gamelan-dataflow/gamelan/internal/rel"
	"github.com/gamelan-dataflow/gamelan/internal/rewrite"
	"github.com/gamelan-dataflow/gamelan/table/dialect"
)

// How many keys a statement takes, and how many bytes of them: each as a
// parameter, or all as one.
const (
	maxKeys, maxKeyBytes     = 10_000, 1 << 20
	maxListed, maxListedSize = 200_000, 16 << 20
)

// joinKeys is how one input of a join could be filtered by the other's keys. Each
// column is filtered by itself, so the join has the last word.
type joinKeys struct {
	own, other *spot
	keys       []rel.JoinKey // whose Left is of own
	most       int
}

// offerKeys notes which inputs of a join could take the other's keys: those whose
// rows are of no use without a match.
func (v *survey) offerKeys(at *spot, join *rel.Join) {
	for i, own := range at.inputs {
		other, cond := at.inputs[1-i], join.On
		switch {
		case own.part == nil, own.part.canFail, join.Kind == rel.Full:
			continue
		case i == 0 && join.Kind != rel.Inner && join.Kind != rel.Semi:
			continue
		case other.databases(map[int]bool{})[own.part.db.ID]:
			continue // A database's statements run together, to share a snapshot.
		case join.Kind == rel.Semi: // In the others, a row that fails the test still counts.
			cond = join.Matching()
		}
		offer, q := &joinKeys{own: own, other: other, most: maxListed}, own.part.query
		keys, _ := rel.SplitJoin(cond, own.node.Columns(), other.node.Columns())
		for _, key := range keys {
			if !listable(key) {
				continue
			}
			t := key.Right.ResultType()
			if _, listed, err := v.pass.among(&q, key, []rel.Value{{Type: t, Scale: max(t.Scale, 0)}}, key.NullsMatch); err == nil {
				// Beside an OR, PostgreSQL searches a list from end to end if it is too long to hash.
				if offer.keys = append(offer.keys, key); !listed || key.NullsMatch {
					offer.most = maxKeys
				}
			}
		}
		if len(offer.keys) > 0 {
			own.keys = offer
		}
	}
}

// listable leaves out floats, which not every database can be given, and intervals.
func listable(key rel.JoinKey) bool {
	a, b := key.Left.ResultType().Kind, key.Right.ResultType().Kind
	alike := a.Integer() && b.Integer() || a == b && (a.Textual() || a.Instant() || a == rel.Bytes || a == rel.Decimal)
	return alike && !rewrite.CanFail(key.Left) && !rewrite.CanFail(key.Right)
}

// count estimates the keys.
func (k *joinKeys) count(sizes *rewrite.Estimator) float64 {
	count := 1.0
	for _, key := range k.keys {
		distinct, _ := sizes.Distinct(k.other.node, key.Right)
		count *= distinct
	}
	return min(count, sizes.Size(k.other.node).Rows)
}

// share estimates the share of rows that the filter leaves.
func (k *joinKeys) share(sizes *rewrite.Estimator) float64 {
	share := 1.0
	for _, key := range k.keys {
		given, _ := sizes.Distinct(k.other.node, key.Right)
		all, _ := sizes.Distinct(k.own.node, key.Left)
		share = min(share, given/all)
	}
	return share
}

// feedOf returns the plan of the keys, with one more than a statement takes if
// there are too many. other is the join's input, as the engine is to compute it.
func feedOf(k *joinKeys, other rel.Node) rel.Feed {
	at := rel.At{Site: k.own.above.node.Where()}
	project := &rel.Project{At: at, Input: other}
	for _, key := range k.keys {
		project.Output = append(project.Output, rel.NewColumn(rel.Field{Name: "key", Type: key.Right.ResultType()}))
		project.Exprs = append(project.Exprs, key.Right)
	}
	distinct := &rel.Aggregate{At: at, Input: project, Keys: project.Output}
	return rel.Feed{Plan: &rel.Limit{At: at, Input: distinct, Count: int64(k.most) + 1}, Shared: other}
}

// keyFilter returns the filter of an open query, whose Feed is yet to be set.
func (s *splitter) keyFilter(k *joinKeys, q query, outputs []value) *database.KeyFilter {
	var names []string
	for _, key := range k.keys {
		names = append(names, rel.Format(key.Left))
		_, _ = s.exact(&q, key.Left) // The survey has agreed; this notes the use of its columns.
	}
	args, keys, most := slices.Clip(s.args), k.keys, k.most
	return &database.KeyFilter{On: s.brief(strings.Join(names, ", ")), Query: func(rows []batch.Batch) (dialect.Query, error) {
		s, q := &splitter{args: args, secrets: s.secrets}, q
		if err := s.filterByKeys(&q, keys, rows, most); err != nil {
			return dialect.Query{}, err
		}
		return s.spelled(q, outputs), nil
	}}
}

func (s *splitter) filterByKeys(q *query, keys []rel.JoinKey, rows []batch.Batch, most int) error {
	count, bytes, mostBytes := 0, 0, maxKeyBytes
	for _, b := range rows {
		count, bytes = count+b.Len, bytes+b.Size()
	}
	if most == maxListed {
		mostBytes = maxListedSize
	}
	if count > most || bytes > mostBytes {
		return fmt.Errorf("there are over %d of them, or over %d MiB", most, mostBytes>>20)
	}
	for i, key := range keys {
		var values []rel.Value
		seen, null := map[rel.Value]bool{}, false
		for _, b := range rows {
			for row := range b.Len {
				v := b.Columns[i].Value(row)
				if null = null || v.Null; !v.Null && !seen[v] {
					seen[v], values = true, append(values, v)
				}
			}
		}
		term, _, err := s.among(q, key, values, null && key.NullsMatch)
		if err != nil {
			// The reason may quote a key, which is the user's data.
			return errors.New("the database cannot be given one of them")
		}
		q.restrict(term)
	}
	if q.tooLarge() {
		return errTooLarge
	}
	return nil
}

// among spells the condition that a key's left side is one of some values, or NULL if
// that is to pass. It reports whether the values are listed in one parameter.
func (s *splitter) among(q *query, key rel.JoinKey, values []rel.Value, null bool) (sql string, listed bool, err error) {
	x, err := s.exact(q, key.Left)
	if err != nil {
		return "", false, err
	}
	if lister, ok := q.db.Dialect.(dbcost.Lister); ok && len(values) > 0 {
		list := make([]dialect.Value, len(values))
		for i, v := range values {
			list[i] = database.DialectValue(v)
		}
		sql = lister.Among(x.Expr, list, s.bind)
	}
	switch listed = sql != ""; {
	case len(values) == 0:
		sql = "(1 = 0)"
	case !listed && len(values) > maxKeys:
		return "", false, errTooLarge
	case !listed:
		in := &rel.Call{Func: rel.In, Args: []rel.Expr{key.Left}, Type: rel.Bool.Type()}
		for _, v := range values {
			in.Args = append(in.Args, rel.Const{Value: v})
		}
		test, err := s.exact(q, in)
		if sql = test.SQL; err != nil {
			return "", false, err
		}
	}
	if null {
		sql = "(" + sql + " OR (" + x.SQL + " IS NULL))"
	}
	return sql, listed, nil
}
