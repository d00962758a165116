//go:build !linux

package shuffle

func preferHugePages[T any]([]T) {}
