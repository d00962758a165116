package cli

import (
	"context"
	"errors"
	"fmt"
	"os"
	"sync"
	"time"

	"github.com/dustin/go-humanize/english"
	"google.golang.org/grpc"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"

	"github.com/gamelan-dataflow/gamelan/internal/transport"
	"github.com/gamelan-dataflow/gamelan/internal/trust"
	"github.com/gamelan-dataflow/gamelan/internal/wire"
)

const adminPoll = 200 * time.Millisecond

// adminFlag belongs to every command that changes who is in a cluster.
type adminFlag struct {
	Admin string `required:"" env:"GAMELAN_ADMIN" placeholder:"FILE" help:"The cluster's admin.json."`
}

// call repeats a request until some leader has seen it through.
func (f adminFlag) call(ctx context.Context, request func(context.Context, wire.AdminClient) error) error {
	file, identity, err := trust.Load(f.Admin, trust.Admin)
	if err != nil {
		return err
	}
	masters := transport.NewMasters(identity, func() []string { return file.Masters })
	defer masters.Close()
	var watcher sync.WaitGroup
	defer watcher.Wait()
	ctx, stop := context.WithCancel(ctx)
	defer stop()
	watcher.Go(func() { masters.Watch(ctx) })
	for {
		err := masters.Call(ctx, func(ctx context.Context, leader *grpc.ClientConn) error {
			return request(ctx, wire.NewAdminClient(leader))
		})
		if err == nil {
			return nil
		}
		if !errors.Is(err, transport.ErrLeaderLost) || !transport.Sleep(ctx, adminPoll) {
			return errors.New(transport.Reason(err))
		}
	}
}

type addMasterCommand struct {
	adminFlag
	Master seat `arg:"" help:"NAME=HOST[:PORT] of a master that is running with an empty folder."`
}

func (c *addMasterCommand) Run(ctx context.Context) error {
	return c.call(ctx, func(ctx context.Context, admin wire.AdminClient) error {
		_, err := admin.AddMaster(ctx, &wire.MasterRef{Name: c.Master.name, Address: c.Master.address})
		return err
	})
}

type removeMasterCommand struct {
	adminFlag
	Name string `arg:"" help:"The master's name."`
}

func (c *removeMasterCommand) Run(ctx context.Context) error {
	repeated := false
	return c.call(ctx, func(ctx context.Context, admin wire.AdminClient) error {
		_, err := admin.RemoveMaster(ctx, &wire.MasterRef{Name: c.Name})
		if repeated && status.Code(err) == codes.NotFound {
			return nil
		}
		repeated = true
		return err
	})
}

type drainCommand struct {
	adminFlag
	Name string `arg:"" help:"The worker's name."`
	Undo bool   `help:"Give it tasks again."`
}

func (c *drainCommand) Run(ctx context.Context) error {
	return c.call(ctx, func(ctx context.Context, admin wire.AdminClient) error {
		for said := ""; ; {
			left, err := admin.Drain(ctx, &wire.Draining{Worker: c.Name, On: !c.Undo})
			if err != nil || c.Undo || left.Tasks+left.Blocks == 0 {
				return err
			}
			line := fmt.Sprintf("waiting for %s, and for open jobs to finish with %s",
				english.Plural(int(left.Tasks), "task", ""), english.Plural(int(left.Blocks), "block", ""))
			if line != said {
				fmt.Fprintln(os.Stderr, line)
				said = line
			}
			if !transport.Sleep(ctx, adminPoll) {
				return context.Cause(ctx)
			}
		}
	})
}
