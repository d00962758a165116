package netns

import (
	"fmt"
	"os/exec"
	"syscall"
)

func threadID() int { return syscall.Gettid() }

// unshareThread moves the calling thread into a new network namespace.
func unshareThread() error {
	if err := syscall.Unshare(syscall.CLONE_NEWNET); err != nil {
		return fmt.Errorf("making a network namespace: %w; run as root", err)
	}
	return nil
}

// dieWithThread has the kernel kill cmd when the thread that starts it ends.
func dieWithThread(cmd *exec.Cmd) {
	if cmd.SysProcAttr == nil {
		cmd.SysProcAttr = &syscall.SysProcAttr{}
	}
	cmd.SysProcAttr.Pdeathsig = syscall.SIGKILL
}
