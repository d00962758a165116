package crossplan

import (
	"slices"
	"testing"
)

// offers has one slot here, and some on four cores beyond a link of 10 MB/s.
func offers(slots int) Each[Offer] {
	return Each[Offer]{
		Local:   Offer{Slots: 1, Cores: 1, Slowness: 1, Memory: 1e9},
		Cluster: Offer{Slots: slots, Cores: 4, Together: 5, Slowness: 1, Memory: 1e9, Startup: 0.5, Link: 10e6},
	}
}

func TestPlace(t *testing.T) {
	stage := func(op Operator) Operator { op.Tasks, op.Stored = 16, true; return op }
	for name, c := range map[string]struct {
		operators []Operator
		on        []Platform
		seconds   float64
		asked     bool
	}{
		"little work":             {[]Operator{stage(Operator{CPU: 0.25})}, []Platform{Local}, 0.25, false},
		"computing, by the cores": {[]Operator{stage(Operator{CPU: 16})}, []Platform{Cluster}, 0.5 + 4, true},
		"waiting, by the slots":   {[]Operator{stage(Operator{Wait: 16})}, []Platform{Cluster}, 0.5 + 1, true},
		"one long task":           {[]Operator{stage(Operator{Wait: 16, Longest: 15.75})}, []Platform{Local}, 16, false},
		"a file on the driver":    {[]Operator{stage(Operator{CPU: 16, Copies: Each[float64]{Cluster: 200e6}})}, []Platform{Local}, 16, false},
		"a pin":                   {[]Operator{stage(Operator{Pin: Cluster})}, []Platform{Cluster}, 0.5, true},
		"filter here, wait there": {[]Operator{
			stage(Operator{CPU: 2, Bytes: 10e6, Copies: Each[float64]{Cluster: 1e9}}), stage(Operator{Wait: 16, Parents: []int{0}}),
		}, []Platform{Local, Cluster}, 2 + 1 + 0.5 + 1, true},
		"a chain that may not be cut": {[]Operator{
			{Tasks: 16, CPU: 2, Copies: Each[float64]{Cluster: 1e9}}, stage(Operator{Wait: 16, Parents: []int{0}}),
		}, []Platform{Local, Local}, 18, false},
	} {
		p, err := Place(Problem{Operators: c.operators, Offers: offers(1 << 20), Ask: func() Each[Offer] { return offers(16) }})
		if err != nil || !slices.Equal(p.On, c.on) || p.Seconds != c.seconds || p.Asked != c.asked {
			t.Errorf("%s: %v in %v s, asked %v: %v; want %v in %v s, asked %v", name, p.On, p.Seconds, p.Asked, err, c.on, c.seconds, c.asked)
		}
	}
}

func TestOnlyComputingSuffersFromAColdStart(t *testing.T) {
	cold := offers(16)
	cold.Cluster.Cold = 0.25
	for seconds, op := range map[float64]Operator{0.5 + 0.25 + 4: {CPU: 16}, 0.5 + 1: {Wait: 16}} {
		op.Tasks, op.Stored = 16, true
		if p, err := Place(Problem{Operators: []Operator{op}, Offers: cold, Ask: func() Each[Offer] { return cold }}); err != nil || p.Seconds != seconds {
			t.Errorf("%+v takes %v s (%v), want %v", op, p.Seconds, err, seconds)
		}
	}
}

func TestDivide(t *testing.T) {
	even := offers(16)
	even.Local.Slots, even.Cluster.Startup = 16, 0
	sameCores := even
	sameCores.Local.Cores, sameCores.Cluster.Together = 4, 4
	for name, c := range map[string]struct {
		stage  Operator
		home   Platform
		offers Each[Offer]
		want   int
	}{
		"a much larger cluster":   {Operator{Tasks: 320, Wait: 320}, Cluster, offers(16), 320},
		"as many slots on each":   {Operator{Tasks: 320, Wait: 320}, Local, even, 160},
		"the same cores":          {Operator{Tasks: 320, CPU: 320}, Local, sameCores, 0},
		"too much output to move": {Operator{Tasks: 320, Wait: 320, Bytes: 1e9}, Local, even, 0},
	} {
		if got := Divide(c.stage, c.home, c.offers); got != c.want {
			t.Errorf("%s: hands over %d tasks, want %d", name, got, c.want)
		}
	}
}

func TestFree(t *testing.T) {
	got := Free([]Worker{
		{Host: "shared", Cores: 2, Slots: 8, Running: 8}, {Host: "shared", Cores: 2, Slots: 8},
		{Host: "ample", Cores: 16, Slots: 4, Running: 1},
		{Host: "full", Cores: 4, Slots: 4, Running: 4},
	})
	if want := (Capacity{Slots: 8 + 3, Cores: 1 + 3}); got != want {
		t.Errorf("got %+v, want %+v", got, want)
	}
}
