package master

import (
	"bytes"
	"context"
	"slices"

	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"

	"github.com/gamelan-dataflow/gamelan/internal/transport"
	"github.com/gamelan-dataflow/gamelan/internal/trust"
	"github.com/gamelan-dataflow/gamelan/internal/wire"
)

// The driver of a detached stream opens an attached job for each batch. So its
// own job's journal stays empty, and a batch's goes when the batch ends.

// admitRun lets a detached driver open only runs of its own program, and gives
// them its job's secrets.
func (r *reign) admitRun(ctx context.Context, request *wire.Job) error {
	caller := transport.Caller(ctx)
	if caller.Role != trust.Driver {
		return nil
	}
	own, _ := caller.Job()
	refusal := status.Errorf(codes.PermissionDenied, "the credentials of job %s are not good for job %s", own, request.Id)
	if !caller.Opened(request.Id) || request.Program != nil {
		return refusal
	}
	r.mu.Lock()
	defer r.mu.Unlock()
	j, err := r.jobFor(ctx, own)
	if err != nil {
		return err
	} else if !bytes.Equal(request.BinarySha256, j.spec.BinarySha256) {
		return refusal
	}
	request.Secrets = j.secrets.Bytes()
	return nil
}

// namesBlob reports whether a driver's job, or one of its runs, names a blob.
func (m *Master) namesBlob(caller trust.Holder, sum []byte) bool {
	for id, job := range m.state.view().Jobs {
		if caller.MayUse(id) && slices.ContainsFunc(blobsOf(job), func(named []byte) bool { return bytes.Equal(named, sum) }) {
			return true
		}
	}
	return false
}
