// Package history keeps what runs have measured, for the planner: figures for
// each operator of a job, and rates that all jobs share. Nothing in it fails a
// job, and nothing in it may shape a job's graph except through the journal.
//
// It is an engine part, not offered to users: it may change in any release.
package history

import (
	"crypto/sha256"
	"encoding/hex"
	"math"
	"strings"
	"sync"
	"time"
)

// Key identifies what was measured, without saying what it is.
type Key string

// KeyOf digests the parts, which may therefore hold users' values.
func KeyOf(parts ...string) Key {
	sum := sha256.Sum256([]byte(strings.Join(parts, "\x00")))
	return Key(hex.EncodeToString(sum[:12]))
}

// Figures is what an operator or a statement did with some input.
type Figures struct {
	Input float64 `json:"input"` // in any unit that the rest grow with
	Rows  float64 `json:"rows"`
	Bytes float64 `json:"bytes"`
	CPU   float64 `json:"cpu_seconds"`  // of all its tasks
	Wait  float64 `json:"wait_seconds"` // the rest of their time

	Longest float64 `json:"longest_seconds,omitzero"` // of one task
}

// Scaled returns the figures to expect of another input. The longest task does not
// grow with it, since more input may make more tasks.
func (f Figures) Scaled(input float64) Figures {
	by := (input + 1) / (f.Input + 1)
	return Figures{Input: input, Rows: f.Rows * by, Bytes: f.Bytes * by, CPU: f.CPU * by, Wait: f.Wait * by, Longest: f.Longest * min(1, by)}
}

func (f Figures) valid() bool {
	least := min(f.Input, f.Rows, f.Bytes, f.CPU, f.Wait, f.Longest)
	return least >= 0 && f.Input+f.Rows+f.Bytes+f.CPU+f.Wait+f.Longest < 1e30
}

// Record is the figures of one operator, or the value of one rate.
type Record struct {
	Label   string    `json:"label"`
	Figures Figures   `json:"figures,omitzero"`
	Rate    float64   `json:"rate,omitzero"`
	Runs    int       `json:"runs"`
	Times   int       `json:"times,omitzero"` // that the last run observed it
	Seen    time.Time `json:"seen"`
}

// after returns a run's record as it is to be kept, given the one before it.
// Sizes are the newest. Times and rates are noisy, so they are smoothed.
func (r Record) after(old Record) Record {
	r.Runs = old.Runs + 1
	if old.Rate > 0 {
		r.Rate = blendRates(old.Rate, r.Rate)
	}
	was, now := old.Figures.Scaled(r.Figures.Input), &r.Figures
	// Twice the time, or half, is a change in the job rather than noise.
	if ratio := (now.CPU + now.Wait) / (was.CPU + was.Wait); ratio > 0.5 && ratio < 2 {
		now.CPU, now.Wait = (now.CPU+was.CPU)/2, (now.Wait+was.Wait)/2
	}
	return r
}

func blendRates(old, latest float64) float64 { return math.Sqrt(old * latest) }

// History is one run's view of the history. It is safe for concurrent use, and
// reads nothing until it is asked.
type History struct {
	mu         sync.Mutex
	job, rates book
}

// Open returns the history of a job, kept under dir or, if that is empty, under
// [DefaultDir]. A test binary has no default, so that one test cannot steer another.
func Open(dir, job string, warn func(message string)) *History {
	place := locate(dir, warn)
	return &History{job: book{folder: place, name: jobFile(job), job: job}, rates: book{folder: place, name: ratesFile}}
}

// Lookup returns the last figures of this run, or else those of earlier ones.
func (h *History) Lookup(key Key) (f Figures, thisRun, ok bool) {
	h.mu.Lock()
	defer h.mu.Unlock()
	if r, ok := h.job.fresh[key]; ok {
		return r.Figures, true, true
	}
	r, ok := h.job.past()[key]
	return r.Figures, false, ok
}

// Times returns how often this run has observed a key, and how often the last did.
func (h *History) Times(key Key) (thisRun, lastRun int) {
	h.mu.Lock()
	defer h.mu.Unlock()
	return h.job.fresh[key].Times, h.job.past()[key].Times
}

// Observe records figures. The label is stored as it is, for people to read.
func (h *History) Observe(key Key, label string, f Figures) {
	h.mu.Lock()
	defer h.mu.Unlock()
	if f.valid() {
		h.job.put(key, Record{Label: label, Figures: f, Times: h.job.fresh[key].Times + 1})
	}
}

// Rate returns a measured rate or latency, or the fallback if there is none.
func (h *History) Rate(name string, fallback float64) float64 {
	h.mu.Lock()
	defer h.mu.Unlock()
	key := KeyOf(name)
	if r, ok := h.rates.fresh[key]; ok {
		return r.Rate
	}
	if r := h.rates.past()[key]; r.Rate > 0 {
		return r.Rate
	}
	return fallback
}

// ObserveRate records a measurement above zero. The name is stored as it is.
func (h *History) ObserveRate(name string, value float64) {
	h.mu.Lock()
	defer h.mu.Unlock()
	if !(value > 0 && value < 1e30) {
		return
	}
	key := KeyOf(name)
	if r, ok := h.rates.fresh[key]; ok {
		value = blendRates(r.Rate, value)
	}
	h.rates.put(key, Record{Label: name, Rate: value})
}

// Save adds what the run has observed to what is stored by now.
func (h *History) Save() {
	h.mu.Lock()
	defer h.mu.Unlock()
	h.job.save()
	h.rates.save()
}
