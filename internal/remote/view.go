package remote

import (
	"context"

	"google.golang.org/grpc"

	"github.com/gamelan-dataflow/gamelan/internal/view"
	"github.com/gamelan-dataflow/gamelan/internal/wire"
)

// View returns the cluster as its leader sees it, whichever master that is.
func (c *Client) View() view.Source {
	return view.Relay(func(ctx context.Context, question []byte) (answer []byte, err error) {
		defer c.watch(ctx)()
		err = c.query(ctx, cancelTimeout, func(ctx context.Context, leader *grpc.ClientConn) error {
			reply, err := wire.NewJobsClient(leader).Look(ctx, &wire.Chunk{Data: question})
			answer = reply.GetData()
			return err
		})
		return answer, err
	})
}

// Cluster describes the job's cluster. A detached job's driver may not ask.
func (j *Job) Cluster(ctx context.Context) (view.Cluster, error) { return j.client.View().Cluster(ctx) }

// Page returns the token that opens every master's page, and the URL of the
// leader's. That is empty unless it can be opened from this machine.
func (c *Client) Page(ctx context.Context) (url, token string, err error) {
	var access *wire.PageAccess
	err = c.query(ctx, queryTimeout, func(ctx context.Context, leader *grpc.ClientConn) (err error) {
		access, err = wire.NewJobsClient(leader).Page(ctx, &wire.Empty{})
		return err
	})
	if host := access.GetHost(); host == "" || host == HostID() {
		url = access.GetUrl()
	}
	return url, access.GetToken(), err
}
