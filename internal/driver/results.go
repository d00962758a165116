package driver

import (
	"errors"
	"fmt"
	"io"
	"slices"
	"time"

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
	a.wave = [2]int{from, to}
	s, want, err := a.planResult(op, from, to)
	if err != nil {
		return nil, err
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

// Read passes the i'th partition's frames to yield until that returns false,
// having the partition recomputed if it is lost. Partitions are read in order.
func (r *Results) Read(i int, yield func(Frame) bool) error {
	a := r.action
	given := 0 // rows
	for reads := 0; ; reads++ {
		before := r.blocks[i].Digest
		err := r.read(i, &given, yield)
		failure, lost := errors.AsType[*lineage.Failure](err)
		if a.run.Err() != nil {
			return a.run.fail(err)
		} else if !lost || reads == maxReads {
			return err
		}
		want := lineage.Want{Stage: r.stage.ID}
		for _, b := range r.blocks[i:] {
			want.Partitions = append(want.Partitions, b.ID.Partition)
		}
		blocks, err := a.step([]lineage.BlockID{failure.Block}, want)
		if err != nil {
			return err
		}
		if copy(r.blocks[i:], blocks); given > 0 && r.blocks[i].Digest != before {
			return &lineage.Failure{Kind: lineage.Diverged, Message: fmt.Sprintf(
				"partition %d was lost after some of its rows had been used, and came out differently when computed again", r.blocks[i].ID.Partition)}
		}
	}
}

// maxReads is how often a result is recomputed before the driver gives up on
// reading it: the fault then lies between the driver and the workers.
const maxReads = 3

// heldBytes is how much of a partition is read before any of it is used. One
// that is no larger may be lost at any time, and still come out differently.
const heldBytes = 16 << 20

// read yields the frames that follow the rows given so far, and counts theirs.
func (r *Results) read(i int, given *int, yield func(Frame) bool) error {
	run := r.action.run
	blocks, crossing := run.cluster.blocks, &meter{}
	if r.stage.holds(crossplan.Local, r.blocks[i].ID.Partition) {
		blocks = run.local.blocks
	} else {
		defer run.cluster.measureLink(crossing)
	}
	reader := blocks.Read(run.ctx, r.blocks[i:i+1], 0, 1)
	defer reader.Close()
	var held []Frame
	for seen, size := 0, 0; ; {
		asked := time.Now()
		data, rows, err := reader.Next(true)
		crossing.add(int64(len(data)), asked)
		ended := errors.Is(err, io.EOF)
		if err != nil && !ended {
			return err
		}
		// Equal rows in equal order are cut into the same frames.
		if seen += rows; !ended && seen > *given {
			held, size = append(held, Frame{data, rows}), size+len(data)
		}
		if !ended && size < heldBytes {
			continue
		}
		for _, frame := range held {
			if *given += frame.Rows; !yield(frame) {
				return nil
			}
		}
		if held, size = nil, 0; ended {
			return nil
		}
	}
}
