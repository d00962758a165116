package remote

import (
	"context"
	"encoding/hex"
	"time"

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
	Voter   bool   `json:"voter"`

	// The rest is the master's own account, and absent unless it is alive.
	// Masters with one applied index must have one digest.
	Release       string    `json:"release,omitzero"`
	HTTP          string    `json:"http,omitzero"`
	AppliedIndex  uint64    `json:"applied_index,omitzero"`
	StateDigest   string    `json:"state_digest,omitzero"`
	SnapshotIndex uint64    `json:"snapshot_index,omitzero"`
	LogEntries    uint64    `json:"log_entries,omitzero"`
	MissingBlobs  int       `json:"missing_blobs,omitzero"`
	Expires       time.Time `json:"certificate_expires,omitzero"`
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
	Draining     bool             `json:"draining"`
	Resting      bool             `json:"resting"`
	StoredBytes  int64            `json:"stored_bytes"`
	Release      string           `json:"release,omitzero"`
	HTTP         string           `json:"http,omitzero"`
}

// Status lists the cluster's nodes, dead ones too, in order of name.
func (c *Client) Status(ctx context.Context) (Status, error) {
	cluster, err := c.status(ctx, &wire.StatusRequest{})
	if err != nil {
		return Status{}, err
	}
	s := Status{Workers: []WorkerStatus{}}
	for _, m := range cluster.Masters {
		master := MasterStatus{ID: m.Id, Address: m.Address, PID: int(m.Pid), Leader: m.Leader, Alive: m.Alive, Voter: m.Voter, Release: m.Release, HTTP: m.Http}
		if r := m.Replica; r != nil {
			master.AppliedIndex, master.StateDigest = r.AppliedIndex, hex.EncodeToString(r.Digest)
			master.SnapshotIndex, master.LogEntries = r.SnapshotIndex, r.LogEntries
			master.MissingBlobs, master.Expires = int(r.MissingBlobs), time.Unix(r.Expires, 0).UTC()
		}
		s.Masters = append(s.Masters, master)
	}
	for _, state := range cluster.Workers {
		w := state.Worker
		s.Workers = append(s.Workers, WorkerStatus{
			ID: lineage.WorkerID(w.Id), Name: w.Name, Address: w.Address, PID: int(w.Pid),
			Alive: state.Alive, Slots: int(w.Slots), RunningTasks: int(state.Running), Memory: w.Memory,
			Draining: state.Draining, Resting: state.Resting, StoredBytes: state.StoredBytes, Release: w.Release, HTTP: w.Http,
		})
	}
	return s, nil
}
