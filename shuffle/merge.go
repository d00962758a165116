package shuffle

import (
	"bytes"
	"math"
	"slices"
)

// Run opens a sequence of records that are in key order.
type Run func() Records

// spilledRun reads a spill file once, and then deletes it.
func spilledRun(b *block) Run {
	return func() Records { return ReadRecords(selfDeleting{b.reader()}) }
}

type selfDeleting struct{ *Reader }

func (r selfDeleting) Next(keep bool) ([]byte, int, error) {
	data, rows, err := r.Reader.Next(keep)
	if err != nil {
		r.block.free(nil)
	}
	return data, rows, err
}

// Merge merges runs. Of equal keys, those from earlier runs come first. An
// open run is taken to hold two frames and inFlight bytes more; runs that do
// not fit in memory together are merged through spill files.
func (s *Scratch) Merge(runs []Run, inFlight int64) (Records, error) {
	width := int(min(max(s.memory/(2*bufferSize+inFlight), 8), 512))
	for len(runs) > width {
		// A pass merges no more runs than it takes to get down to the width.
		var fewer []Run
		for len(runs) > 1 && len(fewer)+len(runs) > width {
			n := min(width, len(runs), len(fewer)+len(runs)-width+1)
			b, err := s.write(mergeRuns(runs[:n]))
			if err != nil {
				return nil, err
			}
			fewer, runs = append(fewer, spilledRun(b)), runs[n:]
		}
		runs = append(fewer, runs...)
	}
	return mergeRuns(runs), nil
}

// merger is a tree of losers: node 0 holds the run with the least record, and
// every other node the run that lost the match played there.
type merger struct {
	heads   []head
	tree    []contender
	started bool
	err     error
}

type head struct {
	records    Records
	key, value []byte
	done       bool
}

type contender struct {
	prefix uint64
	run    int
}

func mergeRuns(runs []Run) Records {
	if len(runs) == 1 {
		return runs[0]()
	}
	m := &merger{heads: make([]head, len(runs))}
	for i, open := range runs {
		m.heads[i].records = open()
	}
	if len(runs) > 0 {
		m.tree = make([]contender, len(runs))
		m.tree[0] = m.play(1)
	}
	return m
}

// play fills the subtree under a node and returns its winner.
func (m *merger) play(node int) contender {
	if node >= len(m.heads) {
		return m.advance(node - len(m.heads))
	}
	winner, loser := m.play(2*node), m.play(2*node+1)
	if loser.prefix < winner.prefix || loser.prefix == winner.prefix && m.before(loser.run, winner.run) {
		winner, loser = loser, winner
	}
	m.tree[node] = loser
	return winner
}

func (m *merger) advance(run int) contender {
	h := &m.heads[run]
	var ok bool
	if h.key, h.value, ok = h.records.Next(); ok {
		return contender{prefixOf(h.key), run}
	}
	h.done = true
	if m.err == nil {
		m.err = h.records.Err()
	}
	return contender{math.MaxUint64, run}
}

// before orders two runs whose prefixes tie.
func (m *merger) before(a, b int) bool {
	x, y := &m.heads[a], &m.heads[b]
	if x.done || y.done {
		return !x.done
	}
	order := bytes.Compare(x.key, y.key)
	return order < 0 || order == 0 && a < b
}

func (m *merger) Next() (key, value []byte, ok bool) {
	tree := m.tree
	if len(tree) == 0 || m.heads[tree[0].run].done {
		return nil, nil, false
	}
	if m.started {
		winner := m.advance(tree[0].run)
		for node := (winner.run + len(tree)) / 2; node > 0; node /= 2 {
			other := tree[node]
			var swap uint64
			if other.prefix < winner.prefix {
				swap = math.MaxUint64
			}
			if other.prefix == winner.prefix && m.before(other.run, winner.run) {
				swap = math.MaxUint64
			}
			// Who wins is a coin's toss, so they trade places without a branch.
			prefix, run := (other.prefix^winner.prefix)&swap, (other.run^winner.run)&int(swap)
			tree[node] = contender{other.prefix ^ prefix, other.run ^ run}
			winner = contender{winner.prefix ^ prefix, winner.run ^ run}
		}
		tree[0] = winner
	}
	m.started = true
	h := &m.heads[tree[0].run]
	return h.key, h.value, !h.done && m.err == nil
}

func (m *merger) Err() error { return m.err }

// Groups steps through sorted records one key at a time.
type Groups struct {
	records    Records
	keyOf      func(key []byte) []byte
	group      []byte
	key, value []byte
	ok, taken  bool
	started    bool
}

// ReadGroups groups records by the leading part of their keys that keyOf
// returns, or by their whole keys if it is nil.
func ReadGroups(records Records, keyOf func(key []byte) []byte) *Groups {
	return &Groups{records: records, keyOf: keyOf, taken: true}
}

// NextGroup skips what is left of the current group and returns the next
// one's key, which lasts until the next call.
func (g *Groups) NextGroup() (key []byte, ok bool) {
	for more := g.started; more; {
		_, _, more = g.Next()
	}
	g.started = true
	if g.peek(); !g.ok {
		return nil, false
	}
	if key = g.key; g.keyOf != nil {
		key = g.keyOf(key)
	}
	g.group = append(slices.Grow(g.group[:0], 1), key...)
	return g.group, true
}

func (g *Groups) peek() {
	if g.taken {
		g.key, g.value, g.ok = g.records.Next()
		g.taken = false
	}
}

// Next returns the current group's next record.
func (g *Groups) Next() (key, value []byte, ok bool) {
	g.peek()
	if !g.ok || !bytes.HasPrefix(g.key, g.group) || g.keyOf == nil && len(g.key) != len(g.group) {
		return nil, nil, false
	}
	g.taken = true
	return g.key, g.value, true
}

// Err implements [Records].
func (g *Groups) Err() error { return g.records.Err() }
