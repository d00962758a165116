package driver

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"maps"
	"slices"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/gamelan-dataflow/gamelan/crossplan"
	"github.com/gamelan-dataflow/gamelan/lineage"
)

// describe returns blocks that have been made, each from an engine that holds it.
func (a *Action) describe(s *stage, partitions []int, lost []lineage.BlockID) ([]lineage.Block, error) {
	blocks := make([]lineage.Block, len(partitions))
	for _, on := range crossplan.Engines {
		nearest := func(p int) bool { return s.holds(crossplan.Local, p) == (on == crossplan.Local) }
		found, err := a.blocksOn(on, s,
			slices.DeleteFunc(slices.Clone(partitions), func(p int) bool { return !nearest(p) }),
			slices.DeleteFunc(slices.Clone(lost), func(id lineage.BlockID) bool { return !nearest(id.Partition) }))
		if err != nil {
			return nil, err
		}
		for i, p := range partitions {
			if nearest(p) {
				blocks[i], found = found[0], found[1:]
			}
		}
	}
	return blocks, nil
}

// blocksOn describes some of an engine's blocks. Those that are lost are made again.
func (a *Action) blocksOn(on crossplan.Platform, s *stage, partitions []int, lost []lineage.BlockID) ([]lineage.Block, error) {
	switch last := a.answers[s]; {
	case len(partitions) == 0:
		return nil, nil
	case len(lost) > 0:
	case on == crossplan.Cluster && slices.Equal(last.partitions, partitions):
		return last.blocks, nil
	case on == crossplan.Local:
		if blocks, ok := a.run.local.held(s.ID, partitions); ok {
			return blocks, nil
		}
	}
	if err := a.enter(on); err != nil {
		return nil, err
	}
	return a.submit(on, lineage.Step{Lost: lost, Want: []lineage.Want{wantOf(s, partitions)}}, nil)
}

// copyInputs gives an engine its first copies of the blocks that a batch reads, for its
// next step to adopt. After an error there is no such step, so it holds none of them.
func (a *Action) copyInputs(to crossplan.Platform, batch []chore) (copies []lineage.Block, _ error) {
	lacking := map[*stage][]int{}
	for _, c := range batch {
		for i, input := range c.inputs {
			lacking[input] = append(lacking[input], slices.DeleteFunc(c.reads(i), func(p int) bool { return input.holders[p] != heldBy(to.Other()) })...)
		}
	}
	for _, s := range slices.SortedFunc(maps.Keys(lacking), func(x, y *stage) int { return cmp.Compare(x.ID, y.ID) }) {
		slices.Sort(lacking[s])
		blocks, err := a.copyBlocks(to, s, slices.Compact(lacking[s]))
		if err != nil {
			return nil, err
		}
		copies = append(copies, blocks...)
	}
	for _, b := range copies {
		s := a.table.byID[b.ID.Stage]
		s.holders[b.ID.Partition] |= heldBy(to)
		at := s.at.On(to)
		at.copies++
		at.repeated.Rows += b.Digest.Rows
		at.repeated.Bytes += b.Bytes
		at.repeated.RawBytes += b.RawBytes
	}
	return copies, nil
}

// copyAgain gives an engine the blocks that it may lack for some wants, one being of a
// stage that it cannot make.
func (a *Action) copyAgain(to crossplan.Platform, lost *stage, wants []lineage.Want) (copies []lineage.Block, _ error) {
	if to == crossplan.Local {
		return a.copyBlocks(to, lost, slices.DeleteFunc(lost.listed(nil), func(p int) bool { return !lost.holds(to, p) }))
	}
	// A recovery may reach blocks that the cluster never had. It needs them all at
	// once, since a step that fails drops the copies of released stages.
	for _, s := range a.table.foreignBehind(wants) {
		blocks, err := a.copyBlocks(to, s, slices.DeleteFunc(s.listed(nil), func(p int) bool {
			_, exists := a.run.local.held(s.ID, []int{p})
			return !exists
		}))
		if err != nil {
			return nil, err
		}
		copies = append(copies, blocks...)
	}
	return copies, nil
}

// copiesAtOnce hides the link's latency.
const copiesAtOnce = 8

// copyBlocks copies from the other engine, which makes again what it has lost.
func (a *Action) copyBlocks(to crossplan.Platform, s *stage, partitions []int) ([]lineage.Block, error) {
	r := a.run
	copies := make([]lineage.Block, len(partitions))
	var lost []lineage.BlockID
	for reads := 0; len(partitions) > 0; reads++ {
		blocks, err := a.blocksOn(to.Other(), s, partitions, lost)
		if err != nil {
			return nil, err
		}
		var group errgroup.Group
		group.SetLimit(copiesAtOnce)
		errs, started, bytes := make([]error, len(blocks)), time.Now(), int64(0)
		for i, b := range blocks {
			if copies[i].ID != b.ID {
				bytes += b.RawBytes
				group.Go(func() error {
					copies[i], errs[i] = r.copyBlock(to, b)
					return errs[i]
				})
			}
		}
		if err = group.Wait(); err == nil {
			r.cluster.measureLink(&meter{bytes, time.Since(started)})
			break
		} else if r.Err() != nil || to == crossplan.Cluster || reads == maxReads {
			return nil, r.fail(fmt.Errorf("copying the output of %s to %s: %w", s.Name, to, err))
		}
		lost = nil
		for i, b := range blocks {
			if errs[i] != nil {
				lost = append(lost, b.ID)
			}
		}
	}
	return copies, nil
}

func (r *Run) copyBlock(to crossplan.Platform, b lineage.Block) (_ lineage.Block, err error) {
	job, store := r.cluster.job, r.local.blocks.Store
	switch {
	case b.Worker == "": // either engine can read it
	case to == crossplan.Cluster:
		b.Worker, err = job.Put(r.ctx, b.ID, func(w io.Writer) error { return store.Export(w, b.ID) })
	default:
		var stream io.ReadCloser
		if stream, err = job.Get(r.ctx, b.Worker, b.ID); err == nil {
			err = errors.Join(store.Import(b.ID, stream), stream.Close())
		}
		b.Worker = localWorker
	}
	if err != nil {
		return lineage.Block{}, err
	}
	return b, nil
}

// compareCopies fails the run if the cluster has made a block again, with other
// rows than the copy that local tasks read. Its scheduler knows nothing of those.
func (a *Action) compareCopies() error {
	for _, s := range a.made {
		reruns := s.at.Cluster.usage.Reruns
		if s.released || reruns == s.checked || s.at.Local.spec == nil {
			continue
		}
		both := slices.DeleteFunc(s.listed(nil), func(p int) bool { return !s.holds(crossplan.Local, p) || !s.holds(crossplan.Cluster, p) })
		here, _ := a.run.local.held(s.ID, both)
		there, err := a.blocksOn(crossplan.Cluster, s, both, nil)
		if s.checked = s.at.Cluster.usage.Reruns; err != nil {
			return err
		}
		for i, b := range here {
			if !b.Digest.SameRows(there[i].Digest) {
				return a.run.fail(&lineage.Failure{Kind: lineage.Diverged, Message: fmt.Sprintf(
					"%s: its rows came out differently when recomputed (partition %d), and the driver holds the first ones; "+
						"functions must be deterministic, or else be followed by Checkpoint", s.Name, both[i])})
			}
		}
	}
	return nil
}
