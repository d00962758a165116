// Package monitor owns a node's HTTP port: metrics, health and readiness for
// anyone, and a master's page for those with its token. It alone links the
// Prometheus client, so that jobs and their tests do not.
//
// The routes and metrics are offered to users. The package is an engine part,
// not offered: it may change in any release.
package monitor

import (
	"cmp"
	"crypto/tls"
	"fmt"
	"log/slog"
	"net"
	"net/http"
	"net/netip"
	"os"
	"strconv"
	"sync"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/collectors"
	"github.com/prometheus/client_golang/prometheus/promhttp"

	"github.com/gamelan-dataflow/gamelan/internal/master"
	"github.com/gamelan-dataflow/gamelan/internal/transport"
	"github.com/gamelan-dataflow/gamelan/internal/ui"
	"github.com/gamelan-dataflow/gamelan/internal/worker"
)

const maxScrapes = 8 // at once

// Config describes a node's HTTP port.
type Config struct {
	Address           string // without a host it is loopback
	Advertise         string // the host that others dial, if the address names none of its own
	CertFile, KeyFile string // both or neither
	Dir               string // the node's folder, whose disk is watched
	Log               *slog.Logger
}

// Server is a node's HTTP port.
type Server struct {
	config   Config
	listener net.Listener
	address  *net.TCPAddr
	server   http.Server
	serving  sync.WaitGroup
}

// Listen opens the port. Requests wait until it is given a node to serve.
func Listen(c Config) (*Server, error) {
	address, err := transport.Resolve(c.Address)
	if err != nil {
		return nil, fmt.Errorf("--http: %w", err)
	}
	if c.CertFile != "" {
		if _, err := c.certificate(nil); err != nil {
			return nil, err
		}
	}
	listener, err := net.ListenTCP("tcp", address)
	if err != nil {
		return nil, fmt.Errorf("--http: %w", err)
	}
	address.Port = int(netip.MustParseAddrPort(listener.Addr().String()).Port())
	s := &Server{config: c, listener: listener, address: address}
	if c.CertFile != "" {
		s.listener = tls.NewListener(listener, &tls.Config{MinVersion: tls.VersionTLS12, GetCertificate: c.certificate})
	}
	return s, nil
}

// certificate reads the files for each connection, so that renewing them needs no restart.
func (c Config) certificate(*tls.ClientHelloInfo) (*tls.Certificate, error) {
	certificate, err := tls.LoadX509KeyPair(c.CertFile, c.KeyFile)
	if err != nil {
		return nil, fmt.Errorf("reading --http-cert and --http-key: %w", err)
	}
	return &certificate, nil
}

func (s *Server) secure() bool { return s.config.CertFile != "" }

func (s *Server) urlOn(host string) string {
	scheme := "http://"
	if s.secure() {
		scheme = "https://"
	}
	return scheme + net.JoinHostPort(host, strconv.Itoa(s.address.Port))
}

// host is the name by which others reach the port.
func (s *Server) host() string {
	if s.address.IP.IsUnspecified() {
		name, _ := os.Hostname() // Without one, the URL serves on this host.
		return cmp.Or(s.config.Advertise, name, "localhost")
	}
	given, _, _ := net.SplitHostPort(s.config.Address)
	return cmp.Or(given, s.address.IP.String())
}

// URL is where the port is reached.
func (s *Server) URL() string { return s.urlOn(s.host()) }

// PageURL is where a browser can open a master's page, or "" if none can.
func (s *Server) PageURL() string {
	switch ip := s.address.IP; {
	case s.secure() || ip.IsLoopback():
		return s.URL()
	case ip.IsUnspecified():
		return s.urlOn("127.0.0.1")
	}
	return ""
}

// ServeMaster serves a master until Close.
func (s *Server) ServeMaster(m *master.Master) {
	mux := s.routes(m.Ready, func(out sink) { masterMetrics(out, m.Figures()) })
	mux.Handle("/", private(ui.Handler(ui.Config{Source: m.View(), Token: m.Token(), Hosts: s.hosts()})))
	s.serve(mux)
}

// hosts are the names under which the page is served.
func (s *Server) hosts() []string {
	hosts := []string{s.host(), s.config.Advertise}
	if s.secure() {
		if certificate, err := s.config.certificate(nil); err == nil {
			hosts = append(hosts, certificate.Leaf.DNSNames...)
		}
	}
	return hosts
}

// ServeWorker serves a worker until Close.
func (s *Server) ServeWorker(f *worker.Figures) {
	s.serve(s.routes(f.Ready, func(out sink) { workerMetrics(out, f) }))
}

func (s *Server) routes(ready func() error, metrics func(sink)) *http.ServeMux {
	registry := prometheus.NewRegistry()
	registry.MustRegister(collectors.NewGoCollector(), collectors.NewProcessCollector(collectors.ProcessCollectorOpts{}), collector(func(out sink) {
		nodeMetrics(out, s.config.Dir, ready() == nil)
		metrics(out)
	}))
	mux := http.NewServeMux()
	mux.Handle("GET /metrics", promhttp.HandlerFor(registry, promhttp.HandlerOpts{MaxRequestsInFlight: maxScrapes}))
	mux.HandleFunc("GET /healthz", func(w http.ResponseWriter, _ *http.Request) { fmt.Fprintln(w, "ok") })
	mux.HandleFunc("GET /readyz", func(w http.ResponseWriter, _ *http.Request) {
		if err := ready(); err != nil {
			http.Error(w, "not ready: "+err.Error(), http.StatusServiceUnavailable)
			return
		}
		fmt.Fprintln(w, "ready")
	})
	return mux
}

// private keeps jobs' names, logs and failures off a network that could read them.
func private(next http.Handler) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if from, _ := netip.ParseAddrPort(r.RemoteAddr); r.TLS == nil && !from.Addr().Unmap().IsLoopback() {
			http.Error(w, "the page is not served to other hosts over plain HTTP: run `gamelan ui`, or give the master --http-cert and --http-key", http.StatusForbidden)
			return
		}
		next.ServeHTTP(w, r)
	})
}

func (s *Server) serve(handler http.Handler) {
	s.server.Handler, s.server.ErrorLog = handler, slog.NewLogLogger(s.config.Log.Handler(), slog.LevelDebug)
	s.server.ReadTimeout, s.server.WriteTimeout, s.server.IdleTimeout = 30*time.Second, time.Minute, 2*time.Minute
	s.server.MaxHeaderBytes = 64 << 10
	s.serving.Go(func() { _ = s.server.Serve(s.listener) }) // It returns only when closed.
}

// Close closes the port. It may be called again.
func (s *Server) Close() {
	s.server.Close()
	s.listener.Close()
	s.serving.Wait()
}
