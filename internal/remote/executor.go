package remote

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/signal"
	"strconv"
	"sync"
	"syscall"

	"github.com/gamelan-dataflow/gamelan/internal/release"
	"github.com/gamelan-dataflow/gamelan/internal/transport"
	"github.com/gamelan-dataflow/gamelan/internal/trust"
	"github.com/gamelan-dataflow/gamelan/internal/wire"
	"github.com/gamelan-dataflow/gamelan/lineage"
)

// Executor is this process's link to the worker that started it.
type Executor struct {
	Job     lineage.JobID
	Worker  lineage.WorkerID
	Name    string
	Setup   []byte
	Scratch string // the job's folder of blocks on this worker
	Slots   int
	Memory  int64 // the worker's --memory, or 0 if none was given

	pipe     *transport.Pipe
	identity *trust.Identity
	peers    *peers
	decoder  wire.TaskDecoder
	running  sync.WaitGroup
	marker   *marker // nil if the worker reads no marks

	mu      sync.Mutex
	changed sync.Cond
	journal []lineage.Entry // the entries that the replay has yet to read
	waiting []order         // tasks not yet started, in order of arrival
	cancels map[lineage.BlockID]context.CancelFunc
}

type order struct {
	ctx  context.Context
	task lineage.Task
}

// Attach returns nil, nil unless a worker started this process. Processes that
// this one starts later are not taken for executors.
func Attach() (*Executor, error) {
	pipe, err := workerPipe(wire.ExecutorVariable)
	if pipe == nil {
		return nil, err
	}
	e := &Executor{pipe: pipe, cancels: map[lineage.BlockID]context.CancelFunc{}}
	e.changed.L = &e.mu
	if err := e.greet(); err != nil {
		return nil, fmt.Errorf("attaching to the worker that set %s: %w", wire.ExecutorVariable, err)
	}
	leaveOn(syscall.SIGTERM)
	go e.listen()
	return e, nil
}

// workerPipe returns nil, nil unless a worker has set the variable, which it unsets.
func workerPipe(variable string) (*transport.Pipe, error) {
	protocol, started := os.LookupEnv(variable)
	if !started {
		return nil, nil
	}
	os.Unsetenv(variable)
	worker := release.Release{Version: cmp.Or(os.Getenv(wire.VersionVariable), release.Unknown)}
	worker.Protocol, _ = strconv.Atoi(protocol) // No release has protocol 0.
	os.Unsetenv(wire.VersionVariable)
	if err := release.Check(release.This(), worker); err != nil {
		return nil, err
	}
	syscall.CloseOnExec(wire.ExecutorDescriptor)
	if err := syscall.SetNonblock(wire.ExecutorDescriptor, true); err != nil {
		return nil, fmt.Errorf("%s is set, but no worker started this process: %w", variable, err)
	}
	return transport.NewPipe(os.NewFile(wire.ExecutorDescriptor, "worker")), nil
}

// leaveOn takes the signal that Linux sends when the worker dies.
func leaveOn(orphaned syscall.Signal) {
	signals := make(chan os.Signal, 1)
	signal.Notify(signals, orphaned)
	go func() {
		<-signals
		leave()
	}()
}

func (e *Executor) greet() (err error) {
	if err := e.pipe.Send(&wire.Report{Kind: &wire.Report_Attached{Attached: &wire.Empty{}}}); err != nil {
		return err
	}
	var first wire.Order
	if err := e.pipe.Receive(&first); err != nil {
		return err
	}
	a := first.GetAssignment()
	if a == nil {
		return errors.New("it sent no assignment")
	}
	e.Job, e.Worker, e.Name = lineage.JobID(first.Job), lineage.WorkerID(a.Worker), string(a.Name)
	e.Setup, e.Scratch, e.Slots, e.Memory = a.Setup.GetInline(), string(a.Scratch), int(a.Slots), a.Memory
	if a.Marks {
		e.marker = newMarker()
	}
	e.identity, err = credentials(a.Credentials).Identity(trust.Executor)
	e.peers = newPeers(e.identity)
	return err
}

func credentials(c *wire.Credentials) trust.Credentials {
	return trust.Credentials{Authority: c.GetAuthority(), Certificate: c.GetCertificate(), Key: c.GetKey()}
}

// leave ends this process, and those that users' code started, when no worker
// is left to do so.
func leave() {
	_ = syscall.Kill(-os.Getpid(), syscall.SIGKILL) // It fails only if we lead no group.
	os.Exit(1)
}

func (e *Executor) listen() {
	for {
		var o wire.Order
		if e.pipe.Receive(&o) != nil {
			leave()
		}
		if err := e.obey(&o); err != nil {
			e.Fail(&lineage.Failure{Kind: lineage.Crashed, Message: "the executor cannot follow its worker: " + err.Error()})
		}
	}
}

func (e *Executor) obey(o *wire.Order) error {
	e.mu.Lock()
	defer e.mu.Unlock()
	switch kind := o.Kind.(type) {
	case *wire.Order_Launch:
		task, err := e.decoder.Decode(e.Job, kind.Launch)
		if err != nil {
			return err
		}
		ctx, cancel := context.WithCancel(context.Background())
		e.cancels[task.ID] = cancel
		e.waiting = append(e.waiting, order{ctx, task})
		e.changed.Signal()
	case *wire.Order_Abort:
		if cancel := e.cancels[kind.Abort.Lineage()]; cancel != nil {
			cancel()
		}
	case *wire.Order_Journal:
		entries, err := decodeEntries(kind.Journal.Entries.GetInline(), kind.Journal.Count)
		if err != nil {
			return err
		}
		e.journal = append(e.journal, entries...)
	case *wire.Order_Peers:
		e.peers.update(kind.Peers.Addresses)
	case *wire.Order_Credentials:
		return e.identity.Renew(credentials(kind.Credentials))
	}
	return nil
}

// Entry is called by the replay with positions 0, 1, 2 and so on. It returns
// that entry of the journal once the worker has a task for a later position and
// none is running here. Until then it runs the tasks of this position through
// run, each on its own goroutine; run is nil where no action can park. If the
// worker goes away, the process exits.
func (e *Executor) Entry(position int, run func(context.Context, lineage.Task) lineage.Outcome) lineage.Entry {
	for {
		next, here := e.next(position)
		switch {
		case !here:
			e.running.Wait()
			e.marker.phase(wire.MarkReplay)
			return e.read()
		case run == nil:
			e.Fail(&lineage.Failure{Kind: lineage.Diverged, Message: fmt.Sprintf(
				"the replay is in no action where the driver ran %s; %s", next.task.Stage.Name, lineage.ReplayRule)})
		}
		e.marker.phase(wire.MarkTasks)
		e.running.Go(func() {
			defer e.marker.adopt(next.task.ID)()
			e.report(next.task.ID, run(next.ctx, next.task))
		})
	}
}

// next waits for a task, and takes it if it belongs to this position.
func (e *Executor) next(position int) (next order, here bool) {
	e.mu.Lock()
	defer e.mu.Unlock()
	for len(e.waiting) == 0 {
		e.changed.Wait()
	}
	if next = e.waiting[0]; next.task.Stage.Action > position {
		return order{}, false
	}
	e.waiting[0], e.waiting = order{}, e.waiting[1:]
	return next, true
}

// read takes the next entry. Entries arrive before the tasks that need them.
func (e *Executor) read() lineage.Entry {
	e.mu.Lock()
	defer e.mu.Unlock()
	entry := e.journal[0]
	e.journal[0], e.journal = lineage.Entry{}, e.journal[1:]
	return entry
}

func (e *Executor) report(id lineage.BlockID, outcome lineage.Outcome) {
	e.mu.Lock()
	e.cancels[id]()
	delete(e.cancels, id)
	e.mu.Unlock()
	outcome.Block.ID = id
	if e.pipe.Send(&wire.Report{Kind: &wire.Report_Ended{Ended: wire.NewOutcome(outcome)}}) != nil {
		leave()
	}
}

// Fail ends this executor's tasks with f, and exits.
func (e *Executor) Fail(f *lineage.Failure) {
	if e.pipe.Send(&wire.Report{Kind: &wire.Report_Failed{Failed: wire.NewFailure(f)}}) != nil {
		leave()
	}
	os.Exit(1)
}

// Fetch is as [Job.Fetch], with a certificate that is good for this job alone.
func (e *Executor) Fetch(ctx context.Context, holder lineage.WorkerID, spans []lineage.Span) (io.ReadCloser, error) {
	return e.peers.fetch(ctx, e.Job, holder, spans)
}
