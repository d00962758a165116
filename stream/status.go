package stream

import (
	"context"
	"encoding/json"
	"errors"
	"slices"
	"sync"
	"time"

	"github.com/gamelan-dataflow/gamelan/internal/remote"
	"github.com/gamelan-dataflow/gamelan/internal/report"
	"github.com/gamelan-dataflow/gamelan/internal/tablefile"
	"github.com/gamelan-dataflow/gamelan/internal/view"
	"github.com/gamelan-dataflow/gamelan/lineage"
)

// shownBatches is how many of the latest the page has.
const shownBatches = 100

// status is how a stream is keeping up, for the cluster's page and metrics.
type status struct {
	mu      sync.Mutex
	job     view.Job
	told    remote.StreamStatus
	batches []view.Batch // never changed in place
	pending backlog
	last    view.Source // the last batch's run
	cancel  context.CancelCauseFunc

	client *remote.Client // nil without a cluster
	ended  chan struct{}
	teller sync.WaitGroup
}

func newStatus(name, id string) *status {
	return &status{
		job:   view.Job{ID: id, Name: name, State: view.Running, Submitted: time.Now()},
		told:  remote.StreamStatus{Name: name, Job: lineage.JobID(id)},
		ended: make(chan struct{}),
	}
}

// begin starts telling the cluster, if there is one. It does so by the clock, so
// that the lag grows while a batch is stuck.
func (s *status) begin(cluster string, cancel context.CancelCauseFunc) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.cancel = cancel; cluster == "" {
		return
	}
	client, err := remote.Dial(cluster)
	if err != nil {
		return // a batch that wants the cluster says what is wrong
	}
	s.client = client
	s.teller.Go(func() {
		defer client.Close()
		for more := true; more; s.tell() {
			select {
			case <-s.ended:
				more = false
			case <-time.After(time.Second):
			}
		}
	})
}

func (s *status) tell() {
	s.mu.Lock()
	told := s.told
	told.View, told.Lag, told.PendingBytes = s.stream(), s.lag(), s.pending.bytes
	s.mu.Unlock()
	s.client.ReportStream(context.Background(), told)
}

func (s *status) end(err error) {
	s.mu.Lock()
	switch s.job.Ended = time.Now(); {
	case err == nil:
		s.job.State = view.Succeeded
	case errors.Is(err, context.Canceled):
		s.job.State = view.Cancelled
	default:
		s.job.State, s.job.Failure = view.Failed, err.Error()
	}
	s.mu.Unlock()
	close(s.ended)
	s.teller.Wait()
}

func (s *status) waiting(b backlog) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.pending = b
}

func (s *status) committed(p Progress, began time.Time, late int64, left backlog, batch *attempt) {
	source := batch.driver.View()
	rows := inputRows(source, batch.takes)
	s.mu.Lock()
	defer s.mu.Unlock()
	s.pending, s.last = left, source
	s.told.Batches, s.told.Rows, s.told.LastBatch, s.told.LastCommit = p.Batch, s.told.Rows+rows, p.Took, time.Now()
	s.batches = slices.Concat(s.batches[max(0, len(s.batches)+1-shownBatches):], []view.Batch{{
		Number: p.Batch, Started: began, Seconds: p.Took.Seconds(), Rows: rows, Bytes: p.Bytes,
		StateRows: p.Keys, LateRows: late, LagSeconds: p.Lag.Seconds(),
	}})
}

func (s *status) lag() time.Duration {
	if s.pending.oldest.IsZero() {
		return 0
	}
	return time.Since(s.pending.oldest)
}

func (s *status) stream() view.Stream {
	return view.Stream{LagSeconds: s.lag().Seconds(), PendingBytes: s.pending.bytes, Batches: append([]view.Batch{}, s.batches...)}
}

func detailOf(ctx context.Context, run view.Source) (d view.Detail) {
	if run != nil {
		if jobs, _ := run.Jobs(ctx); len(jobs) > 0 { // a run of this process always answers
			d, _ = run.Job(ctx, jobs[0].ID)
		}
	}
	return d
}

// inputRows returns how many rows a batch's sources gave.
func inputRows(run view.Source, takes map[string]take) (rows int64) {
	// A table is read within its action, by an operator that is named for its path.
	scans := map[string]bool{}
	for _, t := range takes {
		if f, ok := t.feed.(*folderFeed); ok {
			scans[tablefile.ScanName(f.path)] = true
		}
	}
	var r report.Report
	_ = json.Unmarshal(detailOf(context.Background(), run).Report, &r) // without a report, none is known
	for _, op := range r.Operators {
		if len(op.Parents) == 0 && (op.Kind == "Files" || op.Kind == "ReadSource" || scans[op.Name]) {
			rows += op.Rows
		}
	}
	return rows
}
