package driver

// Progress is how far a run has come.
type Progress struct {
	Action      string // the one that is running, if any
	Actions     int    // those that have ended
	Done, Total int    // tasks of the running action that are known so far
}

// Progress returns how far the run has come.
func (r *Run) Progress() Progress {
	r.mu.Lock()
	defer r.mu.Unlock()
	p := r.progress
	p.Done, p.Total = p.Done+r.afar.Done, p.Total+r.afar.Total
	if r.polled != nil {
		done, total := r.polled.progress()
		p.Done, p.Total = p.Done+done, p.Total+total
	}
	return p
}

func (r *Run) setProgress(change func(*Progress)) {
	r.mu.Lock()
	defer r.mu.Unlock()
	change(&r.progress)
}
