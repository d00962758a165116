package main

import (
	"context"
	"fmt"
	"net"
	"path/filepath"
	"time"

	"github.com/gamelan-dataflow/gamelan/bench/launch"
	"github.com/gamelan-dataflow/gamelan/bench/plan/cases"
	"github.com/gamelan-dataflow/gamelan/internal/remote"
	"github.com/gamelan-dataflow/gamelan/internal/transport"
	"github.com/gamelan-dataflow/gamelan/internal/trust"
)

const (
	anyPort = "127.0.0.1:0"

	// farHost is another address of loopback. The far worker advertises it, and the link listens there.
	farHost = "127.0.0.2"

	settleTimeout = time.Minute
)

// A cluster is up until the site closes.
type cluster struct {
	file   string // for the jobs
	client *remote.Client
}

func (s *site) startCluster(ctx context.Context, kind cases.Cluster) (*cluster, error) {
	if c := s.clusters[kind]; c != nil {
		return c, nil
	}
	dir := s.Temp(fmt.Sprint("cluster-", kind))
	direct := filepath.Join(dir, "cluster.json")
	size := map[cases.Cluster][]string{
		cases.Narrow: {"--workers=2", "--slots=1"}, cases.Wide: {"--workers=2", "--slots=8"}, cases.Far: {"--workers=0"},
	}[kind]
	nodes, err := s.Serve(ctx, append([]string{s.gamelan(), "cluster", "up", "--dir", dir}, size...)...)
	if err != nil {
		return nil, err
	}
	s.atClose(nodes.Stop)
	c := &cluster{file: direct}
	if kind == cases.Far {
		if c.file, err = s.moveAway(ctx, dir); err != nil {
			return nil, err
		}
	}
	if c.client, err = remote.Dial(direct); err != nil {
		return nil, err
	}
	s.atClose(func() { _ = c.client.Close() }) // it has only read
	if _, err := s.Output(ctx, append(jobCommand(s.program, cases.Args{Case: cases.WarmUp.Name, Scale: 1}, direct), "--platform=cluster")...); err != nil {
		return nil, err
	}
	s.clusters[kind] = c
	return c, nil
}

// moveAway gives a cluster its worker, and returns a file with which a driver reaches that and the master only over
// the slow link. A second worker's shuffles would cross the link too, so there is one.
func (s *site) moveAway(ctx context.Context, dir string) (string, error) {
	direct, far := filepath.Join(dir, "cluster.json"), filepath.Join(dir, "far.json")
	var seats []struct{ Address, Gossip string }
	if err := readJSON(filepath.Join(dir, "ports.json"), &seats); err != nil {
		return "", err
	}
	master, stop, err := s.link.forward(anyPort, seats[0].Address)
	if err != nil {
		return "", err
	}
	s.atClose(stop)
	port, err := launch.FreePort()
	if err != nil {
		return "", err
	}
	listen := net.JoinHostPort("127.0.0.1", port)
	if _, stop, err = s.link.forward(net.JoinHostPort(farHost, port), listen); err != nil {
		return "", err
	}
	s.atClose(stop)
	worker, err := s.Start(s.gamelan(), "worker", "--dir", filepath.Join(dir, "far"), "--credentials", filepath.Join(dir, "worker.json"),
		"--slots=16", "--listen", listen, "--advertise", farHost, "--gossip", farHost+":0", "--join", seats[0].Gossip)
	if err != nil {
		return "", err
	}
	s.atClose(worker.Stop)
	joining, cancel := context.WithTimeoutCause(ctx, settleTimeout, fmt.Errorf("the far worker did not join within %v", settleTimeout))
	defer cancel()
	if _, err := s.Output(joining, s.gamelan(), "status", "--cluster", direct, "--wait-for=1"); err != nil {
		return "", err
	}
	var file trust.File
	if err := readJSON(direct, &file); err != nil {
		return "", err
	}
	file.Masters = []string{master}
	return far, file.Save(far)
}

// occupy starts a job that holds some of a cluster's slots.
func (s *site) occupy(ctx context.Context, c *cluster, slots int) (*launch.Process, error) {
	if err := s.settle(ctx, c, 0); err != nil {
		return nil, err
	}
	return s.Start(append(jobCommand(s.program, cases.Args{Case: cases.Neighbour.Name, Scale: float64(slots)}, c.file), "--platform=cluster")...)
}

// settle waits until a cluster runs just so many tasks and PostgreSQL no statement, so that a run that was stopped
// takes nothing from the next.
func (s *site) settle(ctx context.Context, c *cluster, tasks int) error {
	ctx, cancel := context.WithTimeout(ctx, settleTimeout)
	defer cancel()
	for {
		status, err := c.client.Status(ctx)
		if err != nil {
			return err
		}
		running, statements := 0, 0
		for _, w := range status.Workers {
			running += w.RunningTasks
		}
		if s.postgres != nil {
			const active = "select count(*) from pg_stat_activity where state = 'active' and backend_type = 'client backend' and pid <> pg_backend_pid()"
			if err := s.postgres.QueryRow(ctx, active).Scan(&statements); err != nil {
				return err
			}
		}
		if running == tasks && statements == 0 {
			return nil
		}
		if !transport.Sleep(ctx, 20*time.Millisecond) {
			return fmt.Errorf("the cluster runs %d tasks and not %d, and PostgreSQL %d statements: %w", running, tasks, statements, context.Cause(ctx))
		}
	}
}
