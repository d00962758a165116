package cli

import (
	"context"
	"log/slog"
	"os"

	"github.com/gamelan-dataflow/gamelan/internal/master"
	"github.com/gamelan-dataflow/gamelan/internal/worker"
)

// nodeFlags are common to masters and workers.
type nodeFlags struct {
	Dir         string `required:"" placeholder:"DIR" help:"This node's own folder."`
	Credentials string `required:"" placeholder:"FILE" help:"The credentials of this node's role: master.json or worker.json."`
	Name        string `placeholder:"NAME" help:"This node's name, unique in its role; default the host's."`
	Advertise   string `placeholder:"HOST" help:"The host that others dial; default that of --listen."`
}

func (f nodeFlags) name() (string, error) {
	if f.Name != "" {
		return f.Name, nil
	}
	return os.Hostname()
}

type masterCommand struct {
	nodeFlags
	Listen string            `default:"127.0.0.1:7400" help:"Address for clients, workers and other masters."`
	Gossip string            `default:"127.0.0.1:7401" help:"Address for gossip, TCP and UDP."`
	Peer   map[string]string `placeholder:"NAME=ADDRESS" help:"Each master of a new cluster, this one too; default this one alone."`
	Join   []string          `placeholder:"ADDRESS" help:"The gossip addresses of the other masters."`
}

func (c *masterCommand) Run(ctx context.Context, log *slog.Logger) error {
	name, err := c.name()
	if err != nil {
		return err
	}
	m, err := master.Start(master.Config{
		Name: name, Dir: c.Dir, Credentials: c.Credentials, Peers: c.Peer,
		Listen: c.Listen, GossipListen: c.Gossip, Advertise: c.Advertise, Join: c.Join, Log: log,
	})
	if err != nil {
		return err
	}
	<-ctx.Done()
	return m.Close()
}

type workerCommand struct {
	nodeFlags
	capacityFlags
	Listen string   `default:"127.0.0.1:0" help:"Address at which blocks are served."`
	Gossip string   `default:"127.0.0.1:0" help:"Address for gossip, TCP and UDP."`
	Join   []string `required:"" placeholder:"ADDRESS" help:"The gossip addresses of the masters."`
}

func (c *workerCommand) Run(ctx context.Context, log *slog.Logger) error {
	name, err := c.name()
	if err != nil {
		return err
	}
	return worker.Run(ctx, worker.Config{
		Name: name, Dir: c.Dir, Credentials: c.Credentials, Slots: int(c.Slots), Memory: int64(c.Memory),
		Listen: c.Listen, GossipListen: c.Gossip, Advertise: c.Advertise, Join: c.Join, Log: log,
	})
}
