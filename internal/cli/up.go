package cli

import (
	"context"
	"fmt"
	"os"

	"github.com/dustin/go-humanize/english"

	"github.com/gamelan-dataflow/gamelan/internal/devcluster"
)

type upCommand struct {
	Dir     string `required:"" placeholder:"DIR" help:"Folder for the cluster's credentials, state and logs."`
	Masters *int   `placeholder:"N" help:"1, 3 or 5; default as many as DIR had, or 1."`
	Workers uint16 `default:"2" help:"How many workers to start."`
	capacityFlags
	logFlags
}

func (c *upCommand) Validate() error {
	if n := c.Masters; n != nil && *n != 1 && *n != 3 && *n != 5 {
		return fmt.Errorf("--masters must be 1, 3 or 5, not %d", *n)
	}
	return nil
}

func (c *upCommand) Run(ctx context.Context) error {
	program, err := os.Executable()
	if err != nil {
		return err
	}
	options := devcluster.Options{
		Dir: c.Dir, Workers: int(c.Workers), Slots: int(c.Slots), Memory: int64(c.Memory), Program: program,
		Log: c.logger(), NodeFlags: []string{"--log-format=" + c.LogFormat, "--log-level=" + c.LogLevel},
		Ready: func(clusterFile string, masters int) {
			fmt.Printf("ready: %s and %s; use --cluster %s\n",
				english.Plural(masters, "master", ""), english.Plural(int(c.Workers), "worker", ""), clusterFile)
		},
	}
	if c.Masters != nil {
		options.Masters = *c.Masters
	}
	return devcluster.Up(ctx, options)
}
