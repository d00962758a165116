package ui

import (
	"cmp"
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
	asked   atomic.Bool
}

// Serve serves a page at an address, or on a free loopback port if that is "".
// It makes up a token unless the configuration has one.
func Serve(address string, c Config) (*Server, error) {
	address = cmp.Or(address, "127.0.0.1:0")
	host, port, err := net.SplitHostPort(address)
	if err != nil {
		return nil, fmt.Errorf("the page's address %q is not HOST:PORT", address)
	}
	listener, err := net.Listen("tcp", net.JoinHostPort(cmp.Or(host, "127.0.0.1"), port))
	if err != nil {
		return nil, fmt.Errorf("serving the page: %w", err)
	}
	c.Token, c.Hosts = cmp.Or(c.Token, strings.ToLower(rand.Text())), append([]string{host}, c.Hosts...)
	s := &Server{URL: Link("http://"+listener.Addr().String(), c.Token), stopped: make(chan struct{})}
	handler := Handler(c)
	s.server.ReadHeaderTimeout, s.server.MaxHeaderBytes = 10*time.Second, 64<<10
	s.server.Handler = http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		s.asked.Store(true)
		handler.ServeHTTP(w, r)
	})
	go func() {
		defer close(s.stopped)
		_ = s.server.Serve(listener) // It returns only when closed.
	}()
	return s, nil
}

// Link returns the address that opens a page with a token.
func Link(page, token string) string { return strings.TrimSuffix(page, "/") + "/?token=" + token }

// Close stops serving.
func (s *Server) Close() {
	s.server.Close()
	<-s.stopped
}
