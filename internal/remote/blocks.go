package remote

import (
	"context"
	"errors"
	"io"

	"google.golang.org/grpc"

	"github.com/gamelan-dataflow/gamelan/lineage"
)

// Fetch reads spans straight from the worker that holds them: what
// shuffle.Store.Send writes for each, one after another. All bytes that were
// sent before an error are delivered before it.
func (j *Job) Fetch(ctx context.Context, holder lineage.WorkerID, spans []lineage.Span) (io.ReadCloser, error) {
	if err := j.locate(ctx, holder); err != nil {
		return nil, err
	}
	return j.client.peers.fetch(ctx, j.id, holder, spans)
}

// Get reads what shuffle.Store.Export writes for a whole block. It fails as
// [Job.Fetch] does, and ends with io.EOF only if the worker has sent it all.
func (j *Job) Get(ctx context.Context, holder lineage.WorkerID, id lineage.BlockID) (io.ReadCloser, error) {
	if err := j.locate(ctx, holder); err != nil {
		return nil, err
	}
	return j.client.peers.get(ctx, j.id, holder, id)
}

// locate asks the masters for a worker's address, unless that is known.
func (j *Job) locate(ctx context.Context, worker lineage.WorkerID) (err error) {
	if !j.client.peers.knows(worker) {
		_, err = j.workers(ctx)
	}
	return err
}

// Put has export write a block's file to a live worker, taking them in turn. If
// that one proves unreachable, export is called again for another.
func (j *Job) Put(ctx context.Context, id lineage.BlockID, export func(io.Writer) error) (lineage.WorkerID, error) {
	workers, err := j.workers(ctx)
	if err != nil {
		return "", err
	}
	err = errors.New("the cluster has no live worker; `gamelan status` lists them")
	first := int(j.puts.Add(1))
	for i := range workers {
		worker := workers[(first+i)%len(workers)].ID
		if err = j.client.peers.put(ctx, j.id, worker, id, export); err == nil {
			return worker, nil
		}
		if !errors.Is(err, ErrUnreachable) {
			break
		}
	}
	return "", err
}

// workers is [Client.Workers] with an open job's patience.
func (j *Job) workers(ctx context.Context) (workers []Worker, err error) {
	err = j.client.insist(ctx, func(ctx context.Context, _ *grpc.ClientConn) (err error) {
		workers, err = j.client.Workers(ctx)
		return err
	})
	return workers, err
}
