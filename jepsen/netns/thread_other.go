//go:build !linux

package netns

import (
	"errors"
	"os/exec"
)

func onMainThread() bool { return false }

func unshareThread() (int, error) { return 0, errors.New("network namespaces need Linux") }

func dieWithThread(*exec.Cmd) {}
