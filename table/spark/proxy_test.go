package spark_test

import (
	"bytes"
	"encoding/pem"
	"io"
	"log"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"path"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
)

const token = "hush-4Tk9=+/@z"

// proxy stands before a Spark server, as a gateway does.
type proxy struct {
	url   string // if it is secure, with use_ssl but without the token or the ca
	ca    string
	bytes atomic.Int64 // that have come from the server

	// seen, if it is set, is told how many bytes have come. It may break the connection.
	seen atomic.Pointer[func(bytes int64) (broken bool)]

	mu        sync.Mutex
	calls     []string
	statement string // the latest request to execute one
}

// newProxy returns a proxy that, if it is secure, has TLS and demands the token.
func newProxy(t *testing.T, target string, secure bool) *proxy {
	t.Helper()
	spark, err := url.Parse(target)
	check(t, err)
	p, cleartext := &proxy{}, &http.Protocols{}
	cleartext.SetUnencryptedHTTP2(true)
	transport := &http.Transport{Protocols: cleartext}
	server := httptest.NewUnstartedServer(nil)
	forward := &httputil.ReverseProxy{
		Rewrite:   func(r *httputil.ProxyRequest) { r.SetURL(&url.URL{Scheme: "http", Host: spark.Host}) },
		Transport: transport, FlushInterval: -1, ErrorLog: log.New(io.Discard, "", 0),
		ModifyResponse: func(r *http.Response) error {
			if r.Header.Get("Grpc-Status") != "" { // It has no body, and gRPC's outcome must end the stream.
				r.Trailer = r.Header.Clone()
				r.Trailer.Del("Content-Type")
				r.Trailer.Del("Content-Length")
				r.Header = http.Header{"Content-Type": {"application/grpc"}}
			}
			r.Body = counted{r.Body, p, server}
			return nil
		},
	}
	server.Config.ErrorLog = forward.ErrorLog
	server.Config.Handler = http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		request, _ := io.ReadAll(r.Body) // Spark refuses one that is cut short.
		r.Body = io.NopCloser(bytes.NewReader(request))
		p.mu.Lock()
		if p.calls = append(p.calls, path.Base(r.URL.Path)); path.Base(r.URL.Path) == "ExecutePlan" {
			p.statement = string(request)
		}
		p.mu.Unlock()
		if given := r.Header.Get("Authorization"); secure && given != "Bearer "+token {
			w.Header().Set("Content-Type", "application/grpc")
			w.Header().Set("Grpc-Status", "16")
			w.Header().Set("Grpc-Message", "bad token: "+given) // as a careless gateway might
			return
		}
		forward.ServeHTTP(w, r)
	})
	options := ""
	if secure {
		server.EnableHTTP2 = true
		server.StartTLS()
		p.ca, options = writeFile(t, "ca.pem", string(pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: server.Certificate().Raw}))), ";use_ssl=true"
	} else {
		server.Config.Protocols = cleartext
		server.Start()
	}
	t.Cleanup(func() { server.CloseClientConnections(); server.Close(); transport.CloseIdleConnections() })
	p.url = "sc://" + server.Listener.Addr().String() + spark.Path + options
	return p
}

func (p *proxy) called() []string {
	p.mu.Lock()
	defer p.mu.Unlock()
	return slices.Clone(p.calls)
}

// planning reports whether the latest statement is one of the planner's questions.
func (p *proxy) planning() bool {
	p.mu.Lock()
	defer p.mu.Unlock()
	return strings.Contains(p.statement, "EXPLAIN ") || strings.Contains(p.statement, "DESCRIBE ")
}

type counted struct {
	io.ReadCloser
	proxy  *proxy
	server *httptest.Server
}

func (c counted) Read(into []byte) (int, error) {
	n, err := c.ReadCloser.Read(into)
	total := c.proxy.bytes.Add(int64(n))
	if seen := c.proxy.seen.Load(); seen != nil && (*seen)(total) {
		c.server.CloseClientConnections()
		return 0, io.ErrUnexpectedEOF
	}
	return n, err
}
