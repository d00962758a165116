//go:build !linux

package trial

import (
	"errors"
	"os/exec"
)

var errNotLinux = errors.New("isolating a trial needs Linux")

// DieWithParent does nothing on this system.
func DieWithParent(*exec.Cmd) {}

// Isolate makes cmd fail to start on this system.
func Isolate(cmd *exec.Cmd) { cmd.Err = errNotLinux }

func enterIsolation() error { return errNotLinux }

func mountDisk(string, int64) error { return errNotLinux }

func resizeDisk(string, int64) error { return errNotLinux }
