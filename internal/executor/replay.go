package executor

import (
	"context"

	"github.com/gamelan-dataflow/gamelan/internal/graph"
	"github.com/gamelan-dataflow/gamelan/internal/profile"
	"github.com/gamelan-dataflow/gamelan/internal/remote"
	"github.com/gamelan-dataflow/gamelan/internal/storage"
	"github.com/gamelan-dataflow/gamelan/lineage"
	"github.com/gamelan-dataflow/gamelan/shuffle"
)

// Replay follows the driver's journal in an executor process, running the
// tasks of each action as the job function reaches it.
type Replay struct {
	link     *remote.Executor
	settings Settings
	blocks   *Blocks
	position int
}

// NewReplay returns a replay that stands before the journal's first entry.
func NewReplay(link *remote.Executor, settings Settings, files *storage.Files) *Replay {
	if settings.Profile {
		profile.Follow(files.Driver(), link.Worker)
	}
	return &Replay{link: link, settings: settings, blocks: &Blocks{
		Self:        link.Worker,
		Store:       shuffle.NewStore(link.Scratch, nil),
		Checkpoints: NewCheckpoints(settings.CheckpointDir, files),
		Fetch:       link.Fetch,
	}}
}

// Next returns the value of the journal's next entry, which must otherwise
// equal mine. If the entry is an action's result, roots are the operators that
// the action needs, and its tasks run here until a later action's arrive.
func (r *Replay) Next(mine lineage.Entry, roots []*graph.Operator) []byte {
	var run func(context.Context, lineage.Task) lineage.Outcome
	if roots != nil {
		run = New(r.settings, r.blocks, roots).Run
	}
	entry := r.link.Entry(r.position, run)
	r.position++
	if how := entry.Difference(mine); how != "" {
		r.Diverge(how)
	}
	return entry.Value
}

// Diverge reports that the replay has departed from the driver's run, and exits.
func (r *Replay) Diverge(how string) { r.link.Fail(Diverged(how)) }

// Ended reports that the job function returned, or panicked, while the driver's
// had further to go, and exits. mine holds the operators that it made last.
func (r *Replay) Ended(mine lineage.Entry, how string) {
	mine.Call = "nothing more (" + how + ")"
	r.Next(mine, nil)
}
