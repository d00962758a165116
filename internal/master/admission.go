package master

import (
	"bytes"
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"io"
	"os"
	"slices"
	"time"

	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"
	"google.golang.org/protobuf/proto"

	"github.com/gamelan-dataflow/gamelan/internal/secret"
	"github.com/gamelan-dataflow/gamelan/internal/transport"
	"github.com/gamelan-dataflow/gamelan/internal/trust"
	"github.com/gamelan-dataflow/gamelan/internal/wire"
)

// The limits on what clients send.
const (
	maxOpenJobs  = 1000
	maxJobText   = 8 << 10
	maxArguments = 96 << 10
	maxBlob      = 1 << 30
	maxSetup     = 256 << 20
	maxJournal   = 1 << 30
)

func invalid(format string, args ...any) error {
	return status.Errorf(codes.InvalidArgument, format, args...)
}

// admitJob checks a client's request, and returns what the log may hold of it.
func (m *Master) admitJob(request *wire.Job) (*wire.Job, error) {
	secrets := secret.FromBytes(request.Secrets)
	if err := errors.Join(wire.CheckName("the job's id", request.Id), secrets.Check(), checkProgram(request.Program)); err != nil {
		return nil, invalid("%v", err)
	}
	if len(request.Name)+len(request.Dir) > maxJobText {
		return nil, invalid("a job's name and folder may have %d bytes together", maxJobText)
	}
	if err := m.blobs.replicate(request.BinarySha256); err != nil {
		return nil, err
	}
	if err := m.blobs.admitSetup(request.Setup); err != nil {
		return nil, err
	}
	spec := &wire.Job{
		Id: request.Id, Name: []byte(secrets.Blank(string(request.Name))), BinarySha256: request.BinarySha256,
		Setup: request.Setup, Dir: request.Dir, Program: request.Program,
	}
	encoded, err := proto.MarshalOptions{Deterministic: true}.Marshal(spec)
	if err != nil {
		return nil, err
	}
	digest := sha256.Sum256(encoded)
	spec.Digest, spec.Submitted = digest[:], time.Now().UnixNano()
	spec.Age = min(max(request.Age, 0), spec.Submitted)
	spec.Sealed, err = secrets.Seal(m.authority.Key, spec.Id)
	return spec, err
}

func checkProgram(p *wire.Program) error {
	if size := proto.Size(p); size > maxArguments {
		return fmt.Errorf("a detached job's flags may have %d KiB, and these have %d bytes: put long values in a file", maxArguments>>10, size)
	}
	if slices.ContainsFunc(p.GetArguments(), func(argument []byte) bool { return bytes.IndexByte(argument, 0) >= 0 }) {
		return errors.New("a job's flags cannot hold a zero byte")
	}
	return nil
}

func (b *blobs) admitSetup(setup *wire.Payload) error {
	if size := b.size(setup); size > maxSetup {
		return invalid("a job's arguments may take %d MiB, and these take %d bytes: read large inputs from files", maxSetup>>20, size)
	}
	return b.admit(setup)
}

// admitPart readies a client's entries for the log, and notes their size.
func (b *blobs) admitPart(part *wire.JournalPart) error {
	if part == nil || part.Count < 0 {
		return invalid("a request must say how many entries it adds to the journal")
	}
	part.Size = b.size(part.Entries)
	return b.admit(part.Entries)
}

// size is zero for a blob that is not here, which admit refuses.
func (b *blobs) size(p *wire.Payload) int64 {
	if len(p.GetSha256()) > 0 {
		if info, err := os.Stat(b.store.Path(p.Sha256)); err == nil {
			return info.Size()
		}
	}
	return int64(len(p.GetInline()))
}

// upload is a blob as it arrives. It fails once that passes the limit.
type upload struct {
	io.Reader
	size int64
}

func (u *upload) Read(p []byte) (int, error) {
	n, err := u.Reader.Read(p)
	if u.size += int64(n); u.size > maxBlob {
		return n, fmt.Errorf("a program, or any other one thing that a job sends, may have %d MiB", maxBlob>>20)
	}
	return n, err
}

// checkBlobCaller keeps a detached driver to its job's time and, if sum is not
// nil, to the blobs that its job names.
func (m *Master) checkBlobCaller(ctx context.Context, sum []byte) error {
	caller := transport.Caller(ctx)
	if caller.Role != trust.Driver {
		return nil
	}
	id, start := caller.Job()
	job := m.state.job(id)
	switch {
	case job == nil:
		return m.errNotOpen(id)
	case job.Driver.GetStart() != start:
		return errReplaced(id)
	case sum != nil && !m.namesBlob(caller, sum):
		return status.Errorf(codes.PermissionDenied, "blob %x does not belong to job %s", sum, id)
	}
	return nil
}
