// Package devcluster owns whole clusters on one machine: the real daemons on
// loopback, as child processes or as goroutines, with their files in one folder.
//
// It is an engine part, not offered to users: it may change in any release.
package devcluster

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"time"

	"github.com/gamelan-dataflow/gamelan/internal/process"
	"github.com/gamelan-dataflow/gamelan/internal/remote"
	"github.com/gamelan-dataflow/gamelan/internal/transport"
	"github.com/gamelan-dataflow/gamelan/internal/trust"
)

const (
	anyPort      = "127.0.0.1:0"
	startTimeout = time.Minute
)

// folder is the absolute path of a cluster's files.
type folder string

func (f folder) path(name string) string { return filepath.Join(string(f), name) }
func (f folder) clusterFile() string     { return f.path("cluster.json") }
func (f folder) masterFile() string      { return f.path("master.json") }
func (f folder) workerFile() string      { return f.path("worker.json") }

func masterName(i int) string { return fmt.Sprintf("master-%d", i+1) }
func workerName(i int) string { return fmt.Sprintf("worker-%d", i+1) }

// openFolder claims a folder, and makes a cluster's credentials unless it has
// them. It returns the masters'.
func openFolder(dir string) (f folder, secrets trust.File, unlock func(), err error) {
	if dir, err = filepath.Abs(dir); err != nil {
		return "", secrets, nil, err
	}
	if unlock, err = process.LockDir(dir, "cluster"); err != nil {
		return "", secrets, nil, err
	}
	f = folder(dir)
	if secrets, _, err = trust.Load(f.masterFile(), trust.Master); errors.Is(err, fs.ErrNotExist) {
		secrets, err = f.found()
	}
	if err != nil {
		unlock()
		return "", secrets, nil, err
	}
	return f, secrets, unlock, nil
}

// found writes a new cluster's credentials. The masters' come last, as their
// presence says that the others are there.
func (f folder) found() (trust.File, error) {
	secrets, err := trust.NewCluster()
	if err != nil {
		return secrets, err
	}
	workers, err := secrets.ForWorker()
	if err != nil {
		return secrets, err
	}
	if err := workers.Save(f.workerFile()); err != nil {
		return secrets, err
	}
	return secrets, secrets.Save(f.masterFile())
}

// publish puts cluster.json in place once the cluster is ready.
func (f folder) publish(ctx context.Context, secrets trust.File, masters []string, ready func(remote.Status) bool) error {
	file, err := secrets.ForClient(masters)
	if err != nil {
		return err
	}
	draft := f.path(".cluster.json")
	if err := file.Save(draft); err != nil {
		return err
	}
	defer os.Remove(draft)
	client, err := remote.Dial(draft)
	if err != nil {
		return err
	}
	defer client.Close()
	ctx, cancel := context.WithTimeoutCause(ctx, startTimeout, fmt.Errorf("the cluster was not ready within %v; its logs are in %s", startTimeout, f))
	defer cancel()
	for {
		status, err := client.Status(ctx)
		if err == nil && ready(status) {
			return os.Rename(draft, f.clusterFile())
		}
		if !transport.Sleep(ctx, 3*time.Millisecond) {
			return context.Cause(ctx)
		}
	}
}

// alive maps the names of the live nodes to their processes.
func alive(status remote.Status) map[string]int {
	pids := map[string]int{}
	for _, m := range status.Masters {
		if m.Alive {
			pids[m.ID] = m.PID
		}
	}
	for _, w := range status.Workers {
		if w.Alive {
			pids[w.Name] = w.PID
		}
	}
	return pids
}
