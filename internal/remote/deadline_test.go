package remote_test

import (
	"context"
	"errors"
	"testing"
	"time"

	"github.com/gamelan-dataflow/gamelan/internal/remote"
)

// overdue is past its deadline, but its timer has yet to fire, as in a process that has just been resumed.
type overdue struct{ context.Context }

func (overdue) Deadline() (time.Time, bool) { return time.Unix(1, 0), true }

func TestAMissedDeadlineIsReportedByItsCause(t *testing.T) {
	t.Parallel()
	client := must(remote.Dial(inProcess(t, 1, 1)))
	defer client.Close()
	must(client.Workers(t.Context()))

	cause := errors.New("no answer in time")
	ctx, cancel := context.WithTimeoutCause(t.Context(), 200*time.Millisecond, cause)
	defer cancel()
	if _, err := client.Workers(overdue{ctx}); !errors.Is(err, cause) {
		t.Errorf("got %v, want %v", err, cause)
	}
}
