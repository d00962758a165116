package history

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/gamelan-dataflow/gamelan/jepsen/workload"
)

// Checker names a guarantee.
type Checker string

// The checkers.
const (
	Outputs      Checker = "outputs"
	Outcomes     Checker = "outcomes"
	RunsOnce     Checker = "runs-once"
	Linearizable Checker = "linearizable"
	OneDigest    Checker = "one-digest"
	Settles      Checker = "settles"
	ExactlyOnce  Checker = "exactly-once"
)

// Violation is a guarantee that a history breaks.
type Violation struct {
	Checker Checker `json:"checker"`
	Detail  string  `json:"detail"`
}

func (v Violation) String() string { return string(v.Checker) + ": " + v.Detail }

// Check runs every checker.
func (h *History) Check() (violations []Violation) {
	note := func(checker Checker, subject string, err error) {
		if err != nil {
			violations = append(violations, Violation{checker, fmt.Sprintf("%s: %v", subject, err)})
		}
	}
	for _, j := range h.Jobs {
		subject := fmt.Sprintf("%s (%s)", j.ID, j.Spec.Kind)
		note(Outputs, subject, j.checkOutput())
		note(Outcomes, subject, h.checkOutcome(j))
		note(RunsOnce, subject, j.checkMarks())
		if j.Detached {
			note(Linearizable, subject, h.checkCalls(j.ID))
		}
	}
	for _, s := range h.Streams {
		note(ExactlyOnce, s.ID+", its files", s.checkFiles())
		note(ExactlyOnce, s.ID+", its table", s.checkTable())
		note(Outcomes, s.ID, s.checkEnds())
	}
	note(OneDigest, "masters", h.checkDigests())
	for _, detail := range slices.Concat(h.Deaths, h.Unsettled) {
		violations = append(violations, Violation{Settles, detail})
	}
	return violations
}

// checkOutput holds a folder to the model however its job ended: an output is whole or absent.
func (j Job) checkOutput() error {
	if j.Folder != nil {
		isPart := func(name string) bool { return strings.HasPrefix(name, "part-") }
		if others := slices.DeleteFunc(slices.Clone(j.Folder.Files), isPart); !slices.Equal(others, []string{"_SUCCESS"}) {
			return fmt.Errorf("its folder holds %v, not parts and _SUCCESS", j.Folder.Files)
		}
		if err := j.Spec.CheckRows(j.Folder.Rows); err != nil {
			return err
		}
	}
	switch want := j.Spec.Expect().Counted; {
	case j.State != Succeeded:
		return nil
	case j.Result.Counted != want:
		return fmt.Errorf("its counter is %d, and the model's is %d", j.Result.Counted, want)
	case j.Spec.Out == "":
		return j.Spec.CheckRows(j.Result.Rows)
	case j.Folder == nil:
		return fmt.Errorf("it succeeded, and %s does not exist", j.Spec.Out)
	}
	return nil
}

// checkOutcome demands success of every job that nobody stopped. Whether a cancellation was asked for is for
// checkCalls to say.
func (h *History) checkOutcome(j Job) error {
	switch {
	case j.State == Absent:
		return fmt.Errorf("it was acknowledged and then lost: %s", j.Failure)
	case j.State == Open:
		return fmt.Errorf("it did not end once the faults had stopped: %s", j.Failure)
	case j.State == Failed && !j.Diverged() && !h.Refused(j):
		return fmt.Errorf("it failed: %s", j.Failure)
	case j.ranInDriver():
		return errors.New("its tasks ran in its driver, where the cluster's faults could not reach them")
	}
	return nil
}

func (j Job) ranInDriver() bool {
	return slices.ContainsFunc(j.Marks, func(m workload.Mark) bool {
		return m.Number == workload.TaskMark && m.Born.Equal(j.Marks[0].Born)
	})
}

// Diverged reports whether a job that breaks the rule of determinism on purpose was failed for it. The engine
// promises such a job the right rows or that failure, never a mixture of attempts.
func (j Job) Diverged() bool {
	return j.State == Failed && j.Spec.Kind == workload.Scatter && strings.Contains(j.Failure, "functions must be deterministic")
}

// Refused reports whether an attached job was turned away, before any task of it ran, because it found no leader.
func (h *History) Refused(j Job) bool {
	ran := slices.ContainsFunc(j.Marks, func(m workload.Mark) bool { return m.Number != 0 })
	leaderless := strings.Contains(j.Failure, "has no quorum") || strings.Contains(j.Failure, "cannot reach the cluster")
	amidFault := slices.ContainsFunc(h.Faults, func(f Fault) bool { return f.Overlaps(j.Span) })
	return j.State == Failed && !j.Detached && !ran && leaderless && amidFault
}

// checkMarks looks for a driver that went back. A mark may be repeated, as the action after it may have been cut
// short; but once the next mark is there that action is logged, and a driver that starts later must pass over it.
func (j Job) checkMarks() error {
	for i, again := range j.Marks {
		for _, earlier := range j.Marks[:i] {
			switch {
			case again.Number == workload.TaskMark:
			case earlier.Number >= again.Number && earlier.Born.Equal(again.Born):
				return fmt.Errorf("driver %d left mark %d after mark %d", again.PID, again.Number, earlier.Number)
			case earlier.Number > again.Number && earlier.At.Before(again.Born):
				return fmt.Errorf("driver %d went back to mark %d, though driver %d had reached mark %d", again.PID, again.Number, earlier.PID, earlier.Number)
			}
		}
	}
	return nil
}

func (h *History) checkDigests() error {
	first := map[uint64]Replica{}
	for _, r := range h.Replicas {
		if other, seen := first[r.Index]; !seen {
			first[r.Index] = r
		} else if other.Digest != r.Digest {
			return fmt.Errorf("after entry %d of the log, %s had the digest %.12s and %s had %.12s", r.Index, other.Master, other.Digest, r.Master, r.Digest)
		}
	}
	return nil
}
