package driver

import (
	"errors"
	"io"
	"slices"

	"github.com/gamelan-dataflow/gamelan/crossplan"
	"github.com/gamelan-dataflow/gamelan/internal/graph"
	"github.com/gamelan-dataflow/gamelan/lineage"
)

// Results is some partitions of an operator's rows, computed for the driver.
type Results struct {
	action *Action
	stage  *stage
	blocks []lineage.Block
}

// Frame is some encoded rows, which never change.
type Frame struct {
	Data []byte
	Rows int
}

// Compute computes an operator's partitions in [from, to). It replaces the
// results of an earlier call.
func (a *Action) Compute(op *graph.Operator, from, to int) (*Results, error) {
	if n := len(a.made); n > 0 && a.made[n-1].Result {
		a.table.release(a.made[n-1])
	}
	s, err := a.plan(op, true)
	if err != nil {
		return nil, err
	}
	want := lineage.Want{Stage: s.ID}
	for p := from; p < to && to-from < op.Partitions; p++ {
		want.Partitions = append(want.Partitions, p)
	}
	blocks, err := a.step(nil, want)
	return &Results{action: a, stage: s, blocks: slices.Clone(blocks)}, err
}

// Len is the number of partitions.
func (r *Results) Len() int { return len(r.blocks) }

// Size returns the rows and encoded bytes of the i'th partition.
func (r *Results) Size(i int) (rows, bytes int64) {
	return r.blocks[i].Digest.Rows, r.blocks[i].RawBytes
}

// Read returns the i'th partition whole, having it recomputed if it is lost.
// Partitions are read in order.
func (r *Results) Read(i int) ([]Frame, error) {
	a := r.action
	for range maxReads {
		frames, err := r.read(i)
		failure, lost := errors.AsType[*lineage.Failure](err)
		if a.run.Err() != nil {
			return nil, a.run.fail(err)
		} else if !lost {
			return frames, err
		}
		want := lineage.Want{Stage: r.stage.ID}
		for _, b := range r.blocks[i:] {
			want.Partitions = append(want.Partitions, b.ID.Partition)
		}
		blocks, err := a.step([]lineage.BlockID{failure.Block}, want)
		if err != nil {
			return nil, err
		}
		copy(r.blocks[i:], blocks)
	}
	return r.read(i)
}

// maxReads is how often a result is recomputed before the driver gives up on
// reading it: the fault then lies between the driver and the workers.
const maxReads = 3

func (r *Results) read(i int) ([]Frame, error) {
	run := r.action.run
	blocks := run.cluster.blocks
	if r.action.platform == crossplan.Local {
		blocks = run.local.blocks
	}
	reader := blocks.Read(run.ctx, r.blocks[i:i+1], 0, 1)
	defer reader.Close()
	var frames []Frame
	for {
		data, rows, err := reader.Next(true)
		if errors.Is(err, io.EOF) {
			return frames, nil
		} else if err != nil {
			return nil, err
		}
		frames = append(frames, Frame{data, rows})
	}
}
