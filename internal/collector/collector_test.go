package collector

import (
	"runtime"
	"runtime/metrics"
	"testing"
	"time"
)

func TestTheHeapGrowsByWhatIsDearToScan(t *testing.T) {
	t.Setenv("GOGC", "")
	t.Setenv("GOMEMLIMIT", "")
	Tune(0)
	await := func(want uint64) {
		t.Helper()
		percent := []metrics.Sample{{Name: "/gc/gogc:percent"}}
		for start := time.Now(); time.Since(start) < time.Minute; time.Sleep(time.Millisecond) {
			runtime.GC()
			if metrics.Read(percent); percent[0].Value.Uint64() == want {
				return
			}
		}
		t.Fatalf("the heap may grow by %d%%, want %d%%", percent[0].Value.Uint64(), want)
	}

	blocks := make([]byte, 300<<20)
	await(25)
	pointers := make([]*byte, 128<<20/8)
	await(100)
	runtime.KeepAlive(pointers)
	await(25)
	runtime.KeepAlive(blocks)
	await(100)
}
