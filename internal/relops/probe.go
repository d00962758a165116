package relops

import (
	"errors"
	"math"
	"slices"

	"github.com/gamelan-dataflow/gamelan/internal/batch"
	"github.com/gamelan-dataflow/gamelan/internal/eval"
	"github.com/gamelan-dataflow/gamelan/internal/keyed"
	"github.com/gamelan-dataflow/gamelan/internal/rel"
)

var errSecondRow = errors.New("more than one row returned by a subquery used as an expression")

// verdict is the three-valued OR over a row's matches so far: their greatest.
type verdict = int64

const (
	isFalse verdict = iota
	isNull
	isTrue
)

// prober is one task's use of an index.
type prober struct {
	worker
	*join
	*built
	emit       sink
	cond, vote *eval.Expr // the join's rest and test
	lookup     keyed.Lookup
	ofBuild    []verdict // if the build side's rows have a fate

	// The batch being matched, and pairs of its rows and the index's that wait.
	batch          batch.Batch
	ofProbe        []verdict
	probes, builds []int32
	most           int
	active, chosen []int32
}

func (j *join) newProber(w worker, b *built, emit sink) *prober {
	p := &prober{worker: w, join: j, built: b, emit: emit, cond: w.compile(j.rest, j.checked.columns), vote: w.compile(j.test, j.checked.columns)}
	if j.build.fate != dropped {
		p.ofBuild = make([]verdict, b.rows.Len)
	}
	return p
}

// match gives a batch's pairs, if the join does, and raises its rows' verdicts.
func (p *prober) match(b batch.Batch, verdicts []verdict) {
	if p.rows.Len == 0 {
		return
	}
	ids := p.built.index.Find(&p.lookup, pick(b, p.probe.at))
	active, n := slices.Grow(p.active[:0], b.Len)[:b.Len], 0
	for row, id := range ids {
		active[n] = int32(row)
		n += int(^uint32(id) >> 31) // counts those that were found, without a branch
	}
	p.active, p.batch, p.ofProbe = active[:n], b, verdicts
	p.most = rowsThatFit(p.widest + widest(b))

	switch unique := p.built.index.Unique(); {
	case !p.pairs && p.cond == nil && p.vote == nil:
		p.matchKeys(ids)
	case unique != nil && p.most == batch.Rows:
		p.probes, p.builds = append(p.probes, p.active...), slices.Grow(p.builds, n)[:n]
		for i, row := range p.active {
			p.builds[i] = unique[ids[row]]
		}
		p.flush()
	case p.pairs || p.ofBuild != nil:
		p.offer(ids, 0, math.MaxInt32)
	default:
		// One true pair settles a row, so its candidates are tried a few at a time.
		for from, to := 0, 1; len(p.active) > 0; from, to = to, 4*to {
			p.offer(ids, from, to)
			p.active = slices.DeleteFunc(p.active, func(row int32) bool {
				return verdicts[row] == isTrue || len(p.built.index.Rows(ids[row])) <= to
			})
		}
	}
}

// matchKeys is match where equal keys are all it takes, and no pairs are given.
func (p *prober) matchKeys(ids []int32) {
	for _, row := range p.active {
		rows := p.built.index.Rows(ids[row])
		if len(rows) == 0 {
			continue
		}
		if p.ofProbe[row] = isTrue; p.ofBuild != nil && p.ofBuild[rows[0]] != isTrue {
			for _, match := range rows {
				p.ofBuild[match] = isTrue
			}
		}
	}
}

// offer tries each active row with its candidates in [from, to).
func (p *prober) offer(ids []int32, from, to int) {
	skipsSettled := !p.pairs && p.ofBuild != nil
	for _, row := range p.active {
		rows := p.built.index.Rows(ids[row])
		for _, match := range rows[from:min(to, len(rows))] {
			if skipsSettled && p.ofBuild[match] == isTrue {
				continue
			}
			if p.probes, p.builds = append(p.probes, row), append(p.builds, match); len(p.probes) == p.most {
				p.flush()
			}
		}
	}
	p.flush()
}

// flush judges the pairs that wait.
func (p *prober) flush() {
	if p.t.Poll(); p.cond != nil && len(p.probes) > 0 {
		p.chosen = p.selectRows(p.cond, p.paired(p.checked), p.chosen)
		for i, pair := range p.chosen {
			p.probes[i], p.builds[i] = p.probes[pair], p.builds[pair]
		}
		p.probes, p.builds = p.probes[:len(p.chosen)], p.builds[:len(p.chosen)]
	}
	if len(p.probes) == 0 {
		return
	}
	var votes *batch.Vector
	if p.vote != nil {
		votes = p.eval(p.vote, p.paired(p.checked))
	}
	p.raise(p.probe.fate, p.ofProbe, p.probes, votes)
	p.raise(p.build.fate, p.ofBuild, p.builds, votes)
	if p.pairs {
		p.emit(p.paired(p.output))
	}
	p.probes, p.builds = p.probes[:0], p.builds[:0]
}

// raise takes the votes of pairs, which are true if nil, into one side's verdicts.
func (p *prober) raise(f fate, verdicts []verdict, rows []int32, votes *batch.Vector) {
	if f == dropped {
		return
	}
	for i, row := range rows {
		switch {
		case f == paddedOnce && verdicts[row] == isTrue:
			p.check(errSecondRow)
		case votes != nil && votes.Null(i):
			verdicts[row] = max(verdicts[row], isNull)
		case votes == nil || votes.Ints[i] != 0:
			verdicts[row] = isTrue
		}
	}
}

// paired returns some columns of the pairs that wait.
func (p *prober) paired(l layout) batch.Batch {
	probes := pick(p.batch, l.probe)
	whole := len(p.probes) == probes.Len
	for i := 0; whole && i < len(p.probes); i++ {
		whole = p.probes[i] == int32(i)
	}
	if !whole {
		probes = probes.Take(p.probes)
	}
	return beside(probes, pick(p.rows, l.build).Take(p.builds).Columns...)
}

// settleProbe gives the rows of a batch that has met every row of the build side.
func (p *prober) settleProbe(b batch.Batch, verdicts []verdict) {
	if p.probe.fate == dropped {
		return
	}
	if out := p.settle(p.probe.fate, pick(b, p.output.probe), verdicts); out.Len > 0 {
		p.emit(beside(out, nulls(p.output.columns[len(p.output.probe):], out.Len)...))
	}
}

// settleBuild gives the index's rows, once they have met all of the probe side.
func (p *prober) settleBuild() {
	rows, step := pick(p.rows, p.output.build), rowsThatFit(p.widest)
	for from := 0; from < len(p.ofBuild); from += step {
		to := min(from+step, rows.Len)
		if out := p.settle(p.build.fate, copyRows(rows, from, to), p.ofBuild[from:to]); out.Len > 0 {
			p.emit(beside(batch.Batch{Len: out.Len, Columns: nulls(p.output.columns[:len(p.output.probe)], out.Len)}, out.Columns...))
		}
	}
}

// settle returns what a fate makes of rows with the given verdicts.
func (p *prober) settle(f fate, b batch.Batch, verdicts []verdict) batch.Batch {
	if f == marked {
		marks := intVector(rel.Bool, make([]int64, b.Len))
		for row, v := range verdicts {
			if marks.Ints[row] = v / isTrue; v == isNull {
				marks.SetNull(row)
			}
		}
		return beside(b, marks)
	}
	wanted := isFalse
	if f == keptIfTrue {
		wanted = isTrue
	}
	p.chosen = p.chosen[:0]
	for row, v := range verdicts {
		if v == wanted {
			p.chosen = append(p.chosen, int32(row))
		}
	}
	return subset(b, p.chosen)
}

func nulls(columns []rel.Column, n int) []*batch.Vector {
	vectors := make([]*batch.Vector, len(columns))
	for i, c := range columns {
		vectors[i] = batch.Repeat(rel.Null(c.Type), n)
	}
	return vectors
}
