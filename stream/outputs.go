package stream

import (
	"context"
	"fmt"
	"slices"

	"github.com/gamelan-dataflow/gamelan/internal/output"
	"github.com/gamelan-dataflow/gamelan/internal/storage"
)

// admit notes a write of the current batch, unless it would do harm.
func (r *runner) admit(spec output.Spec) error {
	r.current.writes = append(r.current.writes, spec)
	return r.checkWrite(spec)
}

// checkWrite refuses a write that would destroy the stream's state, its input or
// another of the batch's writes, or feed the stream its own output.
func (r *runner) checkWrite(spec output.Spec) error {
	replaces := spec.Mode != output.Append
	if spec.Path == r.folder.Path || replaces && storage.Within(r.folder.SomeSegment(), spec.Path) {
		return fmt.Errorf("cannot write %s: it holds the stream's state; write to another folder", spec.Path)
	}
	for _, f := range r.feeds {
		if f, ok := f.(*folderFeed); ok && (f.holds(spec.Path+"/part-0"+spec.Extension) || replaces && storage.Within(f.root, spec.Path)) {
			return fmt.Errorf("cannot write %s: it overlaps the stream's input, %s; write to another folder", spec.Path, f.path)
		}
	}
	for _, other := range r.current.writes {
		if spec.Mode == output.Overwrite && other.Path != spec.Path && storage.Within(other.Path, spec.Path) {
			return fmt.Errorf("cannot overwrite %s: it holds another output of the batch, %s; write them side by side", spec.Path, other.Path)
		}
	}
	return nil
}

// checkOutputs refuses a commit after which some output might never be published.
func (r *runner) checkOutputs(ctx context.Context, sinks []string) error {
	// Sources and other writes may have come after a write was admitted.
	for _, spec := range r.current.writes {
		if err := r.checkWrite(spec); err != nil {
			return err
		}
	}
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
