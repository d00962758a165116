package view

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
)

// question is a call of a Source, as it travels.
type question struct {
	Method string `json:"method"`
	Job    string `json:"job,omitempty"`
	Cursor string `json:"cursor,omitempty"`
}

// answer is what that call returned.
type answer[T any] struct {
	Value T    `json:"value"`
	NoJob bool `json:"no_job,omitempty"`
	Ended bool `json:"ended,omitempty"`
}

// Relay is a [Source] in another process. The function carries a question's
// bytes there, to [Answer], and brings back what that returns.
type Relay func(ctx context.Context, question []byte) ([]byte, error)

// Answer puts a [Relay]'s question to a source.
func Answer(ctx context.Context, s Source, asked []byte) ([]byte, error) {
	var q question
	err := json.Unmarshal(asked, &q)
	if err != nil {
		return nil, fmt.Errorf("reading a question about the cluster: %w", err)
	}
	var a answer[any]
	switch q.Method {
	case "cluster":
		a.Value, err = s.Cluster(ctx)
	case "jobs":
		a.Value, err = s.Jobs(ctx)
	case "job":
		a.Value, err = s.Job(ctx, q.Job)
	case "attempts":
		a.Value, err = s.Attempts(ctx, q.Job, q.Cursor)
	case "log":
		a.Value, err = s.Log(ctx, q.Job, q.Cursor)
	case "cancel":
		err = s.Cancel(ctx, q.Job)
	default:
		err = fmt.Errorf("this release cannot answer %q", q.Method)
	}
	if a.NoJob, a.Ended = errors.Is(err, ErrNoJob), errors.Is(err, ErrEnded); err != nil && !a.NoJob && !a.Ended {
		return nil, err
	}
	return json.Marshal(a)
}

func ask[T any](ctx context.Context, r Relay, q question) (T, error) {
	var a answer[T]
	text, err := json.Marshal(q)
	if err == nil {
		text, err = r(ctx, text)
	}
	if err == nil {
		err = json.Unmarshal(text, &a)
	}
	switch {
	case a.NoJob:
		err = ErrNoJob
	case a.Ended:
		err = ErrEnded
	}
	return a.Value, err
}

// Cluster implements [Source].
func (r Relay) Cluster(ctx context.Context) (Cluster, error) {
	return ask[Cluster](ctx, r, question{Method: "cluster"})
}

// Jobs implements [Source].
func (r Relay) Jobs(ctx context.Context) ([]Job, error) {
	return ask[[]Job](ctx, r, question{Method: "jobs"})
}

// Job implements [Source].
func (r Relay) Job(ctx context.Context, id string) (Detail, error) {
	return ask[Detail](ctx, r, question{Method: "job", Job: id})
}

// Attempts implements [Source].
func (r Relay) Attempts(ctx context.Context, id, cursor string) (Attempts, error) {
	return ask[Attempts](ctx, r, question{Method: "attempts", Job: id, Cursor: cursor})
}

// Log implements [Source].
func (r Relay) Log(ctx context.Context, id, cursor string) (Log, error) {
	return ask[Log](ctx, r, question{Method: "log", Job: id, Cursor: cursor})
}

// Cancel implements [Source].
func (r Relay) Cancel(ctx context.Context, id string) error {
	_, err := ask[struct{}](ctx, r, question{Method: "cancel", Job: id})
	return err
}
