package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"syscall"
	"time"

	"github.com/gamelan-dataflow/gamelan/internal/remote"
	"github.com/gamelan-dataflow/gamelan/lineage"
)

type submitCommand struct {
	clusterFlag
	Detach  bool           `help:"Run the driver on a worker, print the job's id, and return."`
	ID      lineage.JobID  `placeholder:"ID" help:"A detached job's id; default a new one. Submitting the same job with the same id again does nothing."`
	Secret  []string       `placeholder:"NAME" help:"An environment variable to pass to this job's processes alone; repeatable."`
	Timeout *time.Duration `placeholder:"DURATION" help:"Fail the job this long after it is submitted; default the job's own --timeout."`
	Job     string         `arg:"" name:"package|binary" help:"A main package to build, or a program that is built."`
	Flags   jobFlags       `arg:"" optional:"" name:"job flags" help:"The job's own flags, after --."`
}

func (c *submitCommand) Validate() error {
	switch {
	case c.ID != "" && !c.Detach:
		return errors.New("--id needs --detach")
	case c.Timeout != nil && *c.Timeout < 0:
		return errors.New("--timeout cannot be negative")
	}
	return nil
}

func (c *submitCommand) Run(ctx context.Context) error {
	clusterFile, err := filepath.Abs(c.Cluster)
	if err != nil {
		return err
	}
	platform := cmp.Or(os.Getenv("GAMELAN_PLATFORM"), "cluster")
	if err := errors.Join(os.Setenv("GAMELAN_CLUSTER", clusterFile), os.Setenv("GAMELAN_PLATFORM", platform)); err != nil {
		return err
	}
	if !c.Detach && slices.ContainsFunc(c.Flags, asksForHelp) {
		return c.become(ctx)
	}
	for flag, value := range c.Flags.values() {
		if flag == "--platform" {
			platform = value
		}
	}
	if !c.Detach && platform != "cluster" {
		return c.become(ctx)
	}
	return c.withClient(func(client *remote.Client) error {
		target, err := workersSystem(ctx, client)
		switch {
		case err != nil:
			return err
		case c.Detach || target != here:
			return c.detach(ctx, client, target)
		}
		return c.become(ctx)
	})
}

func asksForHelp(flag string) bool { return flag == "--help" || flag == "-h" }

// become has the job take over this process, and with it our signals and exit status.
func (c *submitCommand) become(ctx context.Context) error {
	path, unlock, err := program(ctx, c.Job, here)
	if err != nil {
		return err
	}
	defer unlock()
	if ctx.Err() != nil {
		return context.Cause(ctx)
	}
	args := []string{path}
	if len(c.Secret) > 0 {
		args = append(args, "--secret="+strings.Join(c.Secret, ","))
	}
	if c.Timeout != nil {
		args = append(args, "--timeout="+c.Timeout.String())
	}
	return fmt.Errorf("running %s: %w", c.Job, syscall.Exec(path, append(args, c.Flags...), os.Environ()))
}

// workersSystem has to guess while no worker is alive.
func workersSystem(ctx context.Context, client *remote.Client) (system, error) {
	workers, err := client.Workers(ctx)
	if len(workers) == 0 {
		return system{"linux", runtime.GOARCH}, err
	}
	first := system{workers[0].OS, workers[0].Arch}
	for _, w := range workers {
		if other := (system{w.OS, w.Arch}); other != first {
			return first, fmt.Errorf("worker %s runs %v and worker %s %v, but a job is one program: give each system a cluster of its own",
				workers[0].ID, first, w.ID, other)
		}
	}
	return first, nil
}
