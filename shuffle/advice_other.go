//go:build !linux

package shuffle

import "os"

func preferHugePages[T any]([]T) {}

func willRead(*os.File, int64, int64) {}
