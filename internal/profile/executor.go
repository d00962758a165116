package profile

import (
	"bytes"
	"context"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"os"
	"regexp"
	"runtime/pprof"
	"sync"
	"time"

	"github.com/gamelan-dataflow/gamelan/internal/storage"
	"github.com/gamelan-dataflow/gamelan/lineage"
)

var unsafeInName = regexp.MustCompile(`[^A-Za-z0-9_.-]`)

// Follow profiles an executor's process until its driver says that the run is
// over, and then sends it the profiles. It returns once the driver expects them.
// An executor is killed, so nothing waits for the goroutine that does this.
func Follow(driver *storage.Driver, worker lineage.WorkerID) {
	var samples bytes.Buffer
	if err := pprof.StartCPUProfile(&samples); err != nil {
		fmt.Fprintln(os.Stderr, "gamelan: profiling an executor:", err)
		return
	}
	name := fmt.Sprintf("%s-%d", unsafeInName.ReplaceAllString(string(worker), "-"), os.Getpid())
	connected := make(chan struct{})
	go func() {
		held := awaitEnd(driver, name, sync.OnceFunc(func() { close(connected) }))
		defer held.Close()
		pprof.StopCPUProfile()
		var allocations bytes.Buffer
		_ = writeHeap(&allocations) // a buffer takes everything
		if send(driver, name, cpu, &samples) {
			send(driver, name, heap, &allocations)
		}
	}()
	select {
	case <-connected:
	case <-time.After(patience):
	}
}

// awaitEnd holds a request to the driver, again whenever that breaks, until the run
// is over. The driver then waits for the answer to be closed.
func awaitEnd(driver *storage.Driver, name string, connected func()) io.Closer {
	for ; ; time.Sleep(time.Second) {
		answer, err := driver.Ask(context.Background(), http.MethodGet, route, url.Values{"name": {name}}, nil)
		if err != nil {
			continue
		}
		connected()
		if _, err := io.ReadFull(answer, make([]byte, 1)); err == nil {
			return answer
		}
		answer.Close()
	}
}

// send reports whether a profile arrived. The driver warns of one that did not.
func send(driver *storage.Driver, name, kind string, profile io.Reader) bool {
	answer, err := driver.Ask(context.Background(), http.MethodPost, route, url.Values{"name": {name}, "kind": {kind}}, profile)
	if err == nil {
		answer.Close()
	}
	return err == nil
}
