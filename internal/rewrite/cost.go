package rewrite

import (
	"maps"
	"math"
	"slices"

	"github.com/gamelan-dataflow/gamelan/internal/rel"
)

// overlap corrects the estimate of two members that share several classes.
type overlap struct {
	earlier, later int
	factor         float64
}

// measure estimates each member, link and key.
func (r *region) measure() {
	all := profile{1, map[rel.ColumnID]spread{}}
	for i := range r.members {
		m := &r.members[i]
		p, columns := r.profile(m.node), m.node.Columns()
		m.rows, m.factor, m.width, m.database = p.rows, p.rows, p.width(columns), databaseOf(m.node)
		all.rows = max(all.rows, p.rows)
		maps.Copy(all.columns, p.columns)
		for _, c := range columns {
			all.columns[c.ID] = p.of(c)
		}
		if m.join != nil {
			m.factor = r.profile(m.join).rows / r.profile(m.join.Left).rows
			keys, _ := rel.SplitJoin(m.join.Matching(), m.join.Left.Columns(), columns)
			m.keyed = len(keys) > 0
		}
	}
	for i := range r.links {
		r.links[i].share = all.selectivity(r.links[i].Expr)
	}
	shared := map[[2]int][]keyPair{}
	for _, keys := range r.keys {
		for i := range keys {
			keys[i].spread = all.of(keys[i].column)
			for _, other := range keys {
				keys[i].domain = keys[i].sharing(all.of(other.column))
			}
			for _, other := range keys[:i] {
				pair := [2]int{min(other.member, keys[i].member), max(other.member, keys[i].member)}
				shared[pair] = append(shared[pair], keyPair{other.spread, keys[i].spread})
			}
		}
	}
	for later := range r.members {
		for earlier := range later {
			if pairs := shared[[2]int{earlier, later}]; len(pairs) > 1 {
				factor := 1 / keyDomain(pairs)
				for _, pair := range pairs {
					factor *= max(pair.left.domain, pair.right.domain)
				}
				r.overlap = append(r.overlap, overlap{earlier, later, min(factor, maxRows)})
			}
		}
	}
}

// databaseOf names the database that holds all of a plan's tables, if one does.
func databaseOf(n rel.Node) string {
	var names []string
	rel.Walk(n, func(n rel.Node) bool {
		if scan, ok := n.(*rel.Scan); ok {
			name := ""
			if source, ok := scan.Source.(interface{ Database() string }); ok {
				name = source.Database()
			}
			names = append(names, name)
		}
		return true
	})
	if names = slices.Compact(names); len(names) != 1 {
		return ""
	}
	return names[0]
}

// rowsOf estimates the join of some members. It does not depend on their order, so
// that the search cannot pick an order for its errors.
func (r *region) rowsOf(s memberSet) float64 {
	var rows product
	for i := range r.members {
		if s.has(i) {
			rows.times(r.members[i].factor)
		}
	}
	for i := range r.links {
		if r.links[i].reads.within(s) {
			rows.times(r.links[i].share)
		}
	}
	for _, keys := range r.keys {
		smallest := 0.0
		for i := range keys {
			switch domain := keys[i].domain; {
			case !s.has(keys[i].member):
			case smallest == 0:
				smallest = domain
			default:
				rows.times(1 / max(smallest, domain))
				smallest = min(smallest, domain)
			}
		}
	}
	corrected := -1
	for _, o := range r.overlap {
		if o.later != corrected && s.has(o.earlier) && s.has(o.later) {
			rows.times(o.factor)
			corrected = o.later
		}
	}
	return min(max(rows.value(), 1), maxRows)
}

// product multiplies more factors than a float's range allows. Logarithms would
// round differently between processors, and so might order joins differently.
type product struct {
	fraction float64 // 0 before the first factor
	exponent int
}

func (p *product) times(factor float64) {
	if p.fraction == 0 {
		p.fraction = 1
	}
	fraction, exponent := math.Frexp(p.fraction * max(factor, 1/maxRows))
	p.fraction, p.exponent = fraction, p.exponent+exponent
}

func (p *product) value() float64 { return math.Ldexp(p.fraction, p.exponent) }

// tree is an order in which to join some members.
type tree struct {
	members     memberSet
	left, right *tree // nil for one member
	dependent   bool  // it is one dependent member
	database    string

	rows, width float64
	crosses     int     // joins with no condition
	cost        float64 // in rows handled
}

func (r *region) leaf(i int) *tree {
	m := &r.members[i]
	return &tree{members: only(i), dependent: m.join != nil, database: m.database, rows: m.rows, width: m.width}
}

// Costs of a row, against that of probing with one.
const (
	buildCost    = 3
	fetchCost    = 10  // out of a database
	databaseCost = 0.5 // of work within one, which has its indexes
	bytesPerCost = 64  // of a row that is held or written
)

// combine returns the join of two trees, which has so many rows, if there is one.
func (r *region) combine(a, b *tree, rows float64) (tree, bool) {
	if a.dependent {
		a, b = b, a
	}
	t := tree{members: a.members.with(b.members), left: a, right: b, rows: rows, width: a.width + b.width}
	keyed, linked := r.connection(a.members, b.members)
	if b.dependent {
		m := &r.members[b.members.first()]
		if a.dependent || !m.needs.within(a.members) {
			return t, false
		}
		keyed, linked = m.keyed, true
		if m.join.Kind != rel.Left && m.join.Kind != rel.Single {
			t.width = a.width
		}
	}
	if t.crosses = a.crosses + b.crosses; !linked {
		t.crosses++
	}
	volume := func(t *tree) float64 { return t.rows * (1 + t.width/bytesPerCost) }
	work := buildCost*min(volume(a), volume(b)) + max(a.rows, b.rows) + volume(&t)
	if !keyed {
		work += a.rows * b.rows
	}
	if a.database != "" && a.database == b.database {
		t.database, work = a.database, work*databaseCost
	} else {
		for _, side := range [...]*tree{a, b} {
			if side.database != "" {
				work += fetchCost * side.rows
			}
		}
	}
	t.cost = a.cost + b.cost + work
	return t, true
}

// connection reports whether two sets are joined by an equality, and by any term.
func (r *region) connection(a, b memberSet) (keyed, linked bool) {
	for _, keys := range r.keys {
		if keyIn(keys, a) != nil && keyIn(keys, b) != nil {
			return true, true
		}
	}
	for i := range r.links {
		if l := &r.links[i]; l.joins(a, b) {
			linked = true
			x, y := l.sides[0], l.sides[1]
			keyed = keyed || !x.empty() && (x.within(a) && y.within(b) || x.within(b) && y.within(a))
		}
	}
	return keyed, linked
}
