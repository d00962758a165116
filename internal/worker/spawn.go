package worker

import (
	"context"
	"errors"
	"fmt"
	"net"
	"os"
	"os/exec"
	"slices"
	"strconv"
	"syscall"
	"time"

	"github.com/gamelan-dataflow/gamelan/internal/process"
	"github.com/gamelan-dataflow/gamelan/internal/release"
	"github.com/gamelan-dataflow/gamelan/internal/secret"
	"github.com/gamelan-dataflow/gamelan/internal/transport"
	"github.com/gamelan-dataflow/gamelan/internal/wire"
)

// spawn starts a job's program with a socket to its worker.
func spawn(ctx context.Context, orphaned syscall.Signal, command func() *exec.Cmd) (*process.Child, net.Conn, error) {
	socket, inherited, err := socketPair()
	if err != nil {
		return nil, nil, err
	}
	defer inherited.Close()
	for {
		cmd := command()
		cmd.ExtraFiles = []*os.File{inherited} // becomes wire.ExecutorDescriptor
		child, err := process.Start(cmd, orphaned)
		if err == nil {
			return child, socket, nil
		}
		// A child that was forked while the program was being written holds it
		// open until it execs.
		if !errors.Is(err, syscall.ETXTBSY) || !transport.Sleep(ctx, time.Millisecond) {
			socket.Close()
			return nil, nil, err
		}
	}
}

// command runs a job's program in the part that a variable gives it.
func (w *worker) command(spec *wire.Job, dir, variable string) *exec.Cmd {
	cmd := exec.Command(w.cache.Path(spec.BinarySha256))
	cmd.Dir = dir
	inherited := inheritable(cmd.Environ(), w.PassEnv)
	own := []string{variable + "=" + strconv.Itoa(release.Protocol), wire.VersionVariable + "=" + release.Version()}
	cmd.Env = slices.Concat(inherited, secret.FromBytes(spec.Secrets).Environ(), own)
	return cmd
}

// wrongSystem is the failure of a job whose program gave ENOEXEC.
func (in *incarnation) wrongSystem() string {
	return fmt.Sprintf("worker %s cannot run the job's program: build it for %s/%s", in.info.Id, in.info.Os, in.info.Arch)
}

func socketPair() (ours net.Conn, theirs *os.File, err error) {
	// No process may be forked before the descriptors are marked.
	syscall.ForkLock.RLock()
	fds, err := syscall.Socketpair(syscall.AF_UNIX, syscall.SOCK_STREAM, 0)
	if err == nil {
		syscall.CloseOnExec(fds[0])
		syscall.CloseOnExec(fds[1])
	}
	syscall.ForkLock.RUnlock()
	if err != nil {
		return nil, nil, os.NewSyscallError("socketpair", err)
	}
	file, theirs := os.NewFile(uintptr(fds[0]), "executor"), os.NewFile(uintptr(fds[1]), "worker")
	defer file.Close()
	if ours, err = net.FileConn(file); err != nil {
		theirs.Close()
		return nil, nil, err
	}
	return ours, theirs, nil
}
