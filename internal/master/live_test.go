package master

import (
	"fmt"
	"testing"
	"time"

	"github.com/gamelan-dataflow/gamelan/internal/secret"
	"github.com/gamelan-dataflow/gamelan/internal/timeline"
	"github.com/gamelan-dataflow/gamelan/internal/wire"
	"github.com/gamelan-dataflow/gamelan/lineage"
)

func TestTheArchiveIsBoundedInNumberAndInBytes(t *testing.T) {
	var a archive
	add := func(id, name string, printed int) {
		course := timeline.New(time.Now(), secret.Set{}.Blank)
		course.Print(&wire.PrintedLine{Text: make([]byte, printed)})
		a.add(lineage.JobID(id), name, course)
	}
	add("early", "report", 0)
	for i := range 5000 {
		add(fmt.Sprint("small", i), "follower", 0)
	}
	if len(a.byJob) != 1000 || a.byJob["early"] == nil || a.byJob["small4000"] != nil || a.byJob["small4001"] == nil {
		t.Errorf("it keeps %d small jobs", len(a.byJob))
	}
	for i := range 200 {
		add(fmt.Sprint("large", i), fmt.Sprint(i), 512<<10)
	}
	if n := len(a.byJob); n < 120 || n > 128 || a.byJob["large199"] == nil {
		t.Errorf("it keeps %d jobs of half a MiB", n)
	}
}

func TestOnlyTheLatestStreamsAreKept(t *testing.T) {
	r, now := &reign{streams: map[string]*stream{}}, time.Now()
	r.keepStream(&stream{StreamFigures: StreamFigures{Name: "ancient", Reported: now.Add(-25 * time.Hour)}})
	if figures := r.streamFigures(); len(figures) != 0 {
		t.Errorf("it keeps %+v", figures)
	}
	for i := range 500 {
		r.keepStream(&stream{StreamFigures: StreamFigures{Name: fmt.Sprint(i), Reported: now.Add(time.Duration(i))}})
	}
	if n := len(r.streamFigures()); n != 200 || r.streams["300"] == nil {
		t.Errorf("it keeps %d streams", n)
	}
}
