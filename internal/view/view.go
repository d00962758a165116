// Package view holds what can be seen of a cluster and its jobs: the JSON of
// the HTTP API, and the [Source] that gives it. The JSON is offered to users,
// so fields are only ever added. The package is an engine part, not offered.
package view

import (
	"context"
	"errors"
	"time"
)

// Source is a cluster, or one run as its driver sees it. It is safe for
// concurrent use, and never changes what it has returned. Text that it returns
// has had its secrets blanked.
type Source interface {
	Cluster(ctx context.Context) (Cluster, error)

	// Jobs lists the open and the recent jobs, newest first.
	Jobs(ctx context.Context) ([]Job, error)
	Job(ctx context.Context, id string) (Detail, error)

	// Attempts and Log return what is new since the answer that gave cursor,
	// or everything if that is "". They do not wait.
	Attempts(ctx context.Context, id, cursor string) (Attempts, error)
	Log(ctx context.Context, id, cursor string) (Log, error)

	// Cancel stops a job. It may be repeated, and its error is [ErrEnded] if the
	// job succeeded or failed first.
	Cancel(ctx context.Context, id string) error
}

// A [Source] wraps these. Any other error means that it cannot answer for now.
var (
	ErrNoJob = errors.New("no such job")
	ErrEnded = errors.New("the job has already ended")
)

// Cluster is the nodes. A local run has no masters, and itself as a worker.
type Cluster struct {
	Now     time.Time `json:"now"`
	Release string    `json:"release,omitempty"`
	Masters []Master  `json:"masters"`
	Workers []Worker  `json:"workers"`
}

// Master is one master.
type Master struct {
	ID      string `json:"id"`
	Address string `json:"address"`
	Page    string `json:"page,omitempty"` // the URL of its own page, without a token
	Leader  bool   `json:"leader"`
	Alive   bool   `json:"alive"`
	Voter   bool   `json:"voter"`
}

// DriverWorker is the id of the driver's own process, where it runs tasks.
const DriverWorker = "driver"

// Worker is the last incarnation of a worker.
type Worker struct {
	ID           string `json:"id"`
	Name         string `json:"name"`
	Address      string `json:"address,omitempty"`
	Alive        bool   `json:"alive"`
	Draining     bool   `json:"draining"`
	Resting      bool   `json:"resting"`
	Slots        int    `json:"slots"`
	RunningTasks int    `json:"running_tasks"`
	Memory       int64  `json:"memory"`       // its budget
	StoredBytes  int64  `json:"stored_bytes"` // of the blocks that it holds
}

// Page is the part that every incremental answer has.
type Page struct {
	Cursor string `json:"cursor"` // opaque; pass it to get what follows

	// Reset says that the cursor given was not this source's, as after a change
	// of leader: forget all earlier answers, for this one starts afresh.
	Reset bool `json:"reset"`

	More    bool  `json:"more"`    // the answer was cut at MaxPage; ask again at once
	Dropped int64 `json:"dropped"` // how many, in all, were too old or too many to keep
}

// MaxPage is the most attempts or lines in one answer.
const MaxPage = 10_000

// Log is part of what a job has printed.
type Log struct {
	Page
	Lines []Line `json:"lines"`
}

// Line is one printed line, without its end.
type Line struct {
	Time   time.Time `json:"time,omitzero"`
	Worker string    `json:"worker,omitempty"`
	Task   string    `json:"task,omitempty"` // as the driver marks it; absent from the driver's own lines
	Text   string    `json:"text"`
}
