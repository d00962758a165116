package driver

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/gamelan-dataflow/gamelan/crossplan"
	"github.com/gamelan-dataflow/gamelan/internal/graph"
	"github.com/gamelan-dataflow/gamelan/lineage"
)

// pin works out where each operator must run, by the user's pins or else by the
// run's platform, and fails if a pin cannot be met.
func (a *Action) pin() error {
	config := a.run.config
	subtree, call := map[*node]*graph.Operator{}, map[*node]*graph.Operator{} // the pin that reaches each
	var kinds crossplan.Each[bool]
	for _, n := range slices.Backward(a.survey.nodes) {
		op := n.op
		if n.pin = config.Platform; n.given || config.Settings.Audit {
			continue // an audit runs everything on both engines
		}
		if op.PinAll != "" {
			subtree[n] = op
		}
		if op.Pin != "" {
			call[n] = op
		}
		by := cmp.Or(call[n], subtree[n])
		if call[n] != nil {
			n.pin = crossplan.Platform(by.Pin)
		} else if by != nil {
			n.pin = crossplan.Platform(by.PinAll)
		}
		if by != nil {
			if a.pinned = cmp.Or(a.pinned, by); n.pin == crossplan.Cluster {
				a.pinned = by
			}
			if why := config.forbids(n.pin); why != "" {
				return unmet(by, n.pin, why)
			}
		}
		if n.pin != "" {
			*kinds.On(n.pin) = true
		}
		for _, parent := range n.parents {
			// A call's own shuffles are part of it.
			if from := parent.op; call[n] != nil && from.Life == graph.Shuffled && from.Site == op.Site {
				call[parent] = call[n]
			}
			mine, other := subtree[n], subtree[parent]
			if mine != nil && other != nil && mine.PinAll != other.PinAll && !parent.given && parent.op.Pin+parent.op.PinAll == "" {
				return unmet(mine, n.pin, fmt.Sprintf("%v is also under the pin to %s at %s", parent.op.Operator, other.PinAll, other.Site))
			}
			subtree[parent] = cmp.Or(mine, other)
		}
	}
	if kinds.Local && kinds.Cluster {
		a.survey.cutAtPins()
	}
	return nil
}

// cutAtPins keeps operators with different pins in different stages, even where
// the shuffle between them is left out.
func (s *survey) cutAtPins() {
	for _, n := range s.nodes {
		for _, parent := range n.parents {
			parent.forced = parent.forced || parent.pin != "" && (parent.pin != n.pin || n.op.Exchange != nil)
		}
	}
}

// forbids says why a run can have nothing pinned to a platform, if so.
func (c Config) forbids(pin crossplan.Platform) string {
	switch {
	case pin == crossplan.Cluster && c.Platform == crossplan.Local:
		return "the platform is set to local"
	case pin == crossplan.Cluster && !c.HasCluster():
		return noCluster
	case pin == crossplan.Local && c.Detached != nil:
		return "a detached job runs wholly on the cluster"
	}
	return ""
}

func unmet(by *graph.Operator, pin crossplan.Platform, why string) error {
	return &lineage.Failure{Kind: lineage.Fatal, Site: by.Site, Message: fmt.Sprintf("the pin to %s cannot be met: %s", pin, why)}
}
