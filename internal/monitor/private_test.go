package monitor

import (
	"crypto/tls"
	"crypto/x509"
	"encoding/pem"
	"errors"
	"log/slog"
	"net"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/gamelan-dataflow/gamelan/internal/worker"
)

func TestThePageLeavesTheHostOnlyUnderTLS(t *testing.T) {
	for _, c := range []struct {
		from string
		tls  *tls.ConnectionState
		want int
	}{
		{"127.0.0.1:1", nil, http.StatusOK},
		{"[::1]:1", nil, http.StatusOK},
		{"192.0.2.1:1", nil, http.StatusForbidden},
		{"", nil, http.StatusForbidden},
		{"192.0.2.1:1", new(tls.ConnectionState), http.StatusOK},
	} {
		request, answer := httptest.NewRequest(http.MethodGet, "/api/v1/jobs", nil), httptest.NewRecorder()
		request.RemoteAddr, request.TLS = c.from, c.tls
		private(http.HandlerFunc(func(http.ResponseWriter, *http.Request) {})).ServeHTTP(answer, request)
		if answer.Code != c.want {
			t.Errorf("%+v got %d", c, answer.Code)
		}
	}
}

func TestOnlyAPageThatCanBeOpenedHasAURL(t *testing.T) {
	for _, c := range []struct{ address, cert, url, page string }{
		{"127.0.0.1:80", "", "http://127.0.0.1:80", "http://127.0.0.1:80"},
		{"0.0.0.0:80", "", "http://m1.example:80", "http://127.0.0.1:80"},
		{"192.0.2.1:80", "", "http://192.0.2.1:80", ""},
		{"0.0.0.0:80", "cert.pem", "https://m1.example:80", "https://m1.example:80"},
	} {
		host, _, _ := strings.Cut(c.address, ":")
		s := &Server{config: Config{Address: c.address, Advertise: "m1.example", CertFile: c.cert}, address: &net.TCPAddr{IP: net.ParseIP(host), Port: 80}}
		if s.URL() != c.url || s.PageURL() != c.page {
			t.Errorf("%+v has %q and %q", c, s.URL(), s.PageURL())
		}
	}
}

func TestHTTPS(t *testing.T) {
	lender := httptest.NewTLSServer(nil) // of a certificate for 127.0.0.1, and a client that trusts it
	defer lender.Close()
	dir := t.TempDir()
	config := Config{Address: ":0", CertFile: filepath.Join(dir, "cert"), KeyFile: filepath.Join(dir, "key"), Dir: dir, Log: slog.New(slog.DiscardHandler)}
	if _, err := Listen(config); err == nil || !strings.Contains(err.Error(), "--http-cert") {
		t.Errorf("missing files gave %v", err)
	}
	key, err := x509.MarshalPKCS8PrivateKey(lender.TLS.Certificates[0].PrivateKey)
	if err := errors.Join(err,
		os.WriteFile(config.CertFile, pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: lender.Certificate().Raw}), 0o600),
		os.WriteFile(config.KeyFile, pem.EncodeToMemory(&pem.Block{Type: "PRIVATE KEY", Bytes: key}), 0o600)); err != nil {
		t.Fatal(err)
	}
	s, err := Listen(config)
	if err != nil {
		t.Fatal(err)
	}
	defer s.Close()
	s.ServeWorker(new(worker.Figures))
	response, err := lender.Client().Get(s.URL() + "/readyz")
	if err != nil {
		t.Fatal(err)
	}
	defer response.Body.Close()
	if response.TLS == nil || response.StatusCode != http.StatusServiceUnavailable {
		t.Errorf("%s answered %s", s.URL(), response.Status)
	}
}
