package launch

import (
	"bytes"
	"context"
	"os"
	"runtime/debug"
	"slices"
	"strconv"
	"strings"
	"syscall"
	"time"
)

// sampleEvery is rare enough to take no measurable time from the engines.
const sampleEvery = 100 * time.Millisecond

// A Measurement is of one whole process, from its start to its exit.
type Measurement struct {
	Seconds   float64 `json:"seconds"`
	Mebibytes float64 `json:"mebibytes"`
}

// Measure runs a command. Its memory is the highest sum over its descendants and those of the daemons, or the
// kernel's figure for its largest process if that is more, as it is for a run too short to sample. With a prefix in
// until, only the samples before it prints a line that starts so count.
func (l Launcher) Measure(ctx context.Context, args []string, daemons []int, until string) (Measurement, *Process, error) {
	forgetOwnPeak()
	p, err := l.Start(args...)
	if err != nil {
		return Measurement{}, nil, err
	}
	defer p.Stop()
	roots := append([]int{p.PID()}, daemons...)
	var peak int64
	for running := true; running; {
		select {
		case <-time.After(sampleEvery):
		case <-p.exited:
			running = false
		case <-ctx.Done():
			running = false
		}
		if until == "" || !p.hasPrinted(until) {
			peak = max(peak, resident(readProcs().trees(roots...)))
		}
	}
	if err := p.Wait(ctx); err != nil {
		return Measurement{}, nil, err
	}
	if until == "" {
		peak = max(peak, p.cmd.ProcessState.SysUsage().(*syscall.Rusage).Maxrss<<10)
	}
	return Measurement{p.elapsed.Seconds(), float64(peak) / (1 << 20)}, p, nil
}

// forgetOwnPeak is needed because Linux starts a child's peak at its parent's, and checking an answer raises ours.
// Where the reset is refused, small figures come out too high.
func forgetOwnPeak() {
	debug.FreeOSMemory()
	_ = os.WriteFile("/proc/self/clear_refs", []byte("5"), 0)
}

// A procStat is a part of /proc/PID/stat.
type procStat struct {
	pid, parent, group int
	started            int // with pid, names one process for good
	pages              int
	forked             bool // has not yet started a program of its own, so its pages are its parent's
}

// readProc reports false for a process that has ended.
func readProc(pid int) (procStat, bool) {
	const forkedFlag = 0x40 // PF_FORKNOEXEC
	b, err := os.ReadFile("/proc/" + strconv.Itoa(pid) + "/stat")
	// The second field is the name in brackets, and may hold anything.
	fields := strings.Fields(string(b[bytes.LastIndexByte(b, ')')+1:]))
	if err != nil || len(fields) < 22 || fields[0] == "Z" {
		return procStat{}, false
	}
	field := func(number int) int { // as numbered in proc(5)
		n, _ := strconv.Atoi(fields[number-3])
		return n
	}
	return procStat{
		pid: pid, parent: field(4), group: field(5), started: field(22), pages: field(24), forked: field(9)&forkedFlag != 0,
	}, true
}

func (s procStat) alive() bool {
	now, ok := readProc(s.pid)
	return ok && now.started == s.started
}

type procs []procStat

func readProcs() procs {
	var all procs
	entries, _ := os.ReadDir("/proc") // what was read before an error is the best there is
	for _, e := range entries {
		if pid, err := strconv.Atoi(e.Name()); err == nil {
			if s, ok := readProc(pid); ok {
				all = append(all, s)
			}
		}
	}
	return all
}

func (all procs) where(keep func(procStat) bool) procs {
	return slices.DeleteFunc(slices.Clone(all), func(s procStat) bool { return !keep(s) })
}

func (all procs) group(id int) procs {
	return all.where(func(s procStat) bool { return s.group == id })
}

// trees returns the given processes and all their descendants.
func (all procs) trees(roots ...int) procs {
	found := all.where(func(s procStat) bool { return slices.Contains(roots, s.pid) })
	for i := 0; i < len(found); i++ {
		found = append(found, all.where(func(s procStat) bool { return s.parent == found[i].pid })...)
	}
	return found
}

func resident(all procs) (bytes int64) {
	for _, s := range all {
		if !s.forked {
			bytes += int64(s.pages * os.Getpagesize())
		}
	}
	return bytes
}
