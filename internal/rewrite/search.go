package rewrite

// maxExhaustive is the most members for which every order is weighed.
const maxExhaustive = 10

// search returns the order with the fewest cross products, and of those the cheapest
// that it finds.
func (r *region) search() *tree {
	if len(r.members) <= maxExhaustive {
		return r.exhaustive()
	}
	return r.greedy()
}

// cheaper compares costs, taking those that differ by rounding to be equal: a
// driver and its executors may round differently, and must agree.
func cheaper(a, b float64) bool { return a < b*(1-1e-9) }

// exhaustive finds the best tree of each subset from those of its parts.
func (r *region) exhaustive() *tree {
	best := make([]*tree, 1<<len(r.members))
	for i := range r.members {
		best[1<<i] = r.leaf(i)
	}
	for set := 1; set < len(best); set++ {
		if best[set] != nil {
			continue
		}
		rows := r.rowsOf(memberSet{uint64(set)})
		var winner tree
		for part := (set - 1) & set; part > set^part; part = (part - 1) & set {
			a, b := best[set^part], best[part]
			if a == nil || b == nil || winner.left != nil && a.crosses+b.crosses > winner.crosses {
				continue
			}
			t, ok := r.combine(a, b, rows)
			if ok && (winner.left == nil || t.crosses < winner.crosses || t.crosses == winner.crosses && cheaper(t.cost, winner.cost)) {
				winner = t
			}
		}
		if winner.left != nil {
			best[set] = &winner
		}
	}
	return best[len(best)-1]
}

// greedy again and again joins the two trees whose result is the smallest.
func (r *region) greedy() *tree {
	var trees, candidates []*tree
	add := func(t *tree) {
		for _, other := range trees {
			if joined, ok := r.combine(other, t, r.rowsOf(other.members.with(t.members))); ok {
				candidates = append(candidates, &joined)
			}
		}
		trees = append(trees, t)
	}
	for i := range r.members {
		add(r.leaf(i))
	}
	crosses := func(t *tree) int { return t.crosses - t.left.crosses - t.right.crosses }
	size := func(t *tree) float64 {
		if t.database != "" {
			return t.rows / fetchCost
		}
		return t.rows
	}
	for len(trees) > 1 {
		next := candidates[0]
		for _, t := range candidates[1:] {
			if crosses(t) < crosses(next) || crosses(t) == crosses(next) && cheaper(size(t), size(next)) {
				next = t
			}
		}
		unused := func(t *tree) bool { return t != next.left && t != next.right }
		trees = those(trees, unused)
		candidates = those(candidates, func(t *tree) bool { return unused(t.left) && unused(t.right) })
		add(next)
	}
	return trees[0]
}
