package statestore

import (
	"encoding/json"
	"errors"
	"strings"
	"testing"
	"time"

	"github.com/gamelan-dataflow/gamelan/internal/s3/s3test"
	"github.com/gamelan-dataflow/gamelan/internal/storage"
)

func TestMain(m *testing.M) {
	defer s3test.Stop()
	m.Run()
}

// runnerOn returns a runner's view of a folder on S3.
func runnerOn(t *testing.T, url string, renewal, term time.Duration) *Folder {
	files := storage.NewFiles("/")
	t.Cleanup(func() { files.Close() })
	f := Open(files, url)
	f.place.(*bucket).renewal, f.place.(*bucket).term = renewal, term
	return f
}

const often, never = 10 * time.Millisecond, time.Hour

func TestALiveRunnerKeepsItsLockOnS3(t *testing.T) {
	url := s3test.Use(t).Folder()
	lost := func(err error) { t.Error(err) }
	unlock := must(runnerOn(t, url, often, never).Lock(t.Context(), Owner{Process: "the first", Token: "1"}, lost))
	second := runnerOn(t, url, often, never)
	if _, err := second.Lock(t.Context(), Owner{Token: "2"}, lost); !errors.Is(err, ErrInUse) || !strings.Contains(err.Error(), "(the first)") {
		t.Errorf("a second runner: %v", err)
	}
	unlock()
	must(second.Lock(t.Context(), Owner{Token: "2"}, lost))()
}

func TestASilentRunnerIsTakenOverOnS3(t *testing.T) {
	server := s3test.Use(t)
	url, ctx := server.Folder(), t.Context()
	silent, successor := runnerOn(t, url, never, never), runnerOn(t, url, often, often)
	unlockSilent := must(silent.Lock(ctx, Owner{Token: "1"}, nil))
	stale := must(silent.Resume(ctx, "s"))

	lost := make(chan error, 1)
	defer must(successor.Lock(ctx, Owner{Token: "2"}, func(err error) { lost <- err }))()
	record := must(successor.Resume(ctx, "s"))
	record.Batch = 1
	must(0, successor.Commit(ctx, record))
	server.Put(t, successor.Outbox("db")+"/part", "rows")

	// The first runner wakes, and can undo none of that.
	stale.Batch = 7
	for what, err := range map[string]error{"commit": silent.Commit(ctx, stale), "delivery": silent.Delivered(ctx, "db")} {
		if !errors.Is(err, ErrInUse) {
			t.Errorf("its %s: %v", what, err)
		}
	}
	unlockSilent()
	if objects := server.Objects(t, url); must(successor.Load(ctx)).Batch != 1 || objects["outbox/db/part"] != "rows" || !strings.Contains(objects[lockName], `"token":"2"`) {
		t.Errorf("the folder holds %q", objects)
	}
	must(0, successor.Delivered(ctx, "db"))
	if left := server.Objects(t, successor.Outbox("db")); len(left) > 0 {
		t.Errorf("the outbox still holds %q", left)
	}

	server.Put(t, successor.LockPath(), `{"token":"3"}`)
	if err := <-lost; !errors.Is(err, ErrInUse) {
		t.Errorf("a runner whose lock is taken is told %v", err)
	}
}

func TestDeadSegmentsOnS3OutlastTheirReaders(t *testing.T) {
	server := s3test.Use(t)
	url := server.Folder()
	const live, dead, diesLater, uncommitted = "000000000001-a.seg", "000000000001-b.seg", "000000000002-c.seg", "000000000004-d.seg"
	for _, name := range []string{live, dead, diesLater, uncommitted} {
		server.Put(t, url+"/segments/"+name, "x")
	}
	sweep := func(want int, named ...Segment) {
		t.Helper()
		must(0, runnerOn(t, url, never, never).Sweep(t.Context(), Record{Batch: 3, States: map[string]State{"s": {Table: Table{named}}}}))
		if left := server.Objects(t, url+"/segments"); len(left) != want || want < 4 && left[dead] != "" {
			t.Fatalf("%q are left", left)
		}
	}
	sweep(4, Segment{Name: live}, Segment{Name: diesLater})
	sweep(4, Segment{Name: live})
	var note doomed
	must(0, json.Unmarshal([]byte(server.Objects(t, url)[doomedName]), &note))
	note.At = note.At.Add(-readerGrace)
	server.Put(t, url+"/"+doomedName, string(must(json.Marshal(note))))
	sweep(3, Segment{Name: live})
}
