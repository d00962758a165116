package trial

import (
	"fmt"
	"slices"
	"testing"
)

func describe(t *testing.T, c Config) (text string, kinds []string) {
	s, err := newSchedule(c)
	if err != nil {
		t.Fatal(err)
	}
	text = fmt.Sprint(s.masters, s.jobs)
	for _, f := range slices.Concat(s.lanes[:]...) {
		text, kinds = text+fmt.Sprintln(f.kind.name, f.at, f.lasts, f.dice), append(kinds, f.kind.name)
	}
	return text, kinds
}

func TestASeedGivesTheSchedule(t *testing.T) {
	schedules, dealt := map[string]bool{}, map[string]bool{}
	for seed := range int64(100) {
		text, kinds := describe(t, Config{Seed: seed, Isolated: true})
		if again, _ := describe(t, Config{Seed: seed, Isolated: true}); again != text || schedules[text] {
			t.Fatalf("seed %d has no schedule of its own:\n%s\n%s", seed, text, again)
		}
		schedules[text] = true
		for _, kind := range kinds {
			dealt[kind] = true
		}
	}
	if len(dealt) != len(faultKinds) {
		t.Errorf("100 seeds deal only %v", dealt)
	}
}

func TestLoopbackHasNoFaultThatNeedsNamespaces(t *testing.T) {
	if _, kinds := describe(t, Config{Faults: []string{"fill-disk", "lose-packets", "kill-worker"}}); !slices.Equal(slices.Compact(kinds), []string{"kill-worker"}) {
		t.Errorf("the schedule has %v", kinds)
	}
	for _, name := range []string{"fill-disk", "misspelt"} {
		if _, err := newSchedule(Config{Faults: []string{name}}); err == nil {
			t.Errorf("a schedule of %s alone was accepted", name)
		}
	}
}
