// Package report holds what a run did, as the JSON of --report and the text of
// --explain. The JSON is offered to users, so fields are only ever added; the
// package itself is an engine part.
package report

import (
	"encoding/json"
	"os"

	"github.com/gamelan-dataflow/gamelan/crossplan"
	"github.com/gamelan-dataflow/gamelan/internal/view"
	"github.com/gamelan-dataflow/gamelan/lineage"
)

// Version is the version of the JSON format.
const Version = 1

// Report is one run of a job.
type Report struct {
	Version int     `json:"version"`
	Job     string  `json:"job"`
	Run     string  `json:"run"`
	Error   string  `json:"error,omitempty"`
	Seconds float64 `json:"seconds"`

	PlanningSeconds float64 `json:"planning_seconds"` // spent estimating and searching

	Platforms       []crossplan.Platform `json:"platforms"`
	Tasks           int                  `json:"tasks"`
	TasksRerun      int                  `json:"tasks_rerun"`
	ShuffleBytes    int64                `json:"shuffle_bytes"`
	ShuffleRawBytes int64                `json:"shuffle_raw_bytes"`
	SpillBytes      int64                `json:"spill_bytes"`
	SQL             []string             `json:"sql"`
	RowsFromSQL     int64                `json:"rows_from_sql"`
	Counters        map[string]int64     `json:"counters"`

	Actions   []*Action   `json:"actions"`
	Operators []*Operator `json:"operators"`
	Stages    []*Stage    `json:"stages"`

	Statements []*Statement `json:"statements"`

	Timeline *view.Timeline `json:"timeline,omitempty"` // only in a finished run's
}

// New returns the report of a run that has done nothing yet.
func New(job string, run lineage.JobID) *Report {
	return &Report{
		Version: Version, Job: job, Run: string(run),
		Platforms: []crossplan.Platform{}, SQL: []string{}, Counters: map[string]int64{},
		Actions: []*Action{}, Operators: []*Operator{}, Stages: []*Stage{}, Statements: []*Statement{},
	}
}

// Action is one action, with where it ran and why.
type Action struct {
	Kind             string                         `json:"kind"`
	Site             string                         `json:"site"`
	Platform         crossplan.Platform             `json:"platform"`
	Reason           string                         `json:"reason"`
	EstimatedSeconds map[crossplan.Platform]float64 `json:"estimated_seconds"`
	Seconds          float64                        `json:"seconds"`

	// Moves says what changed when the action was planned again as it ran.
	Moves []string `json:"moves,omitempty"`
}

// Operator is one call that made a dataset, as of the first action that needed it.
type Operator struct {
	ID             lineage.OperatorID   `json:"id"`
	Kind           string               `json:"kind"`
	Name           string               `json:"name,omitempty"`
	Site           string               `json:"site"`
	Parents        []lineage.OperatorID `json:"parents"`
	Action         int                  `json:"action"` // an index into the report's actions
	Platform       crossplan.Platform   `json:"platform"`
	Partitions     int                  `json:"partitions"`
	EstimatedBytes int64                `json:"estimated_bytes"`
	Rows           int64                `json:"rows"` // over every action that computed it
	Note           string               `json:"note,omitempty"`

	// Seconds are those of tasks, added up, so they do not depend on the slots.
	EstimatedRows    int64   `json:"estimated_rows"`
	EstimatedSeconds float64 `json:"estimated_seconds"`
	Seconds          float64 `json:"seconds"`
	Basis            string  `json:"basis"` // where the estimates came from

	// AlsoOn is another platform that ran some of its tasks.
	AlsoOn   crossplan.Platform `json:"also_on,omitempty"`
	RunnerUp *RunnerUp          `json:"runner_up,omitempty"`
}

// RunnerUp is the next best platform for an operator.
type RunnerUp struct {
	Platform crossplan.Platform `json:"platform"`
	// ExtraSeconds is how much longer the action should have taken with it there.
	ExtraSeconds float64 `json:"extra_seconds"`
	// AtLeast says that the platform was not asked, and is priced at its best.
	AtLeast bool `json:"at_least,omitempty"`
}

// Stage is one set of tasks.
type Stage struct {
	ID         lineage.StageID    `json:"id"`
	Name       string             `json:"name"`
	Output     string             `json:"output"` // shuffle, cache, checkpoint, shared or result
	Platform   crossplan.Platform `json:"platform"`
	Partitions int                `json:"partitions"`
	Tasks      int                `json:"tasks"`
	TasksRerun int                `json:"tasks_rerun"`
	Rows       int64              `json:"rows"`
	Bytes      int64              `json:"bytes"`
	RawBytes   int64              `json:"raw_bytes"`
	SpillBytes int64              `json:"spill_bytes"`
	Seconds    float64            `json:"task_seconds"`
}

// Statement is SQL that was sent to a database.
type Statement struct {
	Database   string              `json:"database"` // its URL, without a password
	SQL        string              `json:"sql"`
	Parameters []string            `json:"parameters"`
	Operator   *lineage.OperatorID `json:"operator,omitempty"` // the scan that it feeds
	Ranges     int                 `json:"ranges,omitempty"`   // if it is run for each of several
	Rows       int64               `json:"rows"`
	Stayed     []string            `json:"stayed,omitempty"` // what was not pushed into it, and why

	// Of a read. The scan's entry among the operators repeats them.
	Platform         crossplan.Platform `json:"platform,omitempty"` // sql if empty
	EstimatedRows    int64              `json:"estimated_rows,omitempty"`
	EstimatedSeconds float64            `json:"estimated_seconds,omitempty"`
	Basis            string             `json:"basis,omitempty"`
	RunnerUp         *RunnerUp          `json:"runner_up,omitempty"`
}

// WriteFile writes the report as JSON.
func (r *Report) WriteFile(path string) error {
	data, err := json.MarshalIndent(r, "", "  ")
	if err != nil {
		return err
	}
	return os.WriteFile(path, append(data, '\n'), 0o666)
}
