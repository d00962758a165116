package ui

import (
	"cmp"
	"context"
	"crypto/rand"
	"fmt"
	"net"
	"net/http"
	"strings"
	"sync/atomic"
	"time"
)

// Server is a page on a port of its own.
type Server struct {
	// URL opens the page, and holds its token.
	URL string

	server  http.Server
	stopped chan struct{}

	// A run's own page ends each update with the log, so that counts its looks.
	looks    atomic.Int64
	lastLook atomic.Int64 // in Unix seconds
}

// Serve serves a page at a loopback address, or on a free port if that is "".
// It makes up a token unless the configuration has one.
func Serve(address string, c Config) (*Server, error) {
	host, port, err := net.SplitHostPort(cmp.Or(address, ":0"))
	if err != nil {
		return nil, fmt.Errorf("the page's address %q is not HOST:PORT or :PORT", address)
	}
	local, err := net.ResolveTCPAddr("tcp", net.JoinHostPort(cmp.Or(host, "127.0.0.1"), port))
	if err != nil {
		return nil, fmt.Errorf("the page's address: %w", err)
	} else if !local.IP.IsLoopback() {
		return nil, fmt.Errorf("the page is plain HTTP, and %s is not a loopback address: forward the port with ssh -L", address)
	}
	listener, err := net.ListenTCP("tcp", local)
	if err != nil {
		return nil, fmt.Errorf("serving the page: %w", err)
	}
	c.Token = cmp.Or(c.Token, strings.ToLower(rand.Text()))
	s := &Server{URL: Link("http://"+listener.Addr().String(), c.Token), stopped: make(chan struct{})}
	handler := Handler(c)
	s.server.ReadHeaderTimeout, s.server.MaxHeaderBytes = 10*time.Second, 64<<10
	s.server.Handler = http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		handler.ServeHTTP(w, r)
		if strings.HasSuffix(r.URL.Path, "/log") && c.admits(bearer(r)) {
			s.looks.Add(1)
			s.lastLook.Store(time.Now().Unix())
		}
	})
	go func() {
		defer close(s.stopped)
		_ = s.server.Serve(listener) // It returns only when closed.
	}()
	return s, nil
}

// Link returns the address that opens a page with a token.
func Link(page, token string) string { return strings.TrimSuffix(page, "/") + "/?token=" + token }

// awaitLook returns when a page that is open has seen things as they are now.
func (s *Server) awaitLook(ctx context.Context) {
	const absence = 10 * time.Second // after which a page counts as closed
	ctx, cancel := context.WithDeadline(ctx, time.Unix(s.lastLook.Load(), 0).Add(absence))
	defer cancel()
	// The next look may have begun already.
	for enough := s.looks.Load() + 2; s.looks.Load() < enough && ctx.Err() == nil; {
		time.Sleep(20 * time.Millisecond)
	}
}

// Close stops serving, and gives answers that are under way a moment to end.
func (s *Server) Close() {
	ctx, cancel := context.WithTimeout(context.Background(), time.Second)
	defer cancel()
	if s.server.Shutdown(ctx) != nil {
		s.server.Close()
	}
	<-s.stopped
}
