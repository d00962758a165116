package history

import (
	"fmt"
	"math"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"sync"
	"testing"
	"time"
)

func quiet(t *testing.T) func(string) { return func(message string) { t.Error("warned:", message) } }

func TestConcurrentRunsLoseNothing(t *testing.T) {
	dir := t.TempDir()
	var runs sync.WaitGroup
	for i := range 8 {
		runs.Go(func() {
			h := Open(dir, "job", quiet(t))
			h.Lookup(KeyOf("all"))
			h.Observe(KeyOf(strconv.Itoa(i)), "own", Figures{Rows: float64(i)})
			h.Observe(KeyOf("all"), "shared", Figures{})
			h.Save()
		})
	}
	runs.Wait()
	pages, err := List(dir, quiet(t))
	if err != nil || len(pages) != 1 || len(pages[0].Records) != 9 || pages[0].Records[KeyOf("all")].Runs != 8 {
		t.Errorf("got %+v, %v; want 9 records, one of them from 8 runs", pages, err)
	}
}

func TestNoiseIsSmoothedAndChangeIsFollowed(t *testing.T) {
	dir := t.TempDir()
	for _, c := range []struct{ measured, want, rate float64 }{{4, 4, 4}, {6, 5, math.Sqrt(24)}, {50, 50, math.Sqrt(50 * math.Sqrt(24))}} {
		h := Open(dir, "job", quiet(t))
		h.Observe("k", "", Figures{CPU: c.measured})
		h.ObserveRate("rate", c.measured)
		h.ObserveRate("rate", math.NaN())
		h.Save()
		h = Open(dir, "job", quiet(t))
		if f, _, _ := h.Lookup("k"); f.CPU != c.want || h.Rate("rate", 0) != c.rate {
			t.Errorf("after %v: %v s and a rate of %v, want %v and %v", c.measured, f.CPU, h.Rate("rate", 0), c.want, c.rate)
		}
	}
}

func TestFilesThatCannotBeUsed(t *testing.T) {
	record := `{"version":1,"job":"job","records":{"k":{"figures":{"rows":%d},"seen":%q}}}`
	seen := func(ago time.Duration) string { return time.Now().Add(-ago).Format(time.RFC3339) }
	for _, c := range []struct {
		content, warning string
		found, kept      bool
	}{
		{content: fmt.Sprintf(record, 1, seen(KeptFor-time.Hour)), found: true},
		{content: fmt.Sprintf(record, 1, seen(KeptFor+time.Hour))},
		{content: fmt.Sprintf(record, -1, seen(0)), warning: "out of range"},
		{content: "\x00\x01", warning: "invalid character"},
		{content: "{}", warning: "no version"},
		{content: `{"version":2,"records":[]}`, warning: "a later release", kept: true},
	} {
		dir := t.TempDir()
		path := filepath.Join(dir, subfolder, jobFile("job"))
		if err := os.Mkdir(filepath.Dir(path), 0o700); err != nil {
			t.Fatal(err)
		} else if err := os.WriteFile(path, []byte(c.content), 0o600); err != nil {
			t.Fatal(err)
		}
		var warnings []string
		h := Open(dir, "job", func(message string) { warnings = append(warnings, message) })
		_, _, found := h.Lookup("k")
		h.Observe("other", "", Figures{})
		h.Save()
		after, _ := os.ReadFile(path)
		if all := strings.Join(warnings, "\n"); found != c.found || len(warnings) != min(1, len(c.warning)) ||
			!strings.Contains(all, c.warning) || (string(after) == c.content) != c.kept {
			t.Errorf("%q: found %v, warned %q, and left %q", c.content, found, all, after)
		}
	}
}

func TestRecordsAreBoundedAndCleared(t *testing.T) {
	dir := t.TempDir()
	for run, job := range []string{"a", "a", "b"} {
		h := Open(dir, job, quiet(t))
		for i := range maxRecords - 1 {
			h.Observe(Key(fmt.Sprint(run, "-", i)), "", Figures{})
		}
		h.Save()
	}
	if removed, err := Clear(dir, "b"); removed != 1 || err != nil {
		t.Errorf("cleared %d files: %v", removed, err)
	}
	pages, err := List(dir, quiet(t))
	if err != nil || len(pages) != 1 || len(pages[0].Records) != maxRecords || pages[0].Records["1-0"].Runs != 1 {
		t.Errorf("%d pages are left, want job a's with its %d newest records: %v", len(pages), maxRecords, err)
	}
}
