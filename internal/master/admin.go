package master

import (
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/hashicorp/raft"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"

	"github.com/gamelan-dataflow/gamelan/internal/transport"
	"github.com/gamelan-dataflow/gamelan/internal/wire"
	"github.com/gamelan-dataflow/gamelan/lineage"
	"github.com/gamelan-dataflow/gamelan/scheduler"
)

const catchUpPoll = 50 * time.Millisecond

// admin changes who is in the cluster.
type admin struct {
	wire.UnimplementedAdminServer
	service service
}

func refuse(format string, args ...any) error {
	return status.Errorf(codes.FailedPrecondition, format, args...)
}

// AddMaster gives the newcomer its vote last, so that the cluster never depends
// on a master that is still copying.
func (a admin) AddMaster(ctx context.Context, ref *wire.MasterRef) (*wire.Empty, error) {
	m := a.service.master
	return &wire.Empty{}, a.service.leading(func(r *reign) error {
		if err := m.checkNewcomer(ctx, ref); err != nil {
			return err
		}
		id, address := raft.ServerID(ref.Name), raft.ServerAddress(ref.Address)
		if m.raft.AddNonvoter(id, address, 0, 0).Error() != nil {
			return errNotLeading
		}
		if err := r.awaitCatchUp(ctx, ref); err != nil {
			return err
		}
		if m.raft.AddVoter(id, address, 0, 0).Error() != nil {
			return errNotLeading
		}
		m.log.Info("master added", "name", ref.Name, "address", ref.Address)
		return nil
	})
}

func (m *Master) checkNewcomer(ctx context.Context, ref *wire.MasterRef) error {
	identity, err := m.inspect(ctx, ref.Address)
	if err != nil {
		return refuse("no master answers at %s (%s): start it first", ref.Address, transport.DialReason(err))
	}
	if identity.Name != ref.Name {
		return refuse("the master at %s is named %s, not %s", ref.Address, identity.Name, ref.Name)
	}
	related := len(identity.Masters) == 0
	for _, server := range m.servers() {
		if named, seated := string(server.ID) == ref.Name, string(server.Address) == ref.Address; named != seated {
			return refuse("the cluster has master %s at %s: run `gamelan cluster remove-master %s` first", server.ID, server.Address, server.ID)
		}
		related = related || slices.Contains(identity.Masters, string(server.Address))
	}
	if !related {
		return refuse("master %s has a log of its own: start it with an empty --dir, and a name that `gamelan cluster init` was not given", ref.Name)
	}
	return nil
}

func (r *reign) awaitCatchUp(ctx context.Context, ref *wire.MasterRef) error {
	goal := r.master.state.view().AppliedIndex
	for heard := time.Now(); r.ctx.Err() == nil; {
		identity, err := r.master.inspect(ctx, ref.Address)
		switch {
		case err != nil && time.Since(heard) > fatalSilence:
			return refuse("master %s stopped answering (%s): add it again, or remove it", ref.Name, transport.DialReason(err))
		case err != nil:
		case identity.Replica.GetAppliedIndex() >= goal && identity.Replica.GetMissingBlobs() == 0:
			return nil
		default:
			heard = time.Now()
		}
		if !transport.Sleep(ctx, catchUpPoll) {
			return status.FromContextError(ctx.Err()).Err()
		}
	}
	return errNotLeading
}

// RemoveMaster lets a leader that removes itself simply step down. Leadership
// is never handed over: an interrupted transfer can leave Raft refusing work.
func (a admin) RemoveMaster(ctx context.Context, ref *wire.MasterRef) (*wire.Empty, error) {
	m := a.service.master
	return &wire.Empty{}, a.service.leading(func(*reign) error {
		configuration := m.raft.GetConfiguration()
		servers := configuration.Configuration().Servers
		i := slices.IndexFunc(servers, func(s raft.Server) bool { return string(s.ID) == ref.Name })
		if i < 0 {
			return status.Errorf(codes.NotFound, "the cluster has no master %q; `gamelan status` lists them", ref.Name)
		}
		if err := m.checkQuorum(ctx, slices.Concat(servers[:i], servers[i+1:])); err != nil {
			return refuse("cannot remove master %s: %v", ref.Name, err)
		}
		if m.raft.RemoveServer(servers[i].ID, configuration.Index(), 0).Error() != nil {
			return errNotLeading
		}
		m.log.Info("master removed", "name", ref.Name)
		return nil
	})
}

// checkQuorum refuses a set of masters unless most of its voters are alive and
// have every blob.
func (m *Master) checkQuorum(ctx context.Context, servers []raft.Server) error {
	remaining, sound := voters(servers), 0
	for _, server := range remaining {
		if identity, err := m.inspect(ctx, string(server.Address)); err == nil && identity.Replica.GetMissingBlobs() == 0 {
			sound++
		}
	}
	if 2*sound <= len(remaining) {
		return fmt.Errorf("only %d of the %d that would remain are alive and up to date; remove dead masters first, or add one", sound, len(remaining))
	}
	return nil
}

func voters(servers []raft.Server) []raft.Server {
	return slices.DeleteFunc(slices.Clone(servers), func(s raft.Server) bool { return s.Suffrage != raft.Voter })
}

func (a admin) Drain(ctx context.Context, request *wire.Draining) (progress *wire.DrainProgress, err error) {
	err = a.service.leading(func(r *reign) error {
		if progress, err = r.drain(request); err != nil {
			return err
		}
		return r.await(ctx, r.recorder.flush())
	})
	return progress, err
}

func (r *reign) drain(request *wire.Draining) (*wire.DrainProgress, error) {
	r.mu.Lock()
	defer r.mu.Unlock()
	info := r.workers[request.Worker]
	if info == nil {
		return nil, status.Errorf(codes.NotFound, "the cluster has no worker named %q; `gamelan status` lists them, as NAME.SUFFIX", request.Worker)
	}
	w := r.live[lineage.WorkerID(info.Id)]
	if w == nil {
		return &wire.DrainProgress{}, nil
	}
	if w.draining != request.On {
		r.log.Info("draining", "worker", w.id, "on", request.On)
		r.recorder.record(&wire.Change{Kind: &wire.Change_Draining{Draining: request}})
		r.setDraining(w, request.On)
	}
	return &wire.DrainProgress{Tasks: int64(r.scheduler.Running(w.id)), Blocks: int64(r.scheduler.Blocks(w.id))}, nil
}

func (r *reign) setDraining(w *member, on bool) {
	w.draining = on
	r.feed(scheduler.WorkerDraining{Worker: w.id, On: on})
}
