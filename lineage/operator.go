package lineage

import (
	"fmt"
	"slices"
)

// OperatorID numbers a run's operators in the order that the job function
// made them, so a parent's is always the lower.
type OperatorID int32

// Operator describes one node of a job's graph. All of it is the operator's
// fingerprint: a replay must make an equal one.
type Operator struct {
	ID         OperatorID
	Kind       string // the function that the user called, such as "ReduceByKey"
	Name       string // the user's own label, if any
	Site       string // the user's file and line
	Type       string // the Go type of its rows
	Params     string // whatever else decides its rows, closures apart
	Partitions int
	Parents    []OperatorID
}

// String names the operator as messages do.
func (o Operator) String() string {
	if o.Name != "" {
		return fmt.Sprintf("%s %q at %s", o.Kind, o.Name, o.Site)
	}
	return o.Kind + " at " + o.Site
}

// difference says how replayed departs from o, or "" if it does not.
func (o Operator) difference(replayed Operator) string {
	switch {
	case o.Kind != replayed.Kind || o.Site != replayed.Site || o.Name != replayed.Name:
		return fmt.Sprintf("the driver made %v where the replay made %v", o, replayed)
	case o.Type != replayed.Type:
		return fmt.Sprintf("%v has rows of %s on the driver and of %s in the replay", o, o.Type, replayed.Type)
	case !slices.Equal(o.Parents, replayed.Parents):
		return fmt.Sprintf("%v reads other datasets in the replay than on the driver", o)
	case o.Params != replayed.Params:
		return fmt.Sprintf("%v has %s on the driver and %s in the replay", o, o.Params, replayed.Params)
	case o.Partitions != replayed.Partitions:
		return fmt.Sprintf("%v has %d partitions on the driver and %d in the replay", o, o.Partitions, replayed.Partitions)
	}
	return ""
}
