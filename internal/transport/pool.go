package transport

import (
	"net"
	"sync"

	"google.golang.org/grpc"

	"github.com/gamelan-dataflow/gamelan/internal/trust"
)

// Pool keeps one connection an address to servers of one role.
type Pool struct {
	id     *trust.Identity
	server trust.Role

	mu    sync.Mutex
	conns map[string]*grpc.ClientConn // nil once closed
}

// NewPool returns an empty pool.
func NewPool(id *trust.Identity, server trust.Role) *Pool {
	return &Pool{id: id, server: server, conns: map[string]*grpc.ClientConn{}}
}

// Get returns the connection to an address.
func (p *Pool) Get(address string) (*grpc.ClientConn, error) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.conns == nil {
		return nil, net.ErrClosed
	}
	if p.conns[address] == nil {
		conn, err := Dial(address, p.id, p.server)
		if err != nil {
			return nil, err
		}
		p.conns[address] = conn
	}
	return p.conns[address], nil
}

// Close closes every connection.
func (p *Pool) Close() {
	p.mu.Lock()
	defer p.mu.Unlock()
	for _, conn := range p.conns {
		conn.Close()
	}
	p.conns = nil
}
