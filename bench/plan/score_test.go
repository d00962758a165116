package main

import (
	"io"
	"math"
	"net"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/gamelan-dataflow/gamelan/bench/plan/cases"
)

func TestScores(t *testing.T) {
	r := newResults(options{})
	add := func(k cases.Case, first, second float64, forced ...float64) {
		times := map[placement]timing{}
		for i, p := range forcedPlacements(k) {
			times[p] = timing{Seconds: forced[i]}
		}
		r.add(newOutcome(listed{k, mainList}, timing{Seconds: first, Planning: new(0.02)}, timing{Seconds: second}, times))
	}
	add(cases.Case{Name: "within noise"}, 0.06, 0.02, 0.02, 0.5)
	add(cases.Case{Name: "loss"}, 4, 1, 3, 1)
	add(cases.Case{Name: "win"}, 0.5, 2, 2, 3)
	add(cases.Case{Name: "mix", Database: cases.Postgres, PartlySQL: true}, 1, 1, 3, 3, 1, 2)
	add(cases.Case{Name: "all in SQL", Database: cases.Postgres}, 1, 1, 1, 3, 3, 3)

	first, second := r.Lists[mainList][0], r.Lists[mainList][1]
	if math.Abs(first.Mean-1) > 1e-9 || math.Abs(first.MeanOfLosses-1.3195) > 1e-4 || first.Worst != 4 || first.WorstCase != "loss" ||
		!slices.Equal(first.BeatSingle, []string{"win", "mix"}) || !slices.Equal(first.BeatForced, []string{"win"}) ||
		first.PlanningShare != 0.005 || second.Worst != 1 || second.PlanningCase != "" {
		t.Errorf("got %+v and %+v", first, second)
	}
	if got := r.markdown(); !strings.Contains(got, "| regret, worst | first | 4.000 (loss) | at most 2 | **no** |") {
		t.Errorf("got\n%s", got)
	}
}

func TestMedianOfStoppedRuns(t *testing.T) {
	if m := median([]timing{{Seconds: 9, Stopped: true}, {Seconds: 1}, {Seconds: 2}}); m.cell() != "2.00" {
		t.Errorf("a stopped run above the median gave %s", m.cell())
	}
	if m := median([]timing{{Seconds: 1, Stopped: true}, {Seconds: 3}, {Seconds: 2}}); m.cell() != ">2.00" {
		t.Errorf("a stopped run below the median gave %s", m.cell())
	}
}

func TestCasesAreComplete(t *testing.T) {
	seen := map[string]bool{}
	for _, k := range (options{}).chosen() {
		if seen[k.Name] || k.About == "" || k.Slots < 1 || k.Job == nil || k.Want == nil {
			t.Errorf("the case %q is repeated or incomplete", k.Name)
		}
		seen[k.Name] = true
	}
}

func TestLinkQueuesEachDirection(t *testing.T) {
	l, now := &link{rate: 1000, delay: time.Second}, time.Unix(100, 0)
	got := []int64{l.arrival(0, 2000, now).Unix(), l.arrival(0, 3000, now).Unix(), l.arrival(1, 1000, now).Unix(), l.arrival(0, 1000, time.Unix(200, 0)).Unix()}
	if want := []int64{103, 106, 102, 202}; !slices.Equal(got, want) {
		t.Errorf("got the arrivals %v, want %v", got, want)
	}
}

func TestLinkCarriesAllThatWasSent(t *testing.T) {
	server, err := net.Listen("tcp", anyPort)
	if err != nil {
		t.Fatal(err)
	}
	defer server.Close()
	want := strings.Repeat("0123456789", 50_000)
	go func() {
		if conn, err := server.Accept(); err == nil {
			_, _ = io.WriteString(conn, want) // the reader sees a failure
			_ = conn.Close()
		}
	}()
	address, stop, err := (&link{rate: linkRate, delay: linkDelay}).forward(anyPort, server.Addr().String())
	if err != nil {
		t.Fatal(err)
	}
	defer stop()
	conn, err := net.Dial("tcp", address)
	if err != nil {
		t.Fatal(err)
	}
	defer conn.Close()
	if got, err := io.ReadAll(conn); err != nil || string(got) != want {
		t.Errorf("got %d of %d bytes, and %v", len(got), len(want), err)
	}
}
