package timeline

import (
	"encoding/json"
	"sync"
	"sync/atomic"
	"time"

	"github.com/gamelan-dataflow/gamelan/internal/report"
)

const (
	// maxPlan is the size at which a plan stops being brought up to date.
	maxPlan = 8 << 20

	// A plan grows with its job, so each drawing of it is followed by a rest in
	// proportion. A long loop of actions thus pays a fixed share of its time.
	restFactor = 50
	minRest    = 200 * time.Millisecond
)

// plan is a job's report as it stands, in JSON.
type plan struct {
	stale atomic.Bool

	mu      sync.Mutex
	draw    func() any
	text    json.RawMessage
	version int
	rested  time.Time
}

func (p *plan) last() json.RawMessage {
	p.mu.Lock()
	defer p.mu.Unlock()
	return p.text
}

// DrawPlanWith says where the plan comes from. draw is called on any goroutine,
// but only when somebody looks: at the next look, and then after [Timeline.PlanChanged].
func (t *Timeline) DrawPlanWith(draw func() any) {
	t.plan.mu.Lock()
	defer t.plan.mu.Unlock()
	t.plan.draw, t.plan.rested = draw, time.Time{}
	t.PlanChanged()
}

// PlanChanged notes that the plan would now be drawn differently.
func (t *Timeline) PlanChanged() { t.plan.stale.Store(true) }

// SetPlan keeps a plan that another timeline drew.
func (t *Timeline) SetPlan(text []byte) {
	t.plan.mu.Lock()
	defer t.plan.mu.Unlock()
	t.setPlan(text)
}

func (t *Timeline) setPlan(text []byte) {
	if len(text) > maxPlan {
		t.plan.draw = nil
		return
	}
	if json.Valid(text) {
		t.plan.text = report.BlankJSON(text, t.blank)
		t.plan.version++
	}
}

// Plan returns the plan, if there is one, and a number that changes with it.
// Unless it must be fresh, it may be a moment old.
func (t *Timeline) Plan(fresh bool) (text json.RawMessage, version int) {
	p := &t.plan
	p.mu.Lock()
	defer p.mu.Unlock()
	if began := time.Now(); p.draw != nil && (fresh || began.After(p.rested)) && p.stale.Swap(false) {
		if text, err := json.Marshal(p.draw()); err == nil {
			t.setPlan(text)
		}
		p.rested = time.Now().Add(max(minRest, restFactor*time.Since(began)))
	}
	return p.text, p.version
}
