package worker

import (
	"context"
	"errors"
	"fmt"
	"io"
	"maps"
	"os"
	"sync"
	"time"

	"golang.org/x/sync/singleflight"
	"google.golang.org/grpc"

	"github.com/gamelan-dataflow/gamelan/internal/transport"
	"github.com/gamelan-dataflow/gamelan/internal/wire"
	"github.com/gamelan-dataflow/gamelan/lineage"
)

// statPatience is how long a look at a path may take.
const statPatience = 5 * time.Second

const heartbeatInterval = 500 * time.Millisecond

// session is an incarnation's dealings with one leader. The next leader knows
// nothing of its tasks, so its executors end with it.
type session struct {
	*incarnation
	ctx       context.Context
	leader    *grpc.ClientConn
	reports   *transport.Queue[*wire.Report]
	downloads singleflight.Group
	loops     sync.WaitGroup

	// mu guards these, and the jobs and executors in them.
	mu    sync.Mutex
	jobs  map[string]*job
	peers map[string]string
}

func newSession(in *incarnation, leader *grpc.ClientConn) *session {
	return &session{
		incarnation: in, leader: leader, reports: transport.NewQueue[*wire.Report](),
		jobs: map[string]*job{}, peers: map[string]string{},
	}
}

// run always returns an error, which says why the session ended.
func (s *session) run(ctx context.Context) error {
	defer s.loops.Wait()
	ctx, stop := context.WithCancel(ctx)
	defer stop()
	s.ctx = ctx
	defer s.Figures.Following.Store(false)
	stream, err := wire.NewMasterClient(s.leader).Serve(ctx)
	if err != nil {
		return err
	}
	send := func(reports []*wire.Report) error { return stream.Send(&wire.Reports{Reports: reports}) }
	if err := send([]*wire.Report{{Kind: &wire.Report_Hello{Hello: s.info}}}); err != nil && !errors.Is(err, io.EOF) {
		return err
	}
	s.loops.Go(func() { _ = s.reports.Drain(ctx, send) }) // Recv gives the reason for a failure.
	s.loops.Go(func() {
		for transport.Sleep(ctx, heartbeatInterval) {
			s.reports.Put(&wire.Report{Kind: &wire.Report_Heartbeat{Heartbeat: &wire.Load{StoredBytes: s.Figures.StoredBytes.Load()}}})
		}
	})
	s.loops.Go(s.keepPruning)
	for {
		batch, err := stream.Recv()
		if err != nil {
			return err
		}
		for _, order := range batch.Orders {
			if err := s.obey(order); err != nil {
				return fmt.Errorf("cannot follow the leader: %w", err)
			}
		}
	}
}

func (s *session) obey(order *wire.Order) error {
	switch kind := order.Kind.(type) {
	case *wire.Order_Welcome:
		s.Log.Info("following the leader", "worker", s.info.Id)
		s.Figures.Following.Store(true)
		s.scratch.keepOnly(kind.Welcome.OpenJobs)
		s.drivers.keepOnly(kind.Welcome.OpenJobs)
	case *wire.Order_Drive:
		return s.drivers.drive(s.incarnation, kind.Drive)
	case *wire.Order_Halt:
		s.drivers.halt(order.Job)
	case *wire.Order_Peers:
		s.updatePeers(order)
	case *wire.Order_Open:
		return s.open(kind.Open)
	case *wire.Order_Close:
		s.stopExecutors(order.Job)
		s.scratch.remove(order.Job)
		s.answer(kind.Close, true)
	case *wire.Order_Drop:
		// Later orders wait, since one may rebuild this very stage.
		if err := s.scratch.drop(order.Job, lineage.StageID(kind.Drop)); err != nil {
			s.Log.Warn("cannot delete a stage's blocks", "job", order.Job, "error", err)
		}
	case *wire.Order_Probe:
		// Nothing waits for this, because a stale mount can block it for good. That
		// is a no, given while the leader still listens.
		stuck := time.AfterFunc(statPatience, func() { s.answer(kind.Probe.Question, false) })
		go func() {
			if _, err := os.Stat(string(kind.Probe.Path)); stuck.Stop() {
				s.answer(kind.Probe.Question, err == nil)
			}
		}()
	default:
		s.mu.Lock()
		defer s.mu.Unlock()
		if j := s.jobs[order.Job]; j != nil {
			return j.obey(order)
		}
	}
	return nil
}

func (s *session) answer(question uint64, yes bool) {
	s.reports.Put(&wire.Report{Kind: &wire.Report_Answer{Answer: &wire.Answer{Question: question, Yes: yes}}})
}

func (s *session) updatePeers(order *wire.Order) {
	s.mu.Lock()
	defer s.mu.Unlock()
	for id, address := range order.GetPeers().Addresses {
		if s.peers[id] = address; address == "" {
			delete(s.peers, id)
		}
	}
	for _, j := range s.jobs {
		j.broadcast(order)
	}
}

func (s *session) allPeers() *wire.Order {
	return &wire.Order{Kind: &wire.Order_Peers{Peers: &wire.Peers{Addresses: maps.Clone(s.peers)}}}
}

func (s *session) open(spec *wire.Job) error {
	if err := wire.CheckName("the job's id", spec.Id); err != nil {
		return err
	}
	s.stopExecutors(spec.Id) // Those of an earlier driver have read another journal.
	s.drivers.noteOwner(spec)
	s.scratch.open(spec.Id)
	s.mu.Lock()
	defer s.mu.Unlock()
	s.jobs[spec.Id] = newJob(s, spec)
	return nil
}

// stopExecutors forgets a job, and returns when its executors are dead.
func (s *session) stopExecutors(id string) {
	s.mu.Lock()
	j := s.jobs[id]
	delete(s.jobs, id)
	s.mu.Unlock()
	if j != nil {
		j.stop(errClosed)
		j.processes.Wait()
	}
}

// obtain makes sure that a blob is in the cache.
func (s *session) obtain(ctx context.Context, sum []byte) error {
	done := s.downloads.DoChan(string(sum), func() (any, error) {
		if s.cache.Has(sum) {
			return nil, nil
		}
		return nil, s.cache.Fetch(s.ctx, s.leader, sum)
	})
	select {
	case result := <-done:
		return result.Err
	case <-ctx.Done():
		return context.Cause(ctx)
	}
}

// inline returns a payload that holds its bytes in place, for an executor.
func (s *session) inline(ctx context.Context, p *wire.Payload) (*wire.Payload, error) {
	if len(p.GetSha256()) == 0 {
		return p, nil
	}
	if err := s.obtain(ctx, p.Sha256); err != nil {
		return nil, err
	}
	data, err := s.cache.Read(p.Sha256)
	return &wire.Payload{Inline: data}, err
}
