package transport

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"sync"
	"time"

	"google.golang.org/grpc"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"

	"github.com/gamelan-dataflow/gamelan/internal/release"
	"github.com/gamelan-dataflow/gamelan/internal/trust"
	"github.com/gamelan-dataflow/gamelan/internal/wire"
)

const (
	searchTimeout = 4500 * time.Millisecond
	checkInterval = time.Second
	retryPause    = 20 * time.Millisecond
)

var (
	// ErrNoMaster means that no master answered.
	ErrNoMaster = errors.New("cannot reach the cluster")
	// ErrNoQuorum means that some master answered, but none leads.
	ErrNoQuorum = errors.New("the cluster has no quorum")
	// ErrRelease means that the masters are of an incompatible release.
	ErrRelease = errors.New("the cluster refuses this program")
	// ErrLeaderLost means that a call went to a master that stopped leading or
	// answering. It may or may not have taken effect.
	ErrLeaderLost = errors.New("lost the leading master")
)

// Masters finds the leader among a cluster's masters.
type Masters struct {
	addresses func() []string
	pool      *Pool

	mu     sync.Mutex
	leader *leader
	listed []string // by the last leader, which may know masters that addresses does not
}

type leader struct {
	address string
	epoch   uint32
	conn    *grpc.ClientConn

	// reign ends when a successor is found, which frees the calls that wait
	// for a frozen master.
	reign  context.Context
	depose context.CancelFunc
}

// NewMasters opens no connection. It calls addresses at each search.
func NewMasters(id *trust.Identity, addresses func() []string) *Masters {
	return &Masters{addresses: addresses, pool: NewPool(id, trust.Master)}
}

// Close closes the connections.
func (m *Masters) Close() { m.pool.Close() }

// Call makes one attempt at a call to the leader.
func (m *Masters) Call(ctx context.Context, call func(context.Context, *grpc.ClientConn) error) error {
	l := m.known()
	if l == nil {
		var err error
		if l, err = m.search(ctx); err != nil {
			return err
		}
	}
	callCtx, cancel := context.WithCancel(ctx)
	defer cancel()
	defer context.AfterFunc(l.reign, cancel)()
	err := call(callCtx, l.conn)
	if deadline, ok := ctx.Deadline(); ok && err != nil && !time.Now().Before(deadline) {
		<-ctx.Done() // gRPC reads the clock, and may know before ctx does, as after a pause
	}
	switch {
	case err == nil:
		return nil
	case ctx.Err() != nil:
		return context.Cause(ctx)
	case l.reign.Err() != nil || status.Code(err) == codes.Unavailable:
		m.forget(l)
		return fmt.Errorf("%w at %s: %s", ErrLeaderLost, l.address, Reason(err))
	}
	return err
}

// Watch notices a leader that is replaced without its connections breaking,
// and ends the calls to it. It returns when ctx ends.
func (m *Masters) Watch(ctx context.Context) {
	for Sleep(ctx, checkInterval) {
		l := m.known()
		if l == nil {
			continue
		}
		check, cancel := context.WithTimeout(ctx, checkInterval)
		identity, err := wire.NewMasterClient(l.conn).Identify(check, &wire.IdentifyRequest{})
		cancel()
		if err != nil || identity.Epoch != l.epoch {
			_, _ = m.search(ctx) // Without a successor, calls may as well go on waiting.
		} else {
			m.learn(identity)
		}
	}
}

func (m *Masters) learn(leader *wire.Identity) {
	m.mu.Lock()
	defer m.mu.Unlock()
	m.listed = leader.Masters
}

func (m *Masters) candidates() []string {
	given := m.addresses()
	m.mu.Lock()
	defer m.mu.Unlock()
	return slices.Concat(given, m.listed)
}

func (m *Masters) known() *leader {
	m.mu.Lock()
	defer m.mu.Unlock()
	return m.leader
}

func (m *Masters) forget(l *leader) {
	m.mu.Lock()
	defer m.mu.Unlock()
	l.depose()
	if m.leader == l {
		m.leader = nil
	}
}

func (m *Masters) adopt(s sighting) *leader {
	m.mu.Lock()
	defer m.mu.Unlock()
	if m.leader != nil {
		if m.leader.epoch >= s.identity.Epoch {
			return m.leader
		}
		m.leader.depose()
	}
	m.leader = &leader{address: s.address, epoch: s.identity.Epoch, conn: s.conn}
	m.leader.reign, m.leader.depose = context.WithCancel(context.Background())
	return m.leader
}

// sighting is one master's answer, or the reason that there was none.
type sighting struct {
	address  string
	conn     *grpc.ClientConn
	identity *wire.Identity
	err      error
}

// search asks all masters at once, again and again while any of them answers.
func (m *Masters) search(parent context.Context) (*leader, error) {
	var askers sync.WaitGroup
	defer askers.Wait()
	ctx, cancel := context.WithTimeout(parent, searchTimeout)
	defer cancel()

	sightings := make(chan sighting)
	last := map[string]sighting{}
	ask := func(address string) {
		if _, asked := last[address]; !asked && address != "" {
			last[address] = sighting{}
			askers.Go(func() { m.keepAsking(ctx, address, sightings) })
		}
	}
	for _, address := range m.candidates() {
		ask(address)
	}
	for ctx.Err() == nil && !allFailed(last) {
		select {
		case s := <-sightings:
			if s.identity.GetEpoch() != 0 {
				m.learn(s.identity)
				return m.adopt(s), nil
			}
			last[s.address] = s
			for _, address := range append(s.identity.GetMasters(), s.identity.GetLeaderAddress()) {
				ask(address)
			}
		case <-ctx.Done():
		}
	}
	if errors.Is(parent.Err(), context.Canceled) {
		return nil, context.Cause(parent)
	}
	return nil, searchError(last)
}

func (m *Masters) keepAsking(ctx context.Context, address string, sightings chan<- sighting) {
	for {
		s := sighting{address: address}
		if s.conn, s.err = m.pool.Get(address); s.err == nil {
			s.identity, s.err = identify(ctx, s.conn)
		}
		if status.Code(s.err) == codes.DeadlineExceeded {
			return
		}
		select {
		case sightings <- s:
		case <-ctx.Done():
		}
		if !Sleep(ctx, retryPause) {
			return
		}
	}
}

// identify asks a master who it is. One that names its release has checked ours.
// One that names none checks nothing, and would drop the parts of a plan that it
// does not know, so its refusal is made here.
func identify(ctx context.Context, master *grpc.ClientConn) (*wire.Identity, error) {
	identity, err := wire.NewMasterClient(master).Identify(ctx, &wire.IdentifyRequest{AwaitLead: true})
	if err == nil && identity.Release == "" {
		if err := release.Check(release.This(), release.Unnamed()); err != nil {
			return nil, status.Error(codes.Unimplemented, err.Error())
		}
	}
	return identity, err
}

func allFailed(last map[string]sighting) bool {
	for _, s := range last {
		if s.err == nil {
			return false
		}
	}
	return true
}

func searchError(last map[string]sighting) error {
	kind, advice := ErrNoMaster, "check that it is running and that these are its credentials"
	var reasons []string
	var refusal error
	for _, address := range slices.Sorted(maps.Keys(last)) {
		switch s := last[address]; {
		case s.identity != nil:
			kind, advice = ErrNoQuorum, "most of its masters must be running"
			reasons = append(reasons, "master "+address+" does not lead")
		case s.err != nil:
			if status.Code(s.err) == codes.Unimplemented {
				refusal = s.err
			}
			reasons = append(reasons, "master "+address+": "+DialReason(s.err))
		default:
			reasons = append(reasons, "master "+address+" does not answer")
		}
	}
	if refusal != nil && errors.Is(kind, ErrNoMaster) {
		return fmt.Errorf("%w: %s", ErrRelease, Reason(refusal))
	}
	return fmt.Errorf("%w: %s", kind, strings.Join(append(reasons, advice), "; "))
}
