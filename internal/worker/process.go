package worker

import (
	"context"
	"errors"
	"fmt"
	"net"
	"os"
	"os/exec"
	"sync"
	"syscall"
	"time"

	"google.golang.org/protobuf/proto"

	"github.com/gamelan-dataflow/gamelan/internal/process"
	"github.com/gamelan-dataflow/gamelan/internal/transport"
	"github.com/gamelan-dataflow/gamelan/internal/wire"
	"github.com/gamelan-dataflow/gamelan/lineage"
)

const (
	attachPatience = 20 * time.Second
	drainPatience  = time.Second
)

var errUnattached = fmt.Errorf("was silent for %v", attachPatience)

// run starts the executor's process and serves it until it is dead. It returns
// what that means for unfinished tasks.
func (e *executor) run() *lineage.Failure {
	s := e.job.session
	if err := s.obtain(e.ctx, e.job.spec.BinarySha256); err != nil {
		return e.crashed("could not get the job's program: "+transport.Reason(err), "")
	}
	output, err := os.CreateTemp(s.logDir(), e.job.spec.Id+"-*.log")
	if err != nil {
		return e.crashed("could not start: "+err.Error(), "")
	}
	defer closeOutput(output)
	printed := &prints{file: &boundedFile{File: output}, tell: func(lines []*wire.PrintedLine) { e.tell(lines, output.Name()) }}
	pipe, err := newTap(printed, e.job.secrets)
	if err != nil {
		return e.crashed("could not start: "+err.Error(), "")
	}
	finish := sync.OnceFunc(func() {
		pipe.finish()
		printed.flush()
	})
	defer finish()
	child, socket, err := spawn(e.ctx, syscall.SIGTERM, func() *exec.Cmd { return e.command(pipe.file) })
	if errors.Is(err, syscall.ENOEXEC) {
		return &lineage.Failure{Kind: lineage.Fatal, Message: s.wrongSystem()}
	} else if err != nil {
		return e.crashed("could not start: "+err.Error(), "")
	}
	attached, failure := e.converse(child, socket, func() { pipe.drain(printed.taskEnded) })
	finish()
	if failure != nil {
		return failure
	}

	cause, state := context.Cause(e.ctx), child.State()
	switch {
	case errors.Is(cause, errUnattached):
		return e.unattached(cause.Error(), lastWords(output))
	case cause != nil:
		return e.crashed("was killed: "+cause.Error(), "")
	case !attached && state.Exited():
		return e.unattached("ended with "+state.String(), lastWords(output))
	}
	return e.crashed("died ("+state.String()+")", lastWords(output))
}

func (e *executor) crashed(what, stack string) *lineage.Failure {
	return &lineage.Failure{Kind: lineage.Crashed, Stack: stack, Message: fmt.Sprintf("the executor on worker %s %s", e.job.session.info.Id, what)}
}

func (e *executor) unattached(what, stack string) *lineage.Failure {
	return &lineage.Failure{Kind: lineage.Fatal, Stack: stack, Message: fmt.Sprintf(
		"the job's program %s on worker %s without becoming an executor: its main or TestMain must call rdd.Main or rdd.Init first thing",
		what, e.job.session.info.Id)}
}

func (e *executor) command(output *os.File) *exec.Cmd {
	dir := string(e.job.spec.Dir)
	if info, err := os.Stat(dir); err != nil || !info.IsDir() {
		dir = os.TempDir()
	}
	cmd := e.job.session.command(e.job.spec, dir, wire.ExecutorVariable)
	cmd.Stdout, cmd.Stderr = output, output
	return cmd
}

// converse relays orders and reports until the child is dead. It returns the
// failure that the child gave as its reason, if any. It calls hearOut before each
// outcome, so that what the task printed goes ahead of that.
func (e *executor) converse(child *process.Child, socket net.Conn, hearOut func()) (attached bool, failure *lineage.Failure) {
	var loops sync.WaitGroup
	defer loops.Wait()
	defer socket.Close()
	ctx, stop := context.WithCancel(e.ctx)
	defer stop()
	pipe := transport.NewPipe(socket)
	silence := time.AfterFunc(attachPatience, func() { e.kill(errUnattached) })
	defer silence.Stop()

	loops.Go(func() {
		// A failed write means that the child is dying, and its exit says why.
		_ = e.orders.Drain(ctx, func(orders []*wire.Order) error { return e.send(ctx, pipe, orders) })
	})
	loops.Go(func() {
		select {
		case <-ctx.Done():
			child.Signal(syscall.SIGKILL)
		case <-child.Done():
		}
		// A process that has left the group may hold the socket open.
		_ = socket.SetReadDeadline(time.Now().Add(drainPatience))
	})
	for report := new(wire.Report); pipe.Receive(report) == nil; report = new(wire.Report) {
		switch kind := report.Kind.(type) {
		case *wire.Report_Attached:
			attached = true
			silence.Stop()
		case *wire.Report_Ended:
			hearOut()
			e.report(kind.Ended)
		case *wire.Report_Failed:
			failure = kind.Failed.Lineage()
		}
	}
	select {
	case <-child.Done():
	case <-time.After(drainPatience):
		child.Signal(syscall.SIGKILL)
		<-child.Done()
	}
	return attached, failure
}

// send writes orders, with the bytes of the blobs that they name.
func (e *executor) send(ctx context.Context, pipe *transport.Pipe, orders []*wire.Order) error {
	var batch []proto.Message
	for _, order := range orders {
		resolved, err := e.resolve(ctx, order)
		if err != nil {
			if ctx.Err() == nil {
				e.kill(errors.New("its worker could not get the job's journal: " + transport.Reason(err)))
			}
			return err
		}
		// Sending a blob at once keeps a long journal from being in memory whole.
		if batch = append(batch, resolved); resolved != order {
			if err := pipe.Send(batch...); err != nil {
				return err
			}
			batch = nil
		}
	}
	return pipe.Send(batch...)
}

func (e *executor) resolve(ctx context.Context, order *wire.Order) (*wire.Order, error) {
	if len(order.GetJournal().GetEntries().GetSha256())+len(order.GetAssignment().GetSetup().GetSha256()) == 0 {
		return order, nil
	}
	var err error
	order = proto.CloneOf(order)
	if part := order.GetJournal(); part != nil {
		part.Entries, err = e.job.session.inline(ctx, part.Entries)
	} else {
		assignment := order.GetAssignment()
		assignment.Setup, err = e.job.session.inline(ctx, assignment.Setup)
	}
	return order, err
}
