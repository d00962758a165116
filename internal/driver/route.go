package driver

import "github.com/gamelan-dataflow/gamelan/internal/graph"

// broadcastSide returns the exchange that every task of an operator reads whole,
// if the operator is a join that has one.
func (a *Action) broadcastSide(op *graph.Operator) (*graph.Operator, error) {
	for _, edge := range op.Edges {
		if x := edge.From; x.Exchange != nil && x.Exchange.Stream != nil {
			return a.judge(x)
		}
	}
	return nil, nil
}

// needless reports whether a shuffle by key can be left out.
func (a *Action) needless(x *graph.Operator) (bool, error) {
	if a.table.stored[x.ID] != nil {
		return false, nil
	}
	return a.inPlace(x)
}

// inPlace reports whether an exchange's parent has its keys where the exchange
// would put them.
func (a *Action) inPlace(x *graph.Operator) (bool, error) {
	have := x.Edges[0].From.Layout
	if !have.Matches(x.Exchange.To) {
		return false, nil
	}
	if have.Unless == nil {
		return true, nil
	}
	broadcast, err := a.judge(have.Unless)
	return broadcast == nil, err
}

// judge returns the side of a join that is broadcast, if any, given one that may
// be. It decides once a run, so that the layout of the join's result never changes.
func (a *Action) judge(x *graph.Operator) (*graph.Operator, error) {
	build, stream := x, x.Exchange.Stream
	if x.Exchange.Reserve {
		build, stream = stream, build
	}
	// Only one side is weighed: to weigh the other is to shuffle both.
	if _, judged := a.table.broadcast[build.ID]; !judged {
		side := build
		if stream.Exchange.Reserve && a.looksSmaller(stream, build) {
			side = stream
		}
		small, err := a.provesSmall(side)
		if err != nil {
			return nil, err
		}
		a.table.judge(build.ID, false)
		a.table.judge(side.ID, small)
	}
	for _, side := range []*graph.Operator{build, stream} {
		if a.table.broadcast[side.ID] {
			return side, nil
		}
	}
	return nil, nil
}

// looksSmaller reports whether the side of a join that was expected to be the
// larger has the better chance of being broadcast.
func (a *Action) looksSmaller(stream, build *graph.Operator) bool {
	streamBytes, sifted := a.guess(stream)
	buildBytes, _ := a.guess(build)
	if buildBytes <= maxShare/64 {
		return false
	}
	hopeless := build.Exchange.Stream == nil || buildBytes > maxShare
	return 2*streamBytes < buildBytes || sifted && hopeless
}

// guess betters an exchange's estimate with the size of a cache behind it that an
// earlier action filled, and allows for rows that are sifted out on the way.
func (a *Action) guess(x *graph.Operator) (bytes int64, sifted bool) {
	bytes = x.Estimate
	for op := x; len(op.Edges) == 1; {
		op = op.Edges[0].From
		if s := a.table.stored[op.ID]; s != nil && s.Action < a.position && (s.life == graph.Cached || s.life == graph.Checkpointed) {
			bytes = s.first().RawBytes
			break
		}
		sifted = sifted || op.Sifts
	}
	if sifted {
		bytes /= 8
	}
	return bytes, sifted
}

// provesSmall shuffles one side of a join ahead of the other, and weighs it.
func (a *Action) provesSmall(x *graph.Operator) (bool, error) {
	stream := x.Exchange.Stream
	if stream == nil {
		return false, nil
	}
	if streamInPlace, err := a.inPlace(stream); streamInPlace || err != nil {
		return false, err
	}
	// Weighing costs a side that is in place a shuffle, so it must look small.
	if inPlace, err := a.inPlace(x); err != nil || inPlace && x.Estimate > min(a.share/8, stream.Estimate/4) {
		return false, err
	}
	s, err := a.stageFor(x)
	if err != nil {
		return false, err
	}
	w, err := a.weigh(s)
	if err != nil {
		return false, err
	}
	// Every executor builds the whole index, which pays only if the index is
	// slight or spares the shuffle of something much larger.
	index := w.bytes + w.rows*x.Exchange.RowCost
	return index <= a.share/8 || index <= a.share && w.bytes <= stream.Estimate/4, nil
}
