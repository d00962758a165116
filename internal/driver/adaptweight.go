package driver

import "github.com/gamelan-dataflow/gamelan/lineage"

// weight is what the planner keeps of a finished stage's blocks.
type weight struct {
	rows, bytes int64
	fullest     [][]lineage.Segment // by block
}

// weigh has all of a stage's blocks made, and sums them up.
func (a *Action) weigh(s *stage) (*weight, error) {
	if s.weight != nil {
		return s.weight, nil
	}
	blocks, err := a.step(nil, lineage.Want{Stage: s.ID})
	if err != nil {
		return nil, err
	}
	s.weight = &weight{fullest: make([][]lineage.Segment, len(blocks))}
	for i, b := range blocks {
		s.weight.rows += b.Digest.Rows
		s.weight.bytes += b.RawBytes
		s.weight.fullest[i] = b.Fullest
	}
	return s.weight, nil
}
