package database

import (
	"sync"
	"time"
)

// Measurement is what a whole run of a statement came to.
type Measurement struct {
	Rows, Bytes float64
	Seconds     float64 // added up over its ranges; 0 if it could not be told from another's
	Ranged      bool
	Filtered    bool // by keys
}

// measure tells of statements that ran in turn from the given time. A connection
// does not say where each ended, so its last rows do.
func measure(statements []*Statement, collectors []*collector, filtered []bool, began time.Time) {
	for i, s := range statements {
		c := collectors[i]
		m, ended := Measurement{Rows: float64(c.rows), Bytes: float64(c.total), Filtered: filtered[i]}, c.lately
		if i == len(statements)-1 {
			ended = time.Now()
		}
		if !began.IsZero() && !ended.IsZero() {
			m.Seconds = ended.Sub(began).Seconds()
		}
		if began = ended; s.Measured != nil {
			s.Measured(m)
		}
	}
}

// rangeTally adds up the ranges of a statement that the driver reads.
type rangeTally struct {
	mu   sync.Mutex
	read map[int]bool
	sum  Measurement
}

func (s *Statement) measureRange(partition int, c *collector, took time.Duration) {
	t := &s.tally
	t.mu.Lock()
	defer t.mu.Unlock()
	if s.Measured == nil || t.read[partition] {
		return
	} else if t.read == nil {
		t.read = map[int]bool{}
	}
	t.read[partition] = true
	t.sum = Measurement{Rows: t.sum.Rows + float64(c.rows), Bytes: t.sum.Bytes + float64(c.total), Seconds: t.sum.Seconds + took.Seconds(), Ranged: true}
	if len(t.read) == s.Partitions {
		s.Measured(t.sum)
	}
}
