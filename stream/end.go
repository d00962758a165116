package stream

import (
	"context"

	"github.com/gamelan-dataflow/gamelan/internal/bridge"
	"github.com/gamelan-dataflow/gamelan/internal/stateops"
	"github.com/gamelan-dataflow/gamelan/internal/statestore"
	"github.com/gamelan-dataflow/gamelan/rdd"
)

// end writes the batch's state, commits, and delivers. Package callsite gives
// the calls in this file a site that is the same in a driver and an executor.
func (b *Batch) end() error {
	if b.mistake != nil {
		return b.mistake
	}
	states, err := b.writeState()
	if err != nil {
		return err
	}
	var sinks []string
	for _, s := range b.sinks {
		sinks = append(sinks, s.name)
	}
	if _, err := rdd.Once(b.c, func(ctx context.Context) (rdd.None, error) {
		return rdd.None{}, runnerOf(ctx).commit(ctx, states, sinks)
	}); err != nil {
		return err
	}
	for _, s := range b.sinks {
		if err := b.deliver(s); err != nil {
			return err
		}
	}
	return nil
}

// writeState writes a run for each state, in one action, and returns the states
// as they then are.
func (b *Batch) writeState() (map[string]statestore.State, error) {
	if len(b.states) == 0 {
		return nil, nil
	}
	var writes []rdd.Dataset[stateops.Receipt]
	for _, s := range b.states {
		writes = append(writes, bridge.Dataset(b.c, s.stored.Write(s.name, s.stored.Table.Kept(), b.Target)))
	}
	if len(writes) > 1 {
		writes[0] = writes[0].Union(writes[1:]...)
	}
	receipts, err := writes[0].Collect()
	states := map[string]statestore.State{}
	for _, s := range b.states {
		var run statestore.Run
		for _, r := range receipts {
			if r.State == s.name {
				run, s.after.Keys = append(run, r.Run...), s.after.Keys+r.Added
			}
		}
		s.after.Table = s.stored.Table.Replace(s.stored.Table.Kept(), run)
		states[s.name] = s.after
	}
	return states, err
}
