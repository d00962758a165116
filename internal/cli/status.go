package cli

import (
	"context"
	"encoding/json"
	"fmt"
	"os"
	"slices"
	"text/tabwriter"

	"github.com/gamelan-dataflow/gamelan/internal/remote"
	"github.com/gamelan-dataflow/gamelan/internal/transport"
)

type statusCommand struct {
	clusterFlag
	JSON    bool    `help:"Print JSON."`
	WaitFor *uint16 `placeholder:"N" help:"First wait until all masters and N workers are alive."`
}

func (c *statusCommand) Run(ctx context.Context) error {
	return c.withClient(func(client *remote.Client) error {
		status, err := c.status(ctx, client)
		if err != nil {
			return err
		}
		if c.JSON {
			return printJSON(status)
		}
		return printStatus(status)
	})
}

func printJSON(value any) error {
	out := json.NewEncoder(os.Stdout)
	out.SetIndent("", "  ")
	return out.Encode(value)
}

func printStatus(status remote.Status) error {
	table := tabwriter.NewWriter(os.Stdout, 0, 0, 2, ' ', 0)
	fmt.Fprintln(table, "NODE\tADDRESS\tPID\tSTATE\tTASKS")
	for _, m := range status.Masters {
		state := "dead"
		switch {
		case m.Leader:
			state = "leader"
		case m.Alive && !m.Voter:
			state = "joining"
		case m.Alive:
			state = "follower"
		}
		fmt.Fprintf(table, "%s\t%s\t%d\t%s\t-\n", m.ID, m.Address, m.PID, state)
	}
	for _, w := range status.Workers {
		state := "alive"
		switch {
		case !w.Alive:
			state = "dead"
		case w.Draining:
			state = "draining"
		case w.Resting:
			state = "resting"
		}
		fmt.Fprintf(table, "%s\t%s\t%d\t%s\t%d/%d\n", w.ID, w.Address, w.PID, state, w.RunningTasks, w.Slots)
	}
	return table.Flush()
}

func (c *statusCommand) status(ctx context.Context, client *remote.Client) (remote.Status, error) {
	for said := ""; ; {
		status, err := client.Status(ctx)
		if c.WaitFor == nil {
			return status, err
		}
		if err == nil {
			if err = unready(status, int(*c.WaitFor)); err == nil {
				return status, nil
			}
		}
		if err.Error() != said && ctx.Err() == nil {
			said = err.Error()
			fmt.Fprintln(os.Stderr, "waiting:", said)
		}
		if !transport.Sleep(ctx, adminPoll) {
			return status, context.Cause(ctx)
		}
	}
}

func unready(status remote.Status, workers int) error {
	if i := slices.IndexFunc(status.Masters, func(m remote.MasterStatus) bool { return !m.Alive || m.MissingBlobs > 0 }); i >= 0 {
		return fmt.Errorf("master %s is dead or catching up", status.Masters[i].ID)
	}
	alive := 0
	for _, w := range status.Workers {
		if w.Alive {
			alive++
		}
	}
	if alive < workers {
		return fmt.Errorf("%d of %d workers are alive", alive, workers)
	}
	return nil
}
