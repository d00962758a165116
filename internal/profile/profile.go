// Package profile takes pprof profiles of a run: in the driver, and in each
// executor, which sends them to the driver over the run's HTTP routes.
//
// It is an engine part, not offered to users: it may change in any release.
package profile

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"net/http"
	"os"
	"path/filepath"
	"regexp"
	"runtime"
	"runtime/pprof"
	"sync"
	"time"

	"github.com/gamelan-dataflow/gamelan/internal/storage"
)

const (
	route     = "/profile"
	cpu, heap = "cpu", "heap"

	largest  = 256 << 20
	patience = 10 * time.Second // for the other end, at the start and at the finish
)

var (
	executorName = regexp.MustCompile(`^[A-Za-z0-9_.-]{1,200}$`)
	executorFile = regexp.MustCompile(`^executor-.*\.(cpu|heap)\.pprof$`)
)

// Run gathers the profiles of one run in a folder.
type Run struct {
	dir  string
	cpu  *os.File
	over chan struct{}

	mu      sync.Mutex
	changed sync.Cond
	waiting int             // executors that are connected
	owed    map[string]bool // those that have been, and whose profiles have not come
	err     error
}

// Start profiles this process until Stop, and adds the routes by which executors
// send theirs. Go profiles a whole process, so only one run at a time can.
func Start(dir string, routes *http.ServeMux) (*Run, error) {
	r := &Run{dir: dir, over: make(chan struct{}), owed: map[string]bool{}}
	r.changed.L = &r.mu
	if err := r.start(); err != nil {
		return nil, fmt.Errorf("profiling into %s: %w", dir, err)
	}
	routes.HandleFunc("GET "+route, r.hold)
	routes.HandleFunc("POST "+route, r.receive)
	return r, nil
}

func (r *Run) start() (err error) {
	if err := os.MkdirAll(r.dir, 0o777); err != nil {
		return err
	}
	earlier, err := os.ReadDir(r.dir)
	if err != nil {
		return err
	}
	// The file is named last, in case another run is writing to this folder.
	if r.cpu, err = os.CreateTemp(r.dir, ".driver-*"); err != nil {
		return err
	}
	if err := pprof.StartCPUProfile(r.cpu); err != nil {
		r.cpu.Close()
		os.Remove(r.cpu.Name())
		return fmt.Errorf("%w; a process can profile one run at a time", err)
	}
	// An earlier run's executors had other names, and would be read as this one's.
	for _, file := range earlier {
		if executorFile.MatchString(file.Name()) {
			r.err = errors.Join(r.err, os.Remove(filepath.Join(r.dir, file.Name())))
		}
	}
	return nil
}

func (r *Run) path(process, kind string) string {
	return filepath.Join(r.dir, process+"."+kind+".pprof")
}

// hold keeps an executor's request open. A byte tells it that the run is over, and
// it hangs up when it has sent its profiles.
func (r *Run) hold(w http.ResponseWriter, request *http.Request) {
	r.change(func() { r.waiting, r.owed[request.URL.Query().Get("name")] = r.waiting+1, true })
	defer r.change(func() { r.waiting-- })
	flush := http.NewResponseController(w).Flush
	if flush() != nil {
		return
	}
	select {
	case <-r.over:
		if _, err := io.WriteString(w, "\n"); err == nil && flush() == nil {
			<-request.Context().Done()
		}
	case <-request.Context().Done():
	}
}

func (r *Run) change(change func()) {
	r.mu.Lock()
	defer r.mu.Unlock()
	change()
	r.changed.Broadcast()
}

func (r *Run) receive(w http.ResponseWriter, request *http.Request) {
	name, kind := request.URL.Query().Get("name"), request.URL.Query().Get("kind")
	if !executorName.MatchString(name) || kind != cpu && kind != heap {
		storage.Refuse(w, fmt.Errorf("there is no profile %q of %q", kind, name))
		return
	}
	data, err := io.ReadAll(http.MaxBytesReader(w, request.Body, largest))
	if err == nil {
		err = os.WriteFile(r.path("executor-"+name, kind), data, 0o666)
	}
	r.change(func() {
		if r.err = errors.Join(r.err, err); err == nil && kind == heap { // which comes last
			delete(r.owed, name)
		}
	})
}

// Stop writes the driver's profiles, and waits for the executors'. Call it while
// the job is still open on the cluster. Its error says what is missing.
func (r *Run) Stop() error {
	pprof.StopCPUProfile()
	close(r.over)
	var own bytes.Buffer
	err := errors.Join(
		r.cpu.Close(), os.Rename(r.cpu.Name(), r.path("driver", cpu)),
		writeHeap(&own), os.WriteFile(r.path("driver", heap), own.Bytes(), 0o666))

	late := false
	defer time.AfterFunc(patience, func() { r.change(func() { late = true }) }).Stop()
	r.mu.Lock()
	defer r.mu.Unlock()
	for r.waiting > 0 && !late {
		r.changed.Wait()
	}
	if len(r.owed) > 0 {
		err = errors.Join(err, fmt.Errorf("%d of the executors ended or did not answer, and left none", len(r.owed)))
	}
	if err = errors.Join(err, r.err); err != nil {
		return fmt.Errorf("writing profiles to %s: %w", r.dir, err)
	}
	return nil
}

func writeHeap(w io.Writer) error {
	runtime.GC() // the profile is as of the last collection
	return pprof.Lookup("allocs").WriteTo(w, 0)
}
