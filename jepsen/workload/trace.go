package workload

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"time"
)

// TaskMark is the number of the mark that each task of a job's first action leaves.
const TaskMark = -1

// Mark is a line of a job's trace. Its driver leaves one before each action, numbered from 0.
type Mark struct {
	Number int       `json:"number"`
	At     time.Time `json:"at"`
	PID    int       `json:"pid"`
	Born   time.Time `json:"born"` // when that process started
}

var born = time.Now()

// Leave appends a mark to the job's trace.
func (s Spec) Leave(number int) error {
	f, err := os.OpenFile(s.Trace, os.O_WRONLY|os.O_APPEND|os.O_CREATE, 0o600)
	if err != nil {
		return err
	}
	err = json.NewEncoder(f).Encode(Mark{Number: number, At: time.Now(), PID: os.Getpid(), Born: born})
	return errors.Join(err, f.Close())
}

// Marks reads the job's trace, which may be growing.
func (s Spec) Marks() ([]Mark, error) {
	text, err := os.ReadFile(s.Trace)
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return nil, err
	}
	var marks []Mark
	for line := range bytes.Lines(text[:bytes.LastIndexByte(text, '\n')+1]) {
		var m Mark
		if err := json.Unmarshal(line, &m); err != nil {
			return nil, fmt.Errorf("%s: %w", s.Trace, err)
		}
		marks = append(marks, m)
	}
	return marks, nil
}
