package ui

import (
	"context"
	"encoding/json"
	"errors"
	"net/http"
	"time"

	"github.com/gamelan-dataflow/gamelan/internal/view"
)

// answerTimeout is how long a request waits for a source, as during an election.
const answerTimeout = 10 * time.Second

// About says what a server shows.
type About struct {
	Shows string `json:"shows"`         // cluster, run or report
	Job   string `json:"job,omitempty"` // the run's id
}

// Refusal is the body of every answer that is not a success.
type Refusal struct {
	Error string `json:"error"`
}

// sourceRoutes are the routes that ask a source.
var sourceRoutes = []struct {
	pattern string
	answer  func(ctx context.Context, s view.Source, id, cursor string) (any, error)
}{
	{"GET /api/v1/cluster", func(ctx context.Context, s view.Source, _, _ string) (any, error) {
		c, err := s.Cluster(ctx)
		c.Masters, c.Workers = list(c.Masters), list(c.Workers)
		return c, err
	}},
	{"GET /api/v1/jobs", func(ctx context.Context, s view.Source, _, _ string) (any, error) {
		jobs, err := s.Jobs(ctx)
		return list(jobs), err
	}},
	{"GET /api/v1/jobs/{id}", func(ctx context.Context, s view.Source, id, _ string) (any, error) {
		d, err := s.Job(ctx, id)
		d.Stages, d.Events = list(d.Stages), list(d.Events)
		return d, err
	}},
	{"GET /api/v1/jobs/{id}/attempts", func(ctx context.Context, s view.Source, id, cursor string) (any, error) {
		a, err := s.Attempts(ctx, id, cursor)
		a.Attempts = list(a.Attempts)
		return a, err
	}},
	{"GET /api/v1/jobs/{id}/log", func(ctx context.Context, s view.Source, id, cursor string) (any, error) {
		l, err := s.Log(ctx, id, cursor)
		l.Lines = list(l.Lines)
		return l, err
	}},
	{"POST /api/v1/jobs/{id}/cancel", func(ctx context.Context, s view.Source, id, _ string) (any, error) {
		return struct{}{}, s.Cancel(ctx, id)
	}},
}

const (
	aboutRoute  = "GET /api/v1/about"
	reportRoute = "GET /api/v1/report"
)

// Routes lists the API's methods and paths.
func Routes() []string {
	patterns := []string{aboutRoute, reportRoute}
	for _, route := range sourceRoutes {
		patterns = append(patterns, route.pattern)
	}
	return patterns
}

func (c Config) api() http.Handler {
	mux := http.NewServeMux()
	mux.HandleFunc("/", func(w http.ResponseWriter, r *http.Request) {
		refuse(w, http.StatusNotFound, "the API has no route for "+r.Method+" "+r.URL.EscapedPath())
	})
	mux.HandleFunc(aboutRoute, func(w http.ResponseWriter, _ *http.Request) { reply(w, http.StatusOK, c.about()) })
	mux.HandleFunc(reportRoute, func(w http.ResponseWriter, _ *http.Request) {
		if c.Report == nil {
			refuse(w, http.StatusNotFound, "this server shows no saved report")
			return
		}
		reply(w, http.StatusOK, c.Report)
	})
	for _, route := range sourceRoutes {
		mux.HandleFunc(route.pattern, func(w http.ResponseWriter, r *http.Request) {
			if c.Source == nil {
				refuse(w, http.StatusNotFound, "this server shows only a saved report")
				return
			}
			ctx, cancel := context.WithTimeout(r.Context(), answerTimeout)
			defer cancel()
			switch value, err := route.answer(ctx, c.Source, r.PathValue("id"), r.URL.Query().Get("cursor")); {
			case err == nil:
				reply(w, http.StatusOK, value)
			case errors.Is(err, view.ErrNoJob):
				refuse(w, http.StatusNotFound, err.Error())
			case errors.Is(err, view.ErrEnded):
				refuse(w, http.StatusConflict, err.Error())
			default:
				refuse(w, http.StatusServiceUnavailable, err.Error())
			}
		})
	}
	return mux
}

func (c Config) about() About {
	switch {
	case c.Source == nil:
		return About{Shows: "report"}
	case c.Job != "":
		return About{Shows: "run", Job: c.Job}
	}
	return About{Shows: "cluster"}
}

// list keeps an empty list from being null.
func list[T any](items []T) []T {
	if items == nil {
		return []T{}
	}
	return items
}

func refuse(w http.ResponseWriter, status int, why string) { reply(w, status, Refusal{why}) }

func reply(w http.ResponseWriter, status int, value any) {
	text, err := json.Marshal(value)
	if err != nil {
		refuse(w, http.StatusInternalServerError, err.Error())
		return
	}
	w.Header().Set("Content-Type", "application/json")
	w.WriteHeader(status)
	_, _ = w.Write(append(text, '\n')) // A reader that has left needs no answer.
}
