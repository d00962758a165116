package master

import (
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"net"
	"sync"
	"time"

	"github.com/hashicorp/raft"

	"github.com/gamelan-dataflow/gamelan/internal/transport"
	"github.com/gamelan-dataflow/gamelan/internal/trust"
)

const (
	// raftByte precedes the TLS handshake of a Raft connection. No handshake
	// starts with it.
	raftByte = 'R'

	handshakeTimeout = 10 * time.Second
)

// sharedPort serves gRPC and Raft on one address, so that the log's list of
// masters is all that they need to reach each other.
type sharedPort struct {
	listener net.Listener
	log      *slog.Logger
	grpc     *branch
	raft     raftStreams
	stop     context.CancelFunc
	sorters  sync.WaitGroup
}

func sharePort(listener net.Listener, address string, identity *trust.Identity, log *slog.Logger) *sharedPort {
	ctx, stop := context.WithCancel(context.Background())
	p := &sharedPort{
		listener: listener, log: log, stop: stop,
		grpc: newBranch(ctx, address), raft: raftStreams{newBranch(ctx, address), identity},
	}
	p.sorters.Go(func() { p.accept(ctx) })
	return p
}

func (p *sharedPort) close() {
	p.stop()
	p.listener.Close()
	p.sorters.Wait()
}

func (p *sharedPort) accept(ctx context.Context) {
	for {
		conn, err := p.listener.Accept()
		if err != nil {
			if !transport.Sleep(ctx, 50*time.Millisecond) {
				return
			}
			p.log.Warn("cannot accept a connection", "error", err)
			continue
		}
		p.sorters.Go(func() {
			if err := p.sort(ctx, conn); err != nil {
				conn.Close()
				if ctx.Err() == nil && !errors.Is(err, io.EOF) {
					p.log.Warn("refused a connection", "from", conn.RemoteAddr(), "error", err)
				}
			}
		})
	}
}

// sort hands a connection to gRPC, or to Raft once it has proved a master's.
func (p *sharedPort) sort(ctx context.Context, conn net.Conn) error {
	ctx, cancel := context.WithTimeout(ctx, handshakeTimeout)
	defer cancel()
	defer context.AfterFunc(ctx, func() { conn.Close() })()
	first := make([]byte, 1)
	if _, err := io.ReadFull(conn, first); err != nil {
		return err
	}
	if first[0] != raftByte {
		return p.grpc.offer(&peekedConn{conn, first})
	}
	secure := tls.Server(conn, p.raft.identity.ServerTLS())
	if err := secure.Handshake(); err != nil {
		transport.Linger(conn)
		return err
	}
	if role := trust.HolderOf(secure.ConnectionState()).Role; role != trust.Master {
		return fmt.Errorf("credentials for the role %q may not speak Raft", role)
	}
	return p.raft.offer(secure)
}

// peekedConn gives back the bytes that were read from a connection.
type peekedConn struct {
	net.Conn
	peeked []byte
}

func (c *peekedConn) Read(p []byte) (int, error) {
	if len(c.peeked) == 0 {
		return c.Conn.Read(p)
	}
	n := copy(p, c.peeked)
	c.peeked = c.peeked[n:]
	return n, nil
}

// branch is a listener for one protocol's connections.
type branch struct {
	address advertised
	conns   chan net.Conn
	closed  <-chan struct{}
	close   context.CancelFunc
}

func newBranch(ctx context.Context, address string) *branch {
	ctx, cancel := context.WithCancel(ctx)
	return &branch{address: advertised(address), conns: make(chan net.Conn), closed: ctx.Done(), close: cancel}
}

func (b *branch) offer(conn net.Conn) error {
	select {
	case b.conns <- conn:
		return nil
	case <-b.closed:
		return net.ErrClosed
	}
}

func (b *branch) Accept() (net.Conn, error) {
	select {
	case conn := <-b.conns:
		return conn, nil
	case <-b.closed:
		return nil, net.ErrClosed
	}
}

func (b *branch) Close() error   { b.close(); return nil }
func (b *branch) Addr() net.Addr { return b.address }

type advertised string

func (advertised) Network() string  { return "tcp" }
func (a advertised) String() string { return string(a) }

// raftStreams is Raft's way to other masters.
type raftStreams struct {
	*branch
	identity *trust.Identity
}

func (s raftStreams) Dial(address raft.ServerAddress, timeout time.Duration) (net.Conn, error) {
	ctx, cancel := context.WithTimeout(context.Background(), timeout)
	defer cancel()
	conn, err := new(net.Dialer).DialContext(ctx, "tcp", string(address))
	if err != nil {
		return nil, err
	}
	secure := tls.Client(conn, s.identity.ClientTLS(trust.Master))
	if _, err = conn.Write([]byte{raftByte}); err == nil {
		err = secure.HandshakeContext(ctx)
	}
	if err != nil {
		conn.Close()
		return nil, err
	}
	return secure, nil
}
