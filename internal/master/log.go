package master

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"path/filepath"
	"slices"
	"time"

	"github.com/hashicorp/raft"
	raftboltdb "github.com/hashicorp/raft-boltdb/v2"
	"go.etcd.io/bbolt"
	"google.golang.org/protobuf/proto"

	"github.com/gamelan-dataflow/gamelan/internal/wire"
)

const heartbeatTimeout = 750 * time.Millisecond

// openLog starts Raft on the master's folder.
func (m *Master) openLog(c Config, founders raft.Configuration, streams raft.StreamLayer) error {
	logger := raftLogger(m.log)
	config := raft.DefaultConfig()
	config.LocalID, config.Logger = raft.ServerID(c.Name), logger
	config.HeartbeatTimeout = heartbeatTimeout + time.Millisecond // see hurryElection
	config.ElectionTimeout, config.LeaderLeaseTimeout = config.HeartbeatTimeout, heartbeatTimeout
	config.SnapshotInterval, config.SnapshotThreshold = 250*time.Millisecond, cmp.Or(c.SnapshotEvery, 2048)
	config.ShutdownOnRemove = false // A removed master still tells clients where the others are.
	config.TrailingLogs = config.SnapshotThreshold / 2

	path := filepath.Join(c.Dir, "raft.db")
	store, err := raftboltdb.New(raftboltdb.Options{
		Path: path, BoltOptions: &bbolt.Options{NoFreelistSync: true, FreelistType: bbolt.FreelistMapType},
	})
	if err != nil {
		return fmt.Errorf("opening %s: %w", path, err)
	}
	m.closers = append(m.closers, store.Close)
	if err := checkFormat(store); err != nil {
		return fmt.Errorf("%s: %w", path, err)
	}
	cache, err := raft.NewLogCache(64, store)
	if err != nil {
		return err
	}
	logs := &entryStore{LogStore: cache}
	m.entries = logs
	snapshots, err := raft.NewFileSnapshotStoreWithLogger(c.Dir, 2, logger)
	if err != nil {
		return err
	}
	network := newOrderedTransport(raft.NewNetworkTransportWithConfig(&raft.NetworkTransportConfig{
		Stream: streams, MaxPool: 3, Timeout: 5 * time.Second, Logger: logger,
	}), logs)
	m.closers = append(m.closers, network.Close)

	if len(founders.Servers) > 0 {
		err = raft.BootstrapCluster(config, logs, store, snapshots, network, founders)
		if err != nil && !errors.Is(err, raft.ErrCantBootstrap) {
			return fmt.Errorf("starting a log in %s: %w", path, err)
		}
	}
	if m.raft, err = raft.NewRaft(config, m.state, logs, store, snapshots, network); err != nil {
		return fmt.Errorf("reading the log in %s: %w", c.Dir, err)
	}
	m.closers = append(m.closers, func() error { return m.raft.Shutdown().Error() })
	if len(m.servers()) == 0 {
		m.log.Warn("this master is not yet in the cluster", "run", fmt.Sprintf("gamelan cluster add-master %s=%s", m.name, m.address))
	}
	return nil
}

func checkFormat(store raft.StableStore) error {
	key := []byte("GamelanFormat")
	version, err := store.GetUint64(key)
	switch {
	case errors.Is(err, raftboltdb.ErrKeyNotFound):
		return store.SetUint64(key, formatVersion)
	case err == nil && version != formatVersion:
		return errFormat(version)
	}
	return err
}

// founders returns the masters with which a new log starts, or none if this one
// must wait to be added.
func (m *Master) founders(peers, listed map[string]string) (founders raft.Configuration, err error) {
	switch {
	case len(peers) == 0 && len(listed) == 0:
		peers = map[string]string{m.name: m.address}
	case len(peers) == 0 && listed[m.name] != "":
		peers = listed
	case len(peers) > 0 && peers[m.name] == "":
		return founders, fmt.Errorf("the peers do not include this master: add --peer %s=%s", m.name, m.address)
	}
	for _, name := range slices.Sorted(maps.Keys(peers)) {
		founders.Servers = append(founders.Servers, raft.Server{ID: raft.ServerID(name), Address: raft.ServerAddress(peers[name])})
	}
	return founders, nil
}

// servers lists the cluster's masters.
func (m *Master) servers() []raft.Server { return m.raft.GetConfiguration().Configuration().Servers }

// hurryElection has the first master stand as soon as a majority is up, rather
// than after a time-out. Shortening the time-out makes a follower check it at
// once; pre-voting keeps that from disturbing a leader.
func (m *Master) hurryElection(ctx context.Context) {
	servers := m.servers()
	if len(servers) == 0 || string(servers[0].ID) != m.name || !m.gossip.AwaitMasters(ctx, len(servers)/2+1) {
		return
	}
	config := m.raft.ReloadableConfig()
	config.HeartbeatTimeout = heartbeatTimeout
	if err := m.raft.ReloadConfig(config); err != nil {
		m.log.Warn("cannot hurry the election", "error", err)
	}
}

// apply logs a command, and returns the state's epoch after it. After an error
// the command may or may not be in the log.
func (m *Master) apply(epoch uint32, changes []*wire.Change) (uint32, error) {
	command, err := proto.Marshal(&wire.Command{Version: formatVersion, Epoch: epoch, Changes: changes})
	if err != nil {
		return 0, err
	}
	future := m.raft.Apply(command, 0)
	if err := future.Error(); err != nil {
		return 0, err
	}
	return future.Response().(uint32), nil
}
