// Package collector suits Go's garbage collector to a process that runs only jobs.
package collector

import (
	"os"
	"runtime"
	"runtime/debug"
	"runtime/metrics"
)

const slack = 32 << 20

// ballast is never touched, so it takes no memory. It spaces out collections
// while the live heap is small and blocks of input pass through it.
var ballast []byte //nolint:unused // it only has to stay reachable

// Tune holds for the rest of the process's life. A budget of zero sets no limit.
// GOGC and GOMEMLIMIT overrule it.
func Tune(budget int64) {
	if os.Getenv("GOGC") != "" || os.Getenv("GOMEMLIMIT") != "" {
		return
	}
	ballast = make([]byte, slack)
	if budget > 0 {
		// The floor keeps a tiny budget from having the collector run without pause.
		debug.SetMemoryLimit(max(budget, 128<<20) + slack)
	}
	pace(100)
}

// pace sets the heap's growth after the next collection, and after each that follows.
func pace(current int) {
	runtime.AddCleanup(new(*byte), func(current int) {
		heap := []metrics.Sample{{Name: "/gc/heap/live:bytes"}, {Name: "/gc/scan/heap:bytes"}}
		metrics.Read(heap)
		next := growth(heap[0].Value.Uint64(), heap[1].Value.Uint64())
		if next != current {
			debug.SetGCPercent(next)
		}
		pace(next)
	}, current)
}

// growth is the percentage by which the heap may grow between collections. Blocks
// and sort buffers hold no pointers and cost a collection next to nothing, so only
// the part that has to be scanned earns the room that Go would give to all of it.
func growth(live, scanned uint64) int {
	room := max(4*scanned, 2*slack)
	quarters := min(4*room/max(live, 1)+1, 4)
	return 25 * int(quarters)
}
