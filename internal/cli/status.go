package cli

import (
	"context"
	"encoding/json"
	"fmt"
	"os"
	"text/tabwriter"

	"github.com/gamelan-dataflow/gamelan/internal/remote"
)

type statusCommand struct {
	clusterFlag
	JSON bool `help:"Print JSON."`
}

func (c *statusCommand) Run(ctx context.Context) error {
	client, err := remote.Dial(c.Cluster)
	if err != nil {
		return err
	}
	defer client.Close()
	status, err := client.Status(ctx)
	if err != nil {
		return err
	}
	if c.JSON {
		out := json.NewEncoder(os.Stdout)
		out.SetIndent("", "  ")
		return out.Encode(status)
	}
	table := tabwriter.NewWriter(os.Stdout, 0, 0, 2, ' ', 0)
	fmt.Fprintln(table, "NODE\tADDRESS\tPID\tSTATE\tTASKS")
	for _, m := range status.Masters {
		state := "dead"
		if m.Leader {
			state = "leader"
		} else if m.Alive && !m.Voter {
			state = "joining"
		} else if m.Alive {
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
