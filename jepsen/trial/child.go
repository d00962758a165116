package trial

import (
	"bytes"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"sync/atomic"
	"syscall"
	"time"

	"github.com/gamelan-dataflow/gamelan/jepsen/netns"
)

// child is a process that the trial started.
type child struct {
	cmd       *exec.Cmd
	done      chan struct{}
	signalled atomic.Bool // in order to end it
	hung      atomic.Bool // it outlasted that signal
}

// startChild starts cmd on a host, or on loopback if that is nil. Its output is appended to the files.
func startChild(host *netns.Host, cmd *exec.Cmd, stdout, stderr string) (*child, error) {
	var files [2]*os.File
	var err error
	for i, path := range []string{stdout, stderr} {
		if files[i], err = os.OpenFile(path, os.O_WRONLY|os.O_APPEND|os.O_CREATE, 0o600); err != nil {
			return nil, err
		}
		defer files[i].Close()
	}
	cmd.Stdout, cmd.Stderr = files[0], files[1]
	cmd.Env = slices.DeleteFunc(cmd.Environ(), func(setting string) bool { return strings.HasPrefix(setting, "GAMELAN_") })
	if DieWithParent(cmd); host != nil {
		err = host.Start(cmd)
	} else {
		err = cmd.Start()
	}
	if err != nil {
		return nil, err
	}
	c := &child{cmd: cmd, done: make(chan struct{})}
	go func() {
		_ = cmd.Wait() // ProcessState tells how it ended.
		close(c.done)
	}()
	return c, nil
}

func (c *child) ended() bool {
	select {
	case <-c.done:
		return true
	default:
		return false
	}
}

// grace is how long a process has to end, once it is signalled.
const grace = 30 * time.Second

// end signals the process and waits for it. It reports false if the process had ended before.
func (c *child) end(signal syscall.Signal) bool {
	if c.ended() {
		return false
	}
	c.signalled.Store(true)
	err := c.cmd.Process.Signal(signal)
	select {
	case <-c.done:
	case <-time.After(grace):
		c.hung.Store(true)
		_ = c.cmd.Process.Signal(syscall.SIGQUIT) // Its log will say where it was stuck, unless it has just ended.
		<-c.done
	}
	return err == nil
}

// offspring returns handles on the processes that c has started with a variable in their environment. A handle
// stays with its process even if the id is used again.
func (c *child) offspring(variable string) (found []*os.Process) {
	paths, _ := filepath.Glob("/proc/[0-9]*") // The pattern is sound.
	for _, path := range paths {
		pid, _ := strconv.Atoi(filepath.Base(path))
		if _, parent := processState(pid); parent != c.cmd.Process.Pid {
			continue
		}
		process, err := os.FindProcess(pid)
		environment, _ := os.ReadFile(filepath.Join(path, "environ")) // A process that has ended has none.
		if _, parent := processState(pid); err == nil && parent == c.cmd.Process.Pid && bytes.Contains(environment, []byte(variable+"=")) {
			found = append(found, process)
		}
	}
	return found
}

// The states of a process that faults look for.
const (
	stopped = "T"
	zombie  = "Z"
	gone    = ""
)

func processState(pid int) (state string, parent int) {
	stat, err := os.ReadFile(fmt.Sprintf("/proc/%d/stat", pid))
	if err == nil {
		_, err = fmt.Sscan(string(stat[bytes.LastIndexByte(stat, ')')+1:]), &state, &parent)
	}
	if err != nil {
		return gone, 0
	}
	return state, parent
}
