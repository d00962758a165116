// Package audit lets rddtest watch a run and repeat it, without package rdd
// offering that to everyone. It is an engine part, not offered to users.
package audit

import "context"

// Trail is what a run learnt from the world and from its actions.
type Trail struct {
	Events []Event

	// Earlier, if set, is a run that this one repeats. The repeat takes that
	// run's Once results and listings, and publishes no output.
	Earlier *Trail
}

// Event is one result of a call.
type Event struct {
	Call  string
	Value []byte // encoded
}

// Repeated returns the earlier run's value for the next event, if it made the
// same call there.
func (t *Trail) Repeated(call string) ([]byte, bool) {
	if t == nil || t.Earlier == nil || len(t.Earlier.Events) <= len(t.Events) {
		return nil, false
	}
	event := t.Earlier.Events[len(t.Events)]
	return event.Value, event.Call == call
}

type key struct{}

// With returns a context whose run is audited, and leaves its trail in t.
func With(ctx context.Context, t *Trail) context.Context { return context.WithValue(ctx, key{}, t) }

// From returns the trail that With attached, or nil.
func From(ctx context.Context) *Trail {
	t, _ := ctx.Value(key{}).(*Trail)
	return t
}
