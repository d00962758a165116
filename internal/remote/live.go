package remote

import (
	"cmp"
	"context"
	"fmt"
	"os"
	"strings"
	"sync"
	"time"

	"google.golang.org/grpc"

	"github.com/gamelan-dataflow/gamelan/internal/timeline"
	"github.com/gamelan-dataflow/gamelan/internal/transport"
	"github.com/gamelan-dataflow/gamelan/internal/view"
	"github.com/gamelan-dataflow/gamelan/internal/wire"
)

const shareInterval = 300 * time.Millisecond

// live keeps a driver's timeline and the leader's in step. The leader's news
// comes with each step's updates, and the driver's goes by calls of its own. A
// nil one does nothing.
type live struct {
	timeline *timeline.Timeline
	print    func(string)

	mu      sync.Mutex
	seen    *wire.Bookmark // of the leader's timeline
	shared  *wire.Bookmark // of ours, in the leader's that it names
	plan    int            // the version that the leader has
	doubted bool           // another master may lead by now
}

func newLive(spec JobSpec) *live {
	if spec.Timeline == nil {
		return nil
	}
	l := &live{timeline: spec.Timeline, print: spec.Print, seen: new(wire.Bookmark), shared: new(wire.Bookmark)}
	if l.print == nil {
		l.print = func(line string) { fmt.Fprintln(os.Stderr, line) }
	}
	return l
}

func (l *live) bookmark() *wire.Bookmark {
	if l == nil {
		return nil
	}
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.seen
}

// take takes in the news in a step's update.
func (l *live) take(update *wire.StepUpdate) {
	if l == nil || update.Seen == nil {
		return
	}
	l.mu.Lock()
	l.seen = update.Seen
	l.mu.Unlock()
	l.timeline.Merge(update.Changes)
	for _, line := range update.Lines {
		l.print(marked(l.timeline.Print(line)))
	}
}

// marked is a line with where it was printed.
func marked(line view.Line) string {
	switch {
	case line.Worker == "":
		return "gamelan: " + line.Text
	case line.Task == "":
		return fmt.Sprintf("[%s] %s", line.Worker, line.Text)
	}
	return fmt.Sprintf("[task %s on %s] %s", line.Task, line.Worker, line.Text)
}

// Unmark reads a line of a driver's log, which a task may have printed.
func Unmark(line string) view.Line {
	if rest, ok := strings.CutPrefix(line, "[task "); ok {
		mark, text, closed := strings.Cut(rest, "] ")
		if task, worker, placed := strings.Cut(mark, " on "); closed && placed {
			return view.Line{Worker: worker, Task: task, Text: text}
		}
	}
	return view.Line{Text: line}
}

func (l *live) doubtLeader() {
	if l != nil {
		l.mu.Lock()
		defer l.mu.Unlock()
		l.doubted = true
	}
}

// account returns what the leader lacks, and the version of the plan.
func (j *Job) account(last bool) (account *wire.Account, plan int, due bool) {
	l := j.live
	text, plan := l.timeline.Plan(last)
	l.mu.Lock()
	defer l.mu.Unlock()
	reader := cmp.Or(l.shared.Timeline, l.seen.Timeline)
	account = &wire.Account{Job: string(j.id), Reader: reader, Changes: l.timeline.Except(reader, l.shared.Changes)}
	if plan != l.plan || last && l.doubted {
		account.Plan = text
	}
	return account, plan, l.doubted || account.Plan != nil || account.Changes.To > account.Changes.From
}

// lastAccount goes with the job's end, which is all that a short job ever shares.
func (j *Job) lastAccount() *wire.Account {
	if j.live == nil {
		return nil
	}
	account, _, _ := j.account(true)
	return account
}

func (j *Job) keepSharing() {
	for transport.Sleep(j.ctx, shareInterval) {
		for more := true; more; {
			more = j.share()
		}
	}
}

// share reports whether there is more to send at once. What fails is sent again later.
func (j *Job) share() bool {
	account, plan, due := j.account(false)
	if !due {
		return false
	}
	l := j.live
	l.mu.Lock()
	l.doubted = false
	l.mu.Unlock()
	var has *wire.Bookmark
	err := j.client.masters.Call(j.ctx, func(ctx context.Context, leader *grpc.ClientConn) (err error) {
		has, err = wire.NewJobsClient(leader).Share(ctx, account)
		return err
	})
	l.mu.Lock()
	defer l.mu.Unlock()
	if err != nil {
		l.doubted = true
		return false
	}
	if has.Timeline != l.shared.Timeline && account.Plan == nil {
		plan = 0 // A new leader has none.
	}
	l.shared, l.plan = has, plan
	return account.Changes.More && has.Changes == account.Changes.To
}
