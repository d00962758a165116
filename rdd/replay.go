package rdd

import (
	"fmt"
	"os"
	"sync"
	"sync/atomic"

	"github.com/gamelan-dataflow/gamelan/internal/codec"
	"github.com/gamelan-dataflow/gamelan/internal/collector"
	"github.com/gamelan-dataflow/gamelan/internal/driver"
	"github.com/gamelan-dataflow/gamelan/internal/executor"
	"github.com/gamelan-dataflow/gamelan/internal/output"
	"github.com/gamelan-dataflow/gamelan/internal/remote"
	"github.com/gamelan-dataflow/gamelan/internal/storage"
	"github.com/gamelan-dataflow/gamelan/lineage"
)

var (
	initialised atomic.Bool

	// defined holds the jobs that were defined before Init.
	defined struct {
		sync.Mutex
		jobs map[string]func(*Context) error
	}
)

// register returns the key by which an executor will find a job, or "" if no
// executor could.
func register(name string, job func(*Context) error) string {
	if initialised.Load() {
		return ""
	}
	defined.Lock()
	defer defined.Unlock()
	if defined.jobs == nil {
		defined.jobs = map[string]func(*Context) error{}
	}
	// Packages are initialised in one order, so namesakes can be told apart by it.
	key := name
	for defined.jobs[key] != nil {
		key += "'"
	}
	defined.jobs[key] = job
	return key
}

// executorSetup is what the cluster passes from a driver to its executors.
type executorSetup struct {
	Job   string
	Setup setup
}

// Init must be the first call of main, or of TestMain, in a program that runs
// jobs on a cluster without [Main]. If a worker started the program as an
// executor, Init runs that worker's tasks and never returns.
func Init() {
	if initialised.Swap(true) {
		return
	}
	driver.LoadSeconds()
	link, err := remote.Attach()
	if err != nil {
		fmt.Fprintln(os.Stderr, "gamelan:", err)
		os.Exit(1)
	}
	if link == nil {
		return
	}
	collector.Tune(link.Memory)
	given, err := codec.Unmarshal[executorSetup](link.Setup)
	job := defined.jobs[given.Job]
	if err != nil || job == nil {
		link.Fail(&lineage.Failure{Kind: lineage.Fatal, Message: fmt.Sprintf(
			"job %s is not defined when the program starts on a worker; call Define at package level", link.Name)})
	}
	files := storage.NewExecutorFiles(link.DialDriver)
	c := &Context{setup: given.Setup, files: files, outputs: output.New(files), replay: executor.NewReplay(link, given.Setup.Settings, files)}
	how := "the job function returned"
	if err := job(c); err != nil {
		how += " the error: " + err.Error()
	}
	c.replay.Ended(lineage.Entry{Operators: c.graph.Fresh()}, how)
}
