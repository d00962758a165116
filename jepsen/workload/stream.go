package workload

import (
	"fmt"
	"path/filepath"
	"time"
)

// Stream is the workload of streams that follow a folder. It is not one of [Kinds], and runs by itself.
const Stream Kind = "stream"

// The shape of a stream's input. Each file has a row for each key.
const (
	StreamFiles = 60
	StreamKeys  = 40
)

// StreamSpec is one stream's arguments.
type StreamSpec struct {
	Dir   string        `json:"dir" required:"" help:"The folder of its input, state and sinks."`
	Seed  int64         `json:"seed" help:"Decides the input."`
	Pause time.Duration `json:"pause" help:"How long tasks wait, so that faults find them at work."`
}

// In is the folder in which files arrive.
func (s StreamSpec) In() string { return filepath.Join(s.Dir, "in") }

// Out is the folder that gets each line of the input.
func (s StreamSpec) Out() string { return filepath.Join(s.Dir, "out") }

// State is the stream's own folder.
func (s StreamSpec) State() string { return filepath.Join(s.Dir, "state") }

// Database is the SQLite file whose table totals gets each key's [Total].
func (s StreamSpec) Database() string { return filepath.Join(s.Dir, "totals.db") }

// Flags returns the command line of a follower with this spec.
func (s StreamSpec) Flags() []string {
	return []string{"--dir=" + s.Dir, "--pause=" + s.Pause.String(), "--state=" + s.State(), "--follow", "--split-size=2KiB"}
}

// Total is the sum of a key's rows. It says which files it has taken in.
type Total struct {
	Key    int64 `json:"key"`
	Files  int64 `json:"files"` // the sum of 1<<file
	Rows   int64 `json:"rows"`
	Amount int64 `json:"amount"`
}

func (s StreamSpec) amount(file, key int) int64 {
	return int64(Mix(uint64(s.Seed), uint64(file*StreamKeys+key)) >> 24)
}

// Lines returns a file's rows: its number, a key and an amount.
func (s StreamSpec) Lines(file int) (lines []string) {
	for key := range StreamKeys {
		lines = append(lines, fmt.Sprint(file, key, s.amount(file, key)))
	}
	return lines
}

// Totals returns the totals of a set of files, in the order of their keys.
func (s StreamSpec) Totals(files int64) (totals []Total) {
	for key := range StreamKeys {
		total := Total{Key: int64(key), Files: files}
		for file := range StreamFiles {
			if files&(1<<file) != 0 {
				total.Rows, total.Amount = total.Rows+1, total.Amount+s.amount(file, key)
			}
		}
		totals = append(totals, total)
	}
	return totals
}

// AllFiles is the set of every file.
const AllFiles = 1<<StreamFiles - 1
