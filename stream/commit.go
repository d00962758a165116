package stream

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/gamelan-dataflow/gamelan/internal/output"
	"github.com/gamelan-dataflow/gamelan/internal/s3"
	"github.com/gamelan-dataflow/gamelan/internal/statestore"
	"github.com/gamelan-dataflow/gamelan/internal/storage"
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

// checkOutputs refuses a commit after which some output might never be published.
func (r *runner) checkOutputs(ctx context.Context, sinks []string) error {
	for _, name := range r.record.Outboxes {
		if slices.Contains(sinks, name) {
			continue
		}
		if waiting, err := r.undelivered(ctx, name); err != nil {
			return err
		} else if waiting {
			return fmt.Errorf("the sink %q has committed rows that were not delivered, and this batch has no such sink; "+
				"run a program that has it, or remove %s to give them up", name, r.folder.Outbox(name))
		}
	}
	for _, held := range r.current.hold.Writes {
		if !r.shared[held.Path] && held.Waiting != "" {
			if err := r.requireShared(ctx, held.Waiting, "the output "+held.Path); err != nil {
				return err
			}
			r.shared[held.Path] = r.detached != nil
		}
	}
	return nil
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

// admit refuses a write that would destroy the stream's state or input, or feed
// the stream its own output.
func (r *runner) admit(spec output.Spec) error {
	replaces := spec.Mode != output.Append
	if spec.Path == r.folder.Path || replaces && storage.Within(r.folder.Path, spec.Path) {
		return fmt.Errorf("cannot write %s: it holds the stream's state; write to another folder", spec.Path)
	}
	for _, f := range r.feeds {
		if f, ok := f.(*folderFeed); ok && (f.covers(spec.Path) || replaces && storage.Within(f.root, spec.Path)) {
			return fmt.Errorf("cannot write %s: it overlaps the stream's input, %s; write to another folder", spec.Path, f.path)
		}
	}
	return nil
}

// requireShared fails if the runner is detached, and so may move to a worker that
// does not see a path.
func (r *runner) requireShared(ctx context.Context, path, what string) error {
	if r.detached == nil || s3.IsURL(path) {
		return nil
	}
	without, err := r.detached.Unshared(ctx, path)
	if err != nil {
		return fmt.Errorf("%w: %w", errCluster, err)
	} else if len(without) > 0 {
		return fmt.Errorf("worker %s does not see %s; %s of a detached stream must be on S3, or on a disk that every worker shares", without[0], path, what)
	}
	return nil
}
