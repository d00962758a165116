package stream

import (
	"context"
	"fmt"
	"slices"

	"github.com/gamelan-dataflow/gamelan/internal/output"
	"github.com/gamelan-dataflow/gamelan/internal/storage"
)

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
