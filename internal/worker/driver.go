package worker

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"sync"
	"syscall"
	"time"

	"google.golang.org/grpc"

	"github.com/gamelan-dataflow/gamelan/internal/process"
	"github.com/gamelan-dataflow/gamelan/internal/secret"
	"github.com/gamelan-dataflow/gamelan/internal/transport"
	"github.com/gamelan-dataflow/gamelan/internal/wire"
)

// haltGrace is how long the driver of a job that has ended may tidy up.
const haltGrace = 5 * time.Second

// driver is one start of a detached job's driver.
type driver struct {
	in     *incarnation
	spec   *wire.Job
	start  int64
	ctx    context.Context
	halt   context.CancelCauseFunc
	orders *transport.Queue[*wire.Order]
	news   *news
}

func newDriver(ctx context.Context, in *incarnation, order *wire.Drive) *driver {
	d := &driver{in: in, spec: order.Job, start: order.Start, orders: transport.NewQueue[*wire.Order]()}
	d.ctx, d.halt = context.WithCancelCause(ctx)
	d.news = newNews(in, order.Job.Id, order.Start)
	return d
}

// run returns once the process is dead, and its exit is logged or of no interest.
func (d *driver) run() {
	var teller sync.WaitGroup
	defer teller.Wait()
	teller.Go(func() { d.news.keepTelling(d.ctx) })
	exit, err := d.execute()
	if errors.Is(err, syscall.ENOEXEC) {
		exit = &wire.Exit{Failure: []byte(d.in.wrongSystem())}
	} else if err != nil {
		exit = d.crashed("could not start: " + transport.Reason(err))
	}
	if d.ctx.Err() == nil {
		d.news.end(exit)
	}
}

func (d *driver) crashed(what string) *wire.Exit {
	return &wire.Exit{Crashed: true, Failure: fmt.Appendf(nil, "the driver on worker %s %s", d.in.info.Id, what)}
}

func (d *driver) execute() (*wire.Exit, error) {
	if err := d.obtainProgram(); err != nil {
		return nil, err
	}
	dir := string(d.spec.Dir)
	if info, err := os.Stat(dir); err != nil || !info.IsDir() {
		// No other host has this folder, so a relative path is refused as unshared.
		if dir, err = os.MkdirTemp(filepath.Join(d.in.Dir, "scratch"), ".driver-*"); err != nil {
			return nil, err
		}
		defer os.RemoveAll(dir)
	}
	var result result
	state, err := d.runProcess(dir, &result)
	switch {
	case err != nil:
		return nil, err
	case !state.Exited():
		return d.crashed("died (" + state.String() + ")"), nil
	case result.size > maxResult:
		return &wire.Exit{Failure: fmt.Appendf(nil,
			"its driver printed a result of %d bytes, and the limit is %d MiB: write large results to files", result.size, maxResult>>20)}, nil
	case !state.Success():
		return &wire.Exit{Code: int64(state.ExitCode()), Failure: []byte("its driver ended with " + state.String()), Result: result.kept}, nil
	}
	return &wire.Exit{Result: result.kept}, nil
}

// obtainProgram waits out the times when there is no leader to ask.
func (d *driver) obtainProgram() error {
	for !d.in.cache.Has(d.spec.BinarySha256) {
		err := d.in.masters.Call(d.ctx, func(ctx context.Context, leader *grpc.ClientConn) error {
			return d.in.cache.Fetch(ctx, leader, d.spec.BinarySha256)
		})
		leaderless := errors.Is(err, transport.ErrLeaderLost) || errors.Is(err, transport.ErrNoQuorum) || errors.Is(err, transport.ErrNoMaster)
		if !leaderless || !transport.Sleep(d.ctx, retryPause) {
			return err
		}
	}
	return nil
}

func (d *driver) runProcess(dir string, result *result) (*os.ProcessState, error) {
	secrets := secret.FromBytes(d.spec.Secrets)
	stdout, err := newTap(result, secrets)
	if err != nil {
		return nil, err
	}
	defer stdout.finish()
	stderr, err := newTap(d.news, secrets)
	if err != nil {
		return nil, err
	}
	defer stderr.finish()
	// SIGHUP ends any program, and gives one that has attached time to kill its group.
	child, socket, err := spawn(d.ctx, syscall.SIGHUP, func() *exec.Cmd {
		cmd := d.in.command(d.spec, dir, wire.DriverVariable)
		for _, argument := range d.spec.Program.GetArguments() {
			cmd.Args = append(cmd.Args, string(argument))
		}
		cmd.Env = append(cmd.Env, d.spec.Program.GetSettings()...)
		cmd.Stdout, cmd.Stderr = stdout.file, stderr.file
		return cmd
	})
	if err != nil {
		return nil, err
	}
	d.news.started(child.PID())

	var sender sync.WaitGroup
	defer sender.Wait()
	defer socket.Close()
	ctx, stop := context.WithCancel(d.ctx)
	defer stop()
	pipe := transport.NewPipe(socket)
	sender.Go(func() {
		// Each order supersedes those before it. A write fails only if the child is dying.
		_ = d.orders.Drain(ctx, func(orders []*wire.Order) error { return pipe.Send(orders[len(orders)-1]) })
	})
	return d.await(child), nil
}

func (d *driver) await(child *process.Child) *os.ProcessState {
	select {
	case <-child.Done():
	case <-d.ctx.Done():
	}
	// A driver whose job goes on elsewhere must not tidy up after it.
	if errors.Is(context.Cause(d.ctx), errHalted) {
		child.Signal(syscall.SIGTERM)
		select {
		case <-child.Done():
		case <-time.After(haltGrace):
		}
	}
	child.Signal(syscall.SIGKILL)
	return child.State()
}
