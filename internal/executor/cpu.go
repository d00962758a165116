package executor

import (
	"sync"
	"syscall"
	"time"
)

// ProcessCPU returns the processor time that this process has used.
func ProcessCPU() time.Duration {
	var usage syscall.Rusage
	_ = syscall.Getrusage(syscall.RUSAGE_SELF, &usage) // it fails only on bad arguments
	return time.Duration(usage.Utime.Nano() + usage.Stime.Nano())
}

// cpuMeter shares the process's processor time equally among the tasks that are
// running at each moment. Go does not measure a goroutine's own.
type cpuMeter struct {
	mu      sync.Mutex
	running int
	read    time.Duration // the process's time when the tasks last changed
	each    time.Duration // what a task that had always run would have been given
}

var meter cpuMeter

// change adds or removes a task. A task's share is the difference of its two readings.
func (m *cpuMeter) change(tasks int) time.Duration {
	m.mu.Lock()
	defer m.mu.Unlock()
	now := ProcessCPU()
	if m.running > 0 {
		m.each += (now - m.read) / time.Duration(m.running)
	}
	m.running, m.read = m.running+tasks, now
	return m.each
}
