package master

import (
	"context"
	"slices"

	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"

	"github.com/gamelan-dataflow/gamelan/internal/wire"
)

// journal is a job's entries, in the parts in which they came.
type journal struct {
	parts   []*wire.JournalPart
	entries int64
	size    int64
}

func (j *journal) append(part *wire.JournalPart) {
	j.parts = append(j.parts, part)
	j.entries += part.Count
	j.size += part.Size
}

func (j *journal) checkRoom(part *wire.JournalPart) error {
	if j.size+part.Size > maxJournal {
		return status.Errorf(codes.ResourceExhausted,
			"the results of a job's actions may take %d MiB together: keep large results in datasets, or write them to files", maxJournal>>20)
	}
	return nil
}

// cut keeps the first entries. A part that is cut keeps its bytes, and its
// readers go by its count.
func (j *journal) cut(keep int64) {
	parts := j.parts
	*j = journal{}
	for _, part := range parts {
		if count := min(part.Count, keep-j.entries); count > 0 {
			j.append(&wire.JournalPart{Count: count, Entries: part.Entries, Size: part.Size})
		}
	}
}

// record appends entries that come without a step, unless it has them.
func (r *reign) record(ctx context.Context, request *wire.Recording) error {
	if err := r.master.blobs.admitPart(request.Journal); err != nil {
		return err
	}
	return r.logged(ctx, func() error {
		j, err := r.drivenJob(ctx, request.Job)
		switch {
		case err != nil:
			return err
		case request.Position+request.Journal.Count <= j.journal.entries:
			return nil
		case request.Position != j.journal.entries:
			return invalid("job %s sent entry %d where entry %d is next", j.id, request.Position, j.journal.entries)
		}
		if err := j.journal.checkRoom(request.Journal); err != nil {
			return err
		}
		j.journal.append(request.Journal)
		r.recorder.record(&wire.Change{Kind: &wire.Change_Recorded{Recorded: request}})
		return nil
	})
}

// recall sends a new driver all that it needs to resume a job.
func (r *reign) recall(id string, stream wire.Jobs_RecallServer) error {
	var parts []*wire.JournalPart
	first := new(wire.Past)
	err := r.logged(stream.Context(), func() error {
		j, err := r.jobFor(stream.Context(), id)
		if err != nil {
			return err
		}
		parts, first.Stages = slices.Clone(j.journal.parts), int32(j.stages)
		if j.step != nil {
			first.Steps = int64(j.step.seq)
		}
		return nil
	})
	if err != nil {
		return err
	}
	err = stream.Send(first)
	for i := 0; i < len(parts) && err == nil; i++ {
		err = stream.Send(&wire.Past{Journal: parts[i]})
	}
	return err
}
