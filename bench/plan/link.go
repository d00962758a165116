package main

import (
	"context"
	"net"
	"sync"
	"time"

	"github.com/gamelan-dataflow/gamelan/internal/transport"
)

const (
	linkRate  = 4e6 // bytes a second, each way
	linkDelay = 5 * time.Millisecond

	packetBytes = 16 << 10
	// packetsInFlight cover the delay at the full rate, and keep the queue short.
	packetsInFlight = 8
)

// A link is a slow network made of TCP proxies. All their connections share its rate.
type link struct {
	rate  float64
	delay time.Duration

	mu   sync.Mutex
	idle [2]time.Time // when each direction will have sent all that it was given
}

// arrival books the sending of some bytes, and returns when the last one arrives.
func (l *link) arrival(direction, bytes int, now time.Time) time.Time {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.idle[direction].Before(now) {
		l.idle[direction] = now
	}
	l.idle[direction] = l.idle[direction].Add(time.Duration(float64(bytes) * float64(time.Second) / l.rate))
	return l.idle[direction].Add(l.delay)
}

// forward listens at an address, and carries each connection to a server until stop is called.
func (l *link) forward(listen, server string) (address string, stop func(), err error) {
	listener, err := net.Listen("tcp", listen)
	if err != nil {
		return "", nil, err
	}
	ctx, cancel := context.WithCancel(context.Background())
	var running sync.WaitGroup
	running.Go(func() {
		for {
			near, err := listener.Accept()
			if err != nil {
				return
			}
			running.Go(func() { l.connect(ctx, near, server) })
		}
	})
	return listener.Addr().String(), func() {
		cancel()
		_ = listener.Close()
		running.Wait()
	}, nil
}

// connect ends both directions when either ends. No protocol here closes only one.
func (l *link) connect(ctx context.Context, near net.Conn, server string) {
	defer near.Close()
	far, err := new(net.Dialer).DialContext(ctx, "tcp", server)
	if err != nil {
		return
	}
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	var running sync.WaitGroup
	for direction, ends := range [2][2]net.Conn{{near, far}, {far, near}} {
		packets := make(chan packet, packetsInFlight)
		running.Go(func() { l.send(ctx, direction, ends[0], packets) })
		running.Go(func() {
			defer cancel()
			deliver(ctx, packets, ends[1])
		})
	}
	<-ctx.Done()
	_, _ = near.Close(), far.Close()
	running.Wait()
}

type packet struct {
	data    []byte
	arrives time.Time
}

func (l *link) send(ctx context.Context, direction int, from net.Conn, packets chan<- packet) {
	defer close(packets)
	for {
		data := make([]byte, packetBytes)
		n, err := from.Read(data)
		select {
		case packets <- packet{data[:n], l.arrival(direction, n, time.Now())}:
		case <-ctx.Done():
			return
		}
		if err != nil {
			return
		}
	}
}

func deliver(ctx context.Context, packets <-chan packet, to net.Conn) {
	for p := range packets {
		if !transport.Sleep(ctx, time.Until(p.arrives)) {
			return
		}
		if _, err := to.Write(p.data); err != nil {
			return
		}
	}
}
