package remote

import (
	"context"

	"github.com/gamelan-dataflow/gamelan/internal/wire"
	"github.com/gamelan-dataflow/gamelan/lineage"
)

// Status is what `gamelan status --json` prints.
type Status struct {
	Masters []MasterStatus `json:"masters"`
	Workers []WorkerStatus `json:"workers"`
}

// MasterStatus describes a master.
type MasterStatus struct {
	ID      string `json:"id"`
	Address string `json:"address"`
	PID     int    `json:"pid"`
	Leader  bool   `json:"leader"`
	Alive   bool   `json:"alive"`
}

// WorkerStatus describes a worker's last incarnation.
type WorkerStatus struct {
	ID           lineage.WorkerID `json:"id"`
	Name         string           `json:"name"`
	Address      string           `json:"address"`
	PID          int              `json:"pid"`
	Alive        bool             `json:"alive"`
	Slots        int              `json:"slots"`
	RunningTasks int              `json:"running_tasks"`
	Memory       int64            `json:"memory"`
}

// Status lists the cluster's nodes, dead ones too, in order of name.
func (c *Client) Status(ctx context.Context) (Status, error) {
	cluster, err := c.status(ctx, &wire.StatusRequest{})
	if err != nil {
		return Status{}, err
	}
	s := Status{Workers: []WorkerStatus{}}
	for _, m := range cluster.Masters {
		s.Masters = append(s.Masters, MasterStatus{ID: m.Id, Address: m.Address, PID: int(m.Pid), Leader: m.Leader, Alive: m.Alive})
	}
	for _, state := range cluster.Workers {
		w := state.Worker
		s.Workers = append(s.Workers, WorkerStatus{
			ID: lineage.WorkerID(w.Id), Name: w.Name, Address: w.Address, PID: int(w.Pid),
			Alive: state.Alive, Slots: int(w.Slots), RunningTasks: int(state.Running), Memory: w.Memory,
		})
	}
	return s, nil
}
