package crossplan

import (
	"math"
	"slices"
)

// Impossible is the price of what cannot be done.
var Impossible = math.Inf(1)

// Costs is a graph whose nodes are each to be given one of a few platforms.
// Nodes and platforms are indexes, and prices are seconds, none negative.
type Costs struct {
	Startup []float64 // of each platform, paid once if any node is there
	Nodes   []Node    // parents first

	// Move prices bringing a parent's output to one child on another platform.
	Move func(parent, child, from, to int) float64
}

// Node is one thing to place.
type Node struct {
	Parents []int
	Work    []float64 // on each platform
}

// Solution is the cheapest placement that was found.
type Solution struct {
	On      []int
	Seconds float64 // Impossible if there is none

	// With holds, for each node and platform, the price of the cheapest placement
	// that was seen to have the node there.
	With [][]float64
}

// RunnerUp returns the next best platform for a node, and how much more the
// whole would cost with it there. ok is false if there is none.
func (s Solution) RunnerUp(node int) (platform int, extra float64, ok bool) {
	extra = Impossible
	for p, seconds := range s.With[node] {
		if p != s.On[node] && seconds-s.Seconds < extra {
			platform, extra, ok = p, max(0, seconds-s.Seconds), true
		}
	}
	return platform, extra, ok
}

// Seconds prices a placement.
func (c Costs) Seconds(on []int) (seconds float64) {
	for p, startup := range c.Startup {
		if slices.Contains(on, p) {
			seconds += startup
		}
	}
	for i, n := range c.Nodes {
		seconds += n.Work[on[i]]
		for _, parent := range n.Parents {
			seconds += c.move(parent, i, on[parent], on[i])
		}
	}
	return seconds
}

func (c Costs) move(parent, child, from, to int) float64 {
	if from == to {
		return 0
	}
	return c.Move(parent, child, from, to)
}

const (
	// maxTrials is how many placements of the shared nodes are tried one by one.
	maxTrials = 256
	// maxOptional is how many platforms are tried both with and without.
	maxOptional = 6
)

// Search finds the cheapest placement, preferring earlier platforms in a tie.
//
// Once the nodes with several children are placed, what is left is trees, which
// dynamic programming solves exactly. Up to 256 placements of those nodes are
// all tried. If they have more, each platform is tried for all of them at once.
// So the time is linear in the graph.
func Search(c Costs) Solution {
	s := newSearch(c)
	var optional []int
	for p, startup := range c.Startup {
		if s.open[p] = true; startup > 0 && len(optional) < maxOptional {
			optional = append(optional, p)
		}
	}
	for chosen := range 1 << len(optional) {
		startup := 0.0
		for bit, p := range optional {
			if s.open[p] = chosen>>bit&1 == 1; s.open[p] {
				startup += c.Startup[p]
			}
		}
		s.eachSharing(func() { s.solve(startup) })
	}
	if s.best.Seconds < Impossible {
		s.best.Seconds = c.Seconds(s.best.On)
	}
	return s.best
}

type search struct {
	Costs
	children []int // how many edges leave each node
	shared   []int
	open     []bool // the platforms of this trial
	fixed    []int  // the platform of each shared node in this trial

	// below is the least price of a node's tree, up to and with the node, by its
	// platform. above is that of all the rest.
	below, above [][]float64
	best         Solution
}

func newSearch(c Costs) *search {
	n, platforms := len(c.Nodes), len(c.Startup)
	s := &search{
		Costs: c, children: make([]int, n), open: make([]bool, platforms), fixed: make([]int, n),
		below: grid(n, platforms), above: grid(n, platforms),
		best: Solution{On: make([]int, n), Seconds: Impossible, With: grid(n, platforms)},
	}
	for _, node := range c.Nodes {
		for _, parent := range node.Parents {
			if s.children[parent]++; s.children[parent] == 2 {
				s.shared = append(s.shared, parent)
			}
		}
	}
	return s
}

func grid(rows, columns int) [][]float64 {
	cells := slices.Repeat([]float64{Impossible}, rows*columns)
	return slices.AppendSeq(make([][]float64, 0, rows), slices.Chunk(cells, columns))
}

// eachSharing calls try with each placement of the shared nodes that is to be tried.
func (s *search) eachSharing(try func()) {
	choices, trials := make([][]int, len(s.shared)), 1
	for i, node := range s.shared {
		for p, work := range s.Nodes[node].Work {
			if s.open[p] && work < Impossible {
				choices[i] = append(choices[i], p)
			}
		}
		trials = min(trials*len(choices[i]), maxTrials+1)
	}
	if trials > maxTrials {
		s.eachPlatform(choices, try)
		return
	}
	for trial := range trials {
		for i, node := range s.shared {
			s.fixed[node], trial = choices[i][trial%len(choices[i])], trial/len(choices[i])
		}
		try()
	}
}

func (s *search) eachPlatform(choices [][]int, try func()) {
	for p := range s.open {
		for i, node := range s.shared {
			if s.fixed[node] = choices[i][0]; slices.Contains(choices[i], p) {
				s.fixed[node] = p
			}
		}
		try()
	}
}

// reach returns the best platform for a parent whose child is on a given one, and
// what the parent then adds to the child's tree.
func (s *search) reach(parent, child, to int) (from int, seconds float64) {
	if s.children[parent] > 1 {
		return s.fixed[parent], s.move(parent, child, s.fixed[parent], to)
	}
	from, seconds = to, s.below[parent][to]
	for p, below := range s.below[parent] {
		if below < seconds {
			if moved := below + s.move(parent, child, p, to); moved < seconds {
				from, seconds = p, moved
			}
		}
	}
	return from, seconds
}

// solve places the trees that the shared nodes leave.
func (s *search) solve(startup float64) {
	total := startup
	for i, node := range s.Nodes {
		for p, work := range node.Work {
			if !s.open[p] || s.children[i] > 1 && s.fixed[i] != p {
				work = Impossible
			}
			for j := 0; j < len(node.Parents) && work < Impossible; j++ {
				_, seconds := s.reach(node.Parents[j], i, p)
				work += seconds
			}
			s.below[i][p] = work
		}
		if s.children[i] != 1 {
			total += slices.Min(s.below[i])
		}
	}
	if total == Impossible {
		return
	}
	s.priceAlternatives(total)
	if total >= s.best.Seconds {
		return
	}
	s.best.Seconds = total
	for i, node := range slices.Backward(s.Nodes) {
		if s.children[i] != 1 {
			s.best.On[i] = slices.Index(s.below[i], slices.Min(s.below[i]))
		}
		for _, parent := range node.Parents {
			s.best.On[parent], _ = s.reach(parent, i, s.best.On[i])
		}
	}
}

// priceAlternatives goes down the trees, to find what each node would cost elsewhere.
func (s *search) priceAlternatives(total float64) {
	for i, node := range slices.Backward(s.Nodes) {
		for p, below := range s.below[i] {
			if s.children[i] != 1 {
				s.above[i][p] = total - slices.Min(s.below[i])
			}
			s.best.With[i][p] = min(s.best.With[i][p], below+s.above[i][p])
		}
		for _, parent := range node.Parents {
			for from := range s.open {
				s.above[parent][from] = Impossible
			}
			for to, below := range s.below[i] {
				if below == Impossible || s.children[parent] > 1 {
					continue
				}
				_, part := s.reach(parent, i, to)
				for from := range s.open {
					s.above[parent][from] = min(s.above[parent][from], s.above[i][to]+below-part+s.move(parent, i, from, to))
				}
			}
		}
	}
}
