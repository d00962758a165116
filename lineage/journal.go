package lineage

import "fmt"

// Entry is one record of a run's journal. The driver appends one wherever the
// job function meets the world, and an executor reads it back at that point.
// An entry's position is its index in the journal.
//
// An action has two entries: one as it starts and one with its result.
// Executors park between them.
type Entry struct {
	Call      string     // what made the entry and where, such as "Count at job/main.go:12"
	Operators []Operator // those made since the entry before
	Value     []byte     // the encoded result, opaque to masters and workers
}

// Size is about how many bytes the entry takes to keep or send.
func (e Entry) Size() int64 {
	size := len(e.Call) + len(e.Value)
	for _, o := range e.Operators {
		size += 16 + len(o.Kind) + len(o.Name) + len(o.Site) + len(o.Type) + len(o.Params) + 4*len(o.Parents)
	}
	return int64(size)
}

// Difference describes the first way in which a replay that has reached this
// entry departs from the driver's run. It is "" if they agree.
func (e Entry) Difference(replayed Entry) string {
	both := min(len(e.Operators), len(replayed.Operators))
	for i := range both {
		if d := e.Operators[i].difference(replayed.Operators[i]); d != "" {
			return d
		}
	}
	switch {
	case len(e.Operators) > both:
		return fmt.Sprintf("the driver made %v, which the replay did not", e.Operators[both])
	case len(replayed.Operators) > both:
		return fmt.Sprintf("the replay made %v, which the driver did not", replayed.Operators[both])
	case e.Call != replayed.Call:
		return fmt.Sprintf("the driver called %s where the replay called %s", e.Call, replayed.Call)
	}
	return ""
}

// ReplayRule is the rule that a job has broken when its replay differs.
const ReplayRule = "a job function must depend only on its arguments, the results of its actions and rdd.Once: " +
	"read clocks, random numbers, the environment and files inside rdd.Once, and do not build datasets in a map's order"
