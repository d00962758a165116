package rewrite

import (
	"cmp"
	"maps"
	"math"

	"github.com/gamelan-dataflow/gamelan/internal/rel"
)

// Size is an estimate of a plan's result.
type Size struct{ Rows, Bytes float64 }

// Estimator judges the nodes of one plan by its sources' statistics, and works each
// out once. Where those say little, it leans to the large. Its zero value is ready.
type Estimator struct{ known map[rel.Node]profile }

// Size returns the likely size of a plan's result.
func (e *Estimator) Size(n rel.Node) Size {
	p := e.profile(n)
	return Size{p.rows, p.rows * p.width(n.Columns())}
}

// profile describes a node's rows.
type profile struct {
	rows    float64
	columns map[rel.ColumnID]spread
}

// spread describes an expression's values.
type spread struct {
	// domain counts the values from which these are drawn. A filter on another
	// column leaves it as it is, since two filtered sides match as rarely as before.
	domain float64
	// guessed says that domain is only an upper bound.
	guessed bool
	// groups says that the guess is also the estimate of an aggregate's rows.
	groups bool
	// present, if not 0, bounds the values that are left after joins on the column.
	present float64
	// reduced says that a semi join chose the values, likely for another join's sake.
	reduced bool

	tableRows    float64 // of the largest table that has the column or an equal one
	low, high    float64 // both 0 if unknown
	nulls, width float64
}

func (s spread) ranged() bool { return s.high > s.low }

const (
	unknownRows = 1000 // of a source that does not say
	maxRows     = 1e30 // so that products stay finite
)

func (p profile) width(columns []rel.Column) float64 {
	width := 0.0
	for _, c := range columns {
		width += p.of(c).width
	}
	return max(width, 1)
}

// distinct returns how many values an expression has in the rows.
func (p profile) distinct(s spread) float64 {
	count := min(s.domain, p.rows)
	if s.present > 0 {
		count = min(count, s.present)
	}
	return max(count, 1)
}

func (e *Estimator) profile(n rel.Node) profile {
	p, ok := e.known[n]
	if !ok {
		p = e.derive(n)
		p.rows = min(max(cmp.Or(n.Marks().Expected, p.rows), 1), maxRows)
		if e.known == nil {
			e.known = map[rel.Node]profile{}
		}
		e.known[n] = p
	}
	return p
}

func (e *Estimator) derive(n rel.Node) profile {
	switch n := n.(type) {
	case *rel.Scan:
		return scanProfile(n, n.Expected)
	case *rel.Values:
		return profile{rows: float64(len(n.Rows))}
	case *rel.Filter:
		return e.profile(n.Input).filter(n.Cond)
	case *rel.Project:
		input := e.profile(n.Input)
		p := profile{input.rows, make(map[rel.ColumnID]spread, len(n.Output))}
		for i, c := range n.Output {
			p.columns[c.ID] = input.of(n.Exprs[i])
		}
		return p
	case *rel.Join:
		return joinProfile(n, e.profile(n.Left), e.profile(n.Right))
	case *rel.Aggregate:
		input := e.profile(n.Input)
		p := profile{1, map[rel.ColumnID]spread{}}
		for _, key := range n.Keys {
			s := input.of(key)
			s.groups = len(n.Keys) == 1 && s.domain <= input.rows
			p.columns[key.ID], p.rows = s, min(p.rows*input.distinct(s), input.rows)
		}
		return p
	case *rel.Limit:
		p := e.profile(n.Input)
		if p.rows -= float64(n.Offset); n.Count != rel.NoLimit {
			p.rows = min(p.rows, float64(n.Count))
		}
		return p
	case *rel.SetOp:
		return e.setProfile(n)
	}
	return e.profile(n.Inputs()[0])
}

// scanProfile takes the rows from the source, unless they are given.
func scanProfile(n *rel.Scan, rows float64) profile {
	stats := n.Source.Stats()
	p := profile{cmp.Or(rows, stats.Rows), make(map[rel.ColumnID]spread, len(n.Output))}
	if !(p.rows > 0) {
		p.rows = unknownRows
		if stats.Bytes > 0 {
			p.rows = stats.Bytes / float64(8*max(len(n.Source.Fields()), 1))
		}
	}
	for i, c := range n.Output {
		s := p.unknown(c.Type)
		if len(stats.Fields) > n.Fields[i] {
			s.learn(stats.Fields[n.Fields[i]], c.Type)
		}
		p.columns[c.ID] = s
	}
	return p
}

// unknown describes values of which only the type is known.
func (p profile) unknown(t rel.Type) spread {
	s := spread{domain: max(p.rows, 1), guessed: true, tableRows: max(p.rows, 1), width: 8}
	switch t.Kind {
	case rel.Bool:
		s.domain, s.guessed, s.width = 2, false, 1
	case rel.Decimal, rel.Interval:
		s.width = 16
	case rel.Text, rel.Bytes:
		s.width = 32
	case rel.Char:
		s.width += float64(t.Length)
		if t.Length == 1 {
			s.domain, s.guessed = min(s.domain, 5), false
		}
	}
	return s
}

func (s *spread) learn(f rel.FieldStats, t rel.Type) {
	s.nulls = f.NullShare
	if f.Width > 0 && (t.Kind.Textual() || t.Kind == rel.Bytes) {
		s.width = 8 + f.Width
	}
	if f.Min != nil && f.Max != nil {
		low, hasLow := position(*f.Min)
		high, hasHigh := position(*f.Max)
		if hasLow && hasHigh && low <= high {
			s.low, s.high = low, high
			if count := high - low + 1; (t.Kind.Integer() || t.Kind == rel.Date) && count < s.domain {
				s.domain = count
			}
		}
	}
	if f.Distinct > 0 {
		s.domain, s.guessed = max(f.Distinct, 1), false
	}
}

// position places a value on a line, if its type has one.
func position(v rel.Value) (float64, bool) {
	switch k := v.Type.Kind; {
	case v.Null:
		return 0, false
	case k.Float():
		return v.Float, math.Abs(v.Float) < maxRows
	case k == rel.Decimal:
		return v.Units.ToFloat64(int32(v.Scale)), true
	default:
		return float64(v.Int), k.Integer() || k.Instant()
	}
}

func (p profile) of(e rel.Expr) spread {
	s := p.unknown(e.ResultType())
	switch e := e.(type) {
	case rel.Column:
		if known, ok := p.columns[e.ID]; ok {
			return known
		}
	case rel.Const:
		s.domain, s.guessed = 1, false
	case *rel.Call:
		if e.Func == rel.Cast && e.Type.Kind.Number() && e.Args[0].ResultType().Kind.Number() {
			return p.of(e.Args[0])
		}
		// A function has no more values than its arguments have together.
		combinations := 1.0
		for _, c := range rel.Reads(e) {
			combinations = min(combinations*p.of(c).domain, maxRows)
		}
		if e.Func == rel.Extract {
			combinations = min(combinations, 60)
		}
		s.domain = min(s.domain, combinations)
	}
	return s
}

func (e *Estimator) setProfile(n *rel.SetOp) profile {
	left, right := e.profile(n.Left), e.profile(n.Right)
	p := profile{left.rows, map[rel.ColumnID]spread{}}
	lefts, rights := n.Left.Columns(), n.Right.Columns()
	for i, c := range n.Output {
		s, other := left.of(lefts[i]), right.of(rights[i])
		if n.Kind == rel.Union {
			s = spread{domain: s.domain + other.domain, guessed: true, tableRows: s.tableRows + other.tableRows, width: max(s.width, other.width)}
		}
		p.columns[c.ID] = s
	}
	switch n.Kind {
	case rel.Union:
		p.rows += right.rows
	case rel.Intersect:
		p.rows = min(p.rows, right.rows)
	}
	return p
}

// beside returns the profile of all pairs of rows.
func (p profile) beside(other profile) profile {
	both := profile{p.rows * other.rows, make(map[rel.ColumnID]spread, len(p.columns)+len(other.columns))}
	maps.Copy(both.columns, p.columns)
	maps.Copy(both.columns, other.columns)
	return both
}

func joinProfile(n *rel.Join, left, right profile) profile {
	keys, rest := rel.SplitJoin(n.Matching(), n.Left.Columns(), n.Right.Columns())
	p := left.beside(right)
	var pairs []keyPair
	matched := 1.0 // the share of left rows whose keys are on the right
	for _, key := range keys {
		l, r := left.of(key.Left), right.of(key.Right)
		if r.groups && n.Kind == rel.Semi {
			right.rows *= r.sharing(l) / r.domain // so that a HAVING keeps its share
		}
		l.domain, r.domain = l.sharing(r), r.sharing(l)
		if l.reduced || r.reduced {
			l.domain, r.domain = left.distinct(l), right.distinct(r)
		}
		pairs = append(pairs, keyPair{l, r})
		matched = min(matched, right.distinct(r)/max(l.domain, r.domain))
		if n.Kind == rel.Inner || n.Kind == rel.Semi {
			for _, e := range []rel.Expr{key.Left, key.Right} {
				if c, ok := e.(rel.Column); ok {
					s := p.of(c)
					s.present, s.reduced = min(left.distinct(l), right.distinct(r)), n.Kind == rel.Semi
					if n.Kind == rel.Inner {
						s.tableRows = max(l.tableRows, r.tableRows)
					}
					p.columns[c.ID] = s
				}
			}
		}
	}
	p.rows *= p.selectivity(rest) / keyDomain(pairs)
	matched = min(matched, p.rows/left.rows)
	switch n.Kind {
	case rel.Left:
		p.rows = max(p.rows, left.rows)
	case rel.Full:
		p.rows = max(p.rows, left.rows+right.rows)
	case rel.Single, rel.Mark:
		p.rows = left.rows
	case rel.Semi:
		p.rows = left.rows * matched
	case rel.Anti:
		p.rows = left.rows * max(1-matched, someShare)
	}
	return p
}

// sharing returns the domain of a key that is joined to another. Most joins follow
// a reference, so a guess gives way to the smaller side's density of values.
func (s spread) sharing(other spread) float64 {
	if !s.guessed {
		return s.domain
	}
	if s.ranged() && other.ranged() {
		return min(s.domain, other.domain*max(1, (s.high-s.low)/(other.high-other.low)))
	}
	return min(s.domain, other.domain)
}

type keyPair struct{ left, right spread }

// keyDomain returns the number of pairs of rows for each that matches on all keys.
// The columns of one table's key are seldom independent: together they are taken
// to have no more values than the smaller table has rows.
func keyDomain(pairs []keyPair) float64 {
	product, largest, rows := 1.0, 1.0, maxRows
	for _, pair := range pairs {
		domain := max(pair.left.domain, pair.right.domain)
		product, largest = min(product*domain, maxRows), max(largest, domain)
	}
	if len(pairs) > 1 && every(pairs, func(p keyPair) bool {
		return p.left.tableRows == pairs[0].left.tableRows && p.right.tableRows == pairs[0].right.tableRows
	}) {
		rows = min(pairs[0].left.tableRows, pairs[0].right.tableRows)
	}
	return max(largest, min(product, rows))
}
