// Package process owns children that do not outlive their parent, and folders
// that one process has to itself.
//
// It is an engine part, not offered to users: it may change in any release.
package process

import (
	"os"
	"os/exec"
	"runtime"
	"syscall"
)

// Child is a running program that leads a process group.
type Child struct {
	cmd  *exec.Cmd
	done chan struct{}
}

// Start starts cmd, whose standard streams must be files or nil. On Linux it
// is sent the signal orphaned if this process dies. When it ends, whatever is
// left of its group is killed.
func Start(cmd *exec.Cmd, orphaned syscall.Signal) (*Child, error) {
	cmd.SysProcAttr = attributes(orphaned)
	c := &Child{cmd: cmd, done: make(chan struct{})}
	started := make(chan error)
	go func() {
		// Linux takes the end of the starting thread for the parent's death.
		runtime.LockOSThread()
		defer runtime.UnlockOSThread()
		err := cmd.Start()
		started <- err
		if err == nil {
			_ = cmd.Wait()                                      // State tells how it ended.
			_ = syscall.Kill(-cmd.Process.Pid, syscall.SIGKILL) // The group is mostly empty.
			close(c.done)
		}
	}()
	if err := <-started; err != nil {
		return nil, err
	}
	return c, nil
}

// PID is the child's process id.
func (c *Child) PID() int { return c.cmd.Process.Pid }

// Signal signals the child, unless it has ended.
func (c *Child) Signal(signal syscall.Signal) { _ = c.cmd.Process.Signal(signal) }

// Done is closed when the child has ended.
func (c *Child) Done() <-chan struct{} { return c.done }

// State waits for the child's end, and says how it came.
func (c *Child) State() *os.ProcessState {
	<-c.done
	return c.cmd.ProcessState
}
