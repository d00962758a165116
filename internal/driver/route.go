package driver

import (
	"github.com/gamelan-dataflow/gamelan/internal/graph"
	"github.com/gamelan-dataflow/gamelan/lineage"
)

// route says what becomes of a shuffle by key: whether every task reads all of
// it, or whether it is needless because its keys are in place.
func (a *Action) route(x *graph.Operator) (broadcast, needless bool, err error) {
	if broadcast, err = a.broadcasts(x); broadcast || err != nil || a.table.stored[x.ID] != nil {
		return broadcast, false, err
	}
	needless, err = a.inPlace(x)
	return false, needless, err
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
	broadcast, err := a.broadcasts(have.Unless)
	return !broadcast, err
}

// broadcasts judges a join's build side, once a run, so that the layout of the
// join's result never changes.
func (a *Action) broadcasts(x *graph.Operator) (bool, error) {
	if x.Exchange.Stream == nil {
		return false, nil
	}
	small, judged := a.table.broadcast[x.ID]
	if judged {
		return small, nil
	}
	small, err := a.provesSmall(x)
	if err == nil {
		a.table.judge(x.ID, small)
	}
	return small, err
}

// provesSmall shuffles a join's build side ahead of the other, and weighs it.
func (a *Action) provesSmall(x *graph.Operator) (bool, error) {
	stream := x.Exchange.Stream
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
	if _, err := a.step(nil, lineage.Want{Stage: s.ID}); err != nil {
		return false, err
	}
	// Every executor builds the whole index, which pays only if the index is
	// slight or spares the shuffle of something much larger.
	usage := s.first()
	index := usage.RawBytes + usage.Rows*x.Exchange.RowCost
	return index <= a.share/8 || index <= a.share && usage.RawBytes <= stream.Estimate/4, nil
}
