package trial

import (
	"errors"
	"fmt"
	"os"
	"os/exec"
	"syscall"
)

// DieWithParent has the kernel kill cmd if this process ends. It also keeps a terminal's Ctrl-C from cmd.
func DieWithParent(cmd *exec.Cmd) {
	cmd.SysProcAttr = &syscall.SysProcAttr{Pdeathsig: syscall.SIGKILL, Setpgid: true}
}

// Isolate is [DieWithParent], and gives cmd a network, mounts and process ids of its own, which needs root. When
// cmd ends, the kernel kills all that it started and frees all that it made.
func Isolate(cmd *exec.Cmd) {
	DieWithParent(cmd)
	cmd.SysProcAttr.Cloneflags = syscall.CLONE_NEWNET | syscall.CLONE_NEWPID
	cmd.SysProcAttr.Unshareflags = syscall.CLONE_NEWNS // This way, mounts are also made private.
}

// enterIsolation makes /proc show the trial's processes, by the ids that they have here.
func enterIsolation() error {
	if os.Getpid() != 1 {
		return errors.New("an isolated trial must be started in namespaces of its own")
	}
	return mount("proc", "/proc", 0, "")
}

func mount(kind, dir string, flags uintptr, options string) error {
	if err := syscall.Mount(kind, dir, kind, flags, options); err != nil {
		return fmt.Errorf("mounting a %s on %s: %w", kind, dir, err)
	}
	return nil
}

func mountDisk(dir string, size int64) error {
	return mount("tmpfs", dir, 0, fmt.Sprint("size=", size))
}

// resizeDisk fails with EINVAL if the files need more.
func resizeDisk(dir string, size int64) error {
	return mount("tmpfs", dir, syscall.MS_REMOUNT, fmt.Sprint("size=", size))
}
