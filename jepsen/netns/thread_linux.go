package netns

import (
	"fmt"
	"os/exec"
	"syscall"
)

func onMainThread() bool { return syscall.Gettid() == syscall.Getpid() }

// unshareThread moves the calling thread into a new network namespace, and returns the thread's id.
func unshareThread() (int, error) {
	if err := syscall.Unshare(syscall.CLONE_NEWNET); err != nil {
		return 0, fmt.Errorf("making a network namespace: %w; run as root", err)
	}
	return syscall.Gettid(), nil
}

// dieWithThread has the kernel kill cmd when the thread that starts it ends.
func dieWithThread(cmd *exec.Cmd) {
	if cmd.SysProcAttr == nil {
		cmd.SysProcAttr = &syscall.SysProcAttr{}
	}
	cmd.SysProcAttr.Pdeathsig = syscall.SIGKILL
}
