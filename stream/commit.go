package stream

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/gamelan-dataflow/gamelan/internal/output"
	"github.com/gamelan-dataflow/gamelan/internal/statestore"
)

// commit logs the current batch, whose state and output are staged, and publishes
// its files. Sources and states that it did not use stay as they are.
func (r *runner) commit(ctx context.Context, states map[string]statestore.State, sinks []string) error {
	if err := r.checkOutputs(ctx, sinks); err != nil {
		return err
	}
	next := r.record
	next.Batch, next.Committed, next.Outputs, next.Outboxes = next.Batch+1, time.Now().UTC(), r.current.hold.Writes, sinks
	next.Sources, next.States = map[string]statestore.Source{}, map[string]statestore.State{}
	maps.Copy(next.Sources, r.record.Sources)
	maps.Copy(next.States, r.record.States)
	for name, t := range r.current.takes {
		source, err := t.after(ctx)
		if err == nil {
			err = r.folder.Locate(source.Taken)
		}
		if next.Sources[name] = source; err != nil {
			return err
		}
	}
	for name, state := range states {
		if err := r.folder.Locate(state.Table); err != nil {
			return err
		}
		next.States[name] = state
	}
	if ctx.Err() != nil {
		return context.Cause(ctx)
	}
	if err := r.folder.Commit(ctx, next); err != nil {
		return err
	}
	r.record = next
	return r.publish(ctx)
}

// publish makes the last commit's files appear, as far as they have not.
func (r *runner) publish(ctx context.Context) error {
	outputs := output.New(r.files)
	for _, held := range r.record.Outputs {
		if err := outputs.Publish(ctx, held); err != nil {
			return fmt.Errorf("publishing batch %d in %s: %w", r.record.Batch, held.Path, err)
		}
	}
	// On a disk, parts that no longer wait have been published. S3 has no such mark.
	if slices.ContainsFunc(r.record.Outputs, func(held output.Held) bool { return held.Waiting == "" }) {
		r.record.Outputs = nil
		return r.folder.Commit(ctx, r.record)
	}
	return nil
}
