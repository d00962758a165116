//go:build !linux

package netns

import (
	"errors"
	"os/exec"
)

func threadID() int { return 0 }

func unshareThread() error { return errors.New("network namespaces need Linux") }

func dieWithThread(*exec.Cmd) {}
