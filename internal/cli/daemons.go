package cli

import (
	"cmp"
	"context"
	"fmt"
	"log/slog"
	"net"
	"os"
	"strconv"

	"github.com/gamelan-dataflow/gamelan/internal/master"
	"github.com/gamelan-dataflow/gamelan/internal/monitor"
	"github.com/gamelan-dataflow/gamelan/internal/trust"
	"github.com/gamelan-dataflow/gamelan/internal/worker"
)

// nodeFlags are common to masters and workers.
type nodeFlags struct {
	Dir         string   `required:"" placeholder:"DIR" help:"This node's own folder."`
	Credentials string   `required:"" placeholder:"FILE" help:"The credentials of this node's role: master.json or worker.json."`
	Name        string   `placeholder:"NAME" help:"This node's name, unique in its role; default the host's."`
	Advertise   string   `placeholder:"HOST" help:"The host that others dial; default that of --listen."`
	Gossip      string   `placeholder:"ADDRESS" help:"Address for gossip, TCP and UDP; default the port after that of --listen."`
	Join        []string `placeholder:"ADDRESS" help:"Where masters gossip; default the port after that of each master in the credentials."`
	HTTP        string   `name:"http" default:"127.0.0.1:0" placeholder:"ADDRESS" help:"Address for metrics, health and a master's web page; default a free port on loopback."`
	HTTPCert    string   `name:"http-cert" and:"tls" placeholder:"FILE" help:"A certificate in PEM, to serve HTTPS there. Without one the page is served only to this host."`
	HTTPKey     string   `name:"http-key" and:"tls" placeholder:"FILE" help:"That certificate's key."`
	logFlags
}

// logFlags say how a node logs to standard error.
type logFlags struct {
	LogFormat string `enum:"text,json" default:"text" env:"GAMELAN_LOG_FORMAT" help:"How to log: text or json."`
	LogLevel  string `enum:"debug,info,warn,error" default:"info" env:"GAMELAN_LOG_LEVEL" help:"The least to log: debug, info, warn or error."`
}

func (f logFlags) logger() *slog.Logger {
	var level slog.Level
	_ = level.UnmarshalText([]byte(f.LogLevel)) // The flag allows only its names.
	options := &slog.HandlerOptions{Level: level}
	if f.LogFormat == "json" {
		return slog.New(slog.NewJSONHandler(os.Stderr, options))
	}
	return slog.New(slog.NewTextHandler(os.Stderr, options))
}

// open completes the flags, and returns the node's log and its HTTP port.
func (f *nodeFlags) open(listen string) (*slog.Logger, *monitor.Server, error) {
	if err := f.complete(listen); err != nil {
		return nil, nil, err
	}
	log := f.logger().With("node", f.Name)
	slog.SetDefault(log)
	server, err := monitor.Listen(monitor.Config{Address: f.HTTP, Advertise: f.Advertise, CertFile: f.HTTPCert, KeyFile: f.HTTPKey, Dir: f.Dir, Log: log})
	return log, server, err
}

// complete fills in the flags that were left out.
func (f *nodeFlags) complete(listen string) (err error) {
	file, err := trust.Read(f.Credentials)
	if err != nil {
		return err
	}
	if f.Name == "" {
		if f.Name, err = os.Hostname(); err != nil {
			return err
		}
	}
	if len(f.Join) == 0 {
		for _, address := range file.Masters {
			f.Join = append(f.Join, nextPort(address))
		}
	}
	f.Gossip = cmp.Or(f.Gossip, nextPort(listen))
	return nil
}

// nextPort leaves port 0 as it is, and a bad address for its user to refuse.
func nextPort(address string) string {
	host, port, _ := net.SplitHostPort(address)
	if n, _ := strconv.Atoi(port); n > 0 {
		return net.JoinHostPort(host, strconv.Itoa(n+1))
	}
	return address
}

type masterCommand struct {
	nodeFlags
	Listen        string            `default:"127.0.0.1:7400" help:"Address for clients, workers and other masters."`
	Peer          map[string]string `placeholder:"NAME=ADDRESS" help:"Each master of a new cluster, this one too; default those given to 'cluster init'."`
	SnapshotEvery uint64            `placeholder:"N" help:"Entries of the log between snapshots; default 2048."`
}

func (c *masterCommand) Run(ctx context.Context) error {
	log, server, err := c.open(c.Listen)
	if err != nil {
		return err
	}
	defer server.Close()
	m, err := master.Start(master.Config{
		Name: c.Name, Dir: c.Dir, Credentials: c.Credentials, Peers: c.Peer, SnapshotEvery: c.SnapshotEvery,
		Listen: c.Listen, GossipListen: c.Gossip, Advertise: c.Advertise, Join: c.Join, Log: log,
		HTTP: server.URL(), Page: server.PageURL(),
	})
	if err != nil {
		return err
	}
	server.ServeMaster(m)
	<-ctx.Done()
	server.Close()
	return m.Close()
}

type workerCommand struct {
	nodeFlags
	capacityFlags
	Listen  string   `default:"127.0.0.1:0" help:"Address at which blocks are served."`
	PassEnv []string `env:"GAMELAN_PASS_ENV" placeholder:"NAME" help:"An environment variable that every job inherits, besides PATH, HOME and the like."`
}

func (c *workerCommand) Run(ctx context.Context) error {
	log, server, err := c.open(c.Listen)
	if err != nil {
		return err
	}
	defer server.Close()
	if len(c.Join) == 0 {
		return fmt.Errorf("%s lists no master: pass --join", c.Credentials)
	}
	figures := new(worker.Figures)
	server.ServeWorker(figures)
	return worker.Run(ctx, worker.Config{
		Name: c.Name, Dir: c.Dir, Credentials: c.Credentials, Slots: int(c.Slots), Memory: int64(c.Memory), PassEnv: c.PassEnv,
		Listen: c.Listen, GossipListen: c.Gossip, Advertise: c.Advertise, Join: c.Join, Log: log,
		Figures: figures, HTTP: server.URL(),
	})
}
