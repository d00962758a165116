package trial

import (
	"cmp"
	"errors"
	"fmt"
	"math/rand/v2"
	"path/filepath"
	"slices"
	"time"

	"github.com/gamelan-dataflow/gamelan/jepsen/workload"
)

// window is the time in which faults begin.
const window = 9 * time.Second

// schedule is all that a seed decides. Which process a fault hits also depends on who leads and what runs then.
type schedule struct {
	masters int
	slots   int               // of each worker
	cold    bool              // the faults begin while the program is still on its way to the nodes
	lanes   [2][]plannedFault // each lane has one fault at a time
	jobs    []plannedJob
	streams []plannedStream
}

type plannedFault struct {
	kind      faultKind
	at, lasts time.Duration
	dice      uint64
}

type plannedJob struct {
	id       string
	spec     workload.Spec
	detached bool
	at       time.Duration
	cancelAt time.Duration // zero for never
}

type dice struct{ *rand.Rand }

func newDice(seed uint64) dice {
	return dice{rand.New(rand.NewPCG(workload.Mix(seed, 1), workload.Mix(seed, 2)))}
}

func (d dice) oneIn(n int) bool { return d.IntN(n) == 0 }

func (d dice) between(least, most time.Duration) time.Duration {
	return least + time.Duration(d.Int64N(int64(most-least)+1))
}

func shuffled[T any](d dice, items []T) []T {
	items = slices.Clone(items)
	d.Shuffle(len(items), func(i, j int) { items[i], items[j] = items[j], items[i] })
	return items
}

func newSchedule(c Config) (s schedule, err error) {
	kinds, err := chooseKinds(c.Faults, c.Isolated)
	if err != nil {
		return s, err
	}
	d := newDice(uint64(c.Seed))
	if s.masters = 3; d.oneIn(5) {
		s.masters = 5
	}
	// With few slots tasks queue; with many, a recomputation overtakes the tasks that read what was lost.
	if s.slots = 24; d.oneIn(4) {
		s.slots = 6
	}
	s.cold = d.oneIn(5)
	// Kinds are dealt, not drawn: one task meets too few crashes to be failed for them.
	kinds = shuffled(d, kinds)
	var onsets []time.Duration
	for lane := range s.lanes {
		for at := d.between(1500*time.Millisecond, 2500*time.Millisecond); at < window; {
			f := plannedFault{kind: kinds[len(onsets)%len(kinds)], at: at, dice: d.Uint64()}
			if longest := f.kind.longest; d.oneIn(5) {
				f.lasts = d.between(longest*9/10, longest)
			} else {
				f.lasts = d.between(longest/20, longest/3)
			}
			s.lanes[lane], onsets = append(s.lanes[lane], f), append(onsets, at)
			at += f.lasts + d.between(300*time.Millisecond, 1200*time.Millisecond)
		}
	}
	switch {
	case !slices.Contains(c.Workloads, workload.Stream):
		s.jobs = planJobs(d, c, onsets)
	case len(c.Workloads) == 1:
		s.streams = planStreams(d, c)
	default:
		return s, errors.New("the workload stream runs by itself")
	}
	return s, nil
}

// planJobs starts jobs at an even pace. Some submissions and all cancellations come just after a fault begins,
// when a master may be wrong about whether it leads.
func planJobs(d dice, c Config, onsets []time.Duration) (jobs []plannedJob) {
	kinds := c.Workloads
	if len(kinds) == 0 {
		kinds = workload.Kinds
	}
	kinds = shuffled(d, kinds)
	slices.Sort(onsets)
	soonAfter := func(at time.Duration) time.Duration {
		i, _ := slices.BinarySearch(onsets, at)
		return cmp.Or(append(onsets[i:len(onsets):len(onsets)], at)...) + d.between(50*time.Millisecond, 400*time.Millisecond)
	}
	for at := time.Duration(0); at < window; at += d.between(700*time.Millisecond, 1500*time.Millisecond) {
		j := plannedJob{id: fmt.Sprintf("job-%d", len(jobs)+1), detached: !d.oneIn(3), at: at}
		j.spec = workload.Spec{
			Kind: kinds[len(jobs)%len(kinds)], Seed: d.Int64(), Trace: filepath.Join(c.Dir, j.id+".trace"),
			Pause: d.between(300*time.Millisecond, 600*time.Millisecond).Round(time.Millisecond),
		}
		if d.oneIn(2) {
			j.spec.Out = filepath.Join(c.Dir, j.id+".out")
		}
		if j.detached && len(jobs) > 1 && d.oneIn(4) {
			j.at = soonAfter(at)
		}
		if j.detached && d.oneIn(4) {
			j.cancelAt = soonAfter(j.at + time.Second)
		}
		jobs = append(jobs, j)
	}
	return jobs
}
