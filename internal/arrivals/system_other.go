//go:build !linux

package arrivals

type system struct{}

func (*Watcher) start() bool { return false }
func (*Watcher) add(string)  {}
func (*Watcher) stop()       {}

func hasWriter(string) bool { return false }
