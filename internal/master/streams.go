package master

import (
	"context"
	"encoding/json"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/gamelan-dataflow/gamelan/internal/transport"
	"github.com/gamelan-dataflow/gamelan/internal/trust"
	"github.com/gamelan-dataflow/gamelan/internal/view"
	"github.com/gamelan-dataflow/gamelan/internal/wire"
)

// The leader remembers the streams that reported last. It keeps a silent one
// for long, so that its silence can raise an alarm.
const (
	maxStreams     = 200
	streamLife     = 24 * time.Hour
	streamPatience = 30 * time.Second // after which it is not listed among the jobs
	maxStreamName  = 1 << 10
	maxStreamBytes = 64 << 10
)

// stream is a stream's last report. It is replaced, never changed.
type stream struct {
	StreamFigures
	job   string
	since time.Time // its first report as that job
	view  view.Stream
}

// StreamFigures say how a stream was keeping up when it last reported.
type StreamFigures struct {
	Name                        string
	Batches, Rows, PendingBytes int64
	Lag, LastBatch              time.Duration
	LastCommit, Reported        time.Time
}

func (s jobService) TellStream(ctx context.Context, news *wire.StreamNews) (*wire.Empty, error) {
	if len(news.Name) == 0 || len(news.Name) > maxStreamName || len(news.View) > maxStreamBytes {
		return nil, invalid("a stream's name must have 1 to %d bytes, and its batches at most %d", maxStreamName, maxStreamBytes)
	}
	told := &stream{StreamFigures: StreamFigures{
		Name: string(news.Name), Batches: news.Batches, Rows: news.Rows, PendingBytes: news.PendingBytes,
		Lag: time.Duration(news.Lag), LastBatch: time.Duration(news.LastBatch), Reported: time.Now(),
	}}
	if news.LastCommit != 0 {
		told.LastCommit = time.Unix(0, news.LastCommit)
	}
	if len(news.View) > 0 {
		if err := json.Unmarshal(news.View, &told.view); err != nil {
			return nil, invalid("reading a stream's batches: %v", err)
		}
	}
	if told.job = news.Job; told.job != "" {
		if err := wire.CheckName("the job's id", told.job); err != nil {
			return nil, invalid("%v", err)
		}
	}
	return &wire.Empty{}, s.service.leading(func(r *reign) error {
		r.mu.Lock()
		defer r.mu.Unlock()
		if transport.Caller(ctx).Role == trust.Driver {
			j, err := r.jobFor(ctx, told.job)
			if err != nil {
				return err
			}
			told.Name = j.secrets.Blank(told.Name)
			if j.driver != nil && news.LastCommit != 0 {
				j.driver.committed = true
			}
		}
		r.keepStream(told)
		return nil
	})
}

func (r *reign) keepStream(s *stream) {
	s.Name = strings.ToValidUTF8(s.Name, "\uFFFD")
	s.since = s.Reported
	if last := r.streams[s.Name]; last != nil && last.job == s.job {
		s.since = last.since
	}
	if r.streams[s.Name] = s; len(r.streams) > maxStreams {
		oldest := slices.MinFunc(slices.Collect(maps.Values(r.streams)), func(a, b *stream) int { return a.Reported.Compare(b.Reported) })
		delete(r.streams, oldest.Name)
	}
}

func (r *reign) streamFigures() (figures []StreamFigures) {
	maps.DeleteFunc(r.streams, func(_ string, s *stream) bool { return time.Since(s.Reported) > streamLife })
	for _, s := range r.streams {
		figures = append(figures, s.StreamFigures)
	}
	return figures
}

// streamOf returns the stream that a job runs, if any. The caller does not hold the lock.
func (r *reign) streamOf(job string) *view.Stream {
	r.mu.Lock()
	defer r.mu.Unlock()
	for _, s := range r.streams {
		if s.job == job {
			return &s.view
		}
	}
	return nil
}

// outsideStreams lists, as jobs, the streams that run outside the cluster and
// are still reporting. The caller does not hold the lock.
func (r *reign) outsideStreams() (jobs []view.Job) {
	r.mu.Lock()
	defer r.mu.Unlock()
	for _, s := range r.streams {
		if s.job != "" && time.Since(s.Reported) < streamPatience && r.master.state.job(s.job) == nil && r.master.state.end(s.job) == nil {
			jobs = append(jobs, view.Job{ID: s.job, Name: s.Name, State: view.Running, Submitted: s.since})
		}
	}
	return jobs
}
