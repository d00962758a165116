package remote_test

import (
	"crypto/tls"
	"net"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"google.golang.org/grpc"
	"google.golang.org/grpc/credentials"

	"github.com/gamelan-dataflow/gamelan/internal/clustertest"
	"github.com/gamelan-dataflow/gamelan/internal/transport"
	"github.com/gamelan-dataflow/gamelan/internal/trust"
	"github.com/gamelan-dataflow/gamelan/internal/wire"
)

const raftPrefix = "R"

func dialTLS(address, prefix string, config *tls.Config) (*tls.Conn, error) {
	conn, err := net.Dial("tcp", address)
	if err != nil {
		return nil, err
	}
	must(conn.Write([]byte(prefix)))
	config.NextProtos = []string{"h2"}
	secure := tls.Client(conn, config)
	return secure, secure.Handshake()
}

// Our own programs refuse to load such credentials, so the test presents them.
func TestBadCredentialsAreRefusedOnEveryPort(t *testing.T) {
	t.Parallel()
	c := clustertest.Deploy(t, 1, 1)
	secrets, genuine, err := trust.Load(filepath.Join(c.Dir, "master.json"), trust.Master)
	must(genuine, err)
	certificate := func(signer trust.Authority, role trust.Role, life time.Duration) *tls.Certificate {
		issued := must(signer.Issue(trust.Holder{Role: role, Name: "holder"}, life))
		return new(must(tls.X509KeyPair([]byte(issued.Certificate), []byte(issued.Key))))
	}
	presenting := func(certificate *tls.Certificate, server trust.Role) *tls.Config {
		config := genuine.ClientTLS(server)
		config.GetClientCertificate = func(*tls.CertificateRequestInfo) (*tls.Certificate, error) { return certificate, nil }
		return config
	}
	speakRaft := func(certificate *tls.Certificate) error {
		conn := must(dialTLS(c.Address("m1"), raftPrefix, presenting(certificate, trust.Master)))
		defer conn.Close()
		_, err := conn.Read(make([]byte, 1))
		return err
	}

	for reason, bad := range map[string]*tls.Certificate{
		"without credentials": {},
		"another cluster's":   certificate(must(trust.NewAuthority()), trust.Master, time.Hour),
		"have expired":        certificate(secrets.Signer(), trust.Master, -time.Minute),
	} {
		errs := map[string]error{"Raft": speakRaft(bad)}
		for node, server := range map[string]trust.Role{"m1": trust.Master, "w1": trust.Worker} {
			conn := must(grpc.NewClient("passthrough:///"+c.Address(node), grpc.WithNoProxy(),
				grpc.WithTransportCredentials(credentials.NewTLS(presenting(bad, server)))))
			_, errs[node] = wire.NewMasterClient(conn).Identify(t.Context(), &wire.IdentifyRequest{})
			conn.Close()
		}
		for port, err := range errs {
			if got := transport.DialReason(err); !strings.Contains(got, reason) {
				t.Errorf("%s: got %q, want %q", port, got, reason)
			}
		}
	}

	for _, role := range []trust.Role{trust.Worker, trust.Client, trust.Admin, trust.Executor} {
		if speakRaft(certificate(secrets.Signer(), role, time.Hour)) == nil {
			t.Errorf("Raft answered the role %s", role)
		}
		c.Logged("m1", `role \"`+string(role)+`\" may not speak Raft`)
	}
	if _, err := dialTLS(c.Address("w1"), "", genuine.ClientTLS(trust.Master)); !strings.Contains(transport.DialReason(err), "another role") {
		t.Errorf("taking a worker for a master gave %v", err)
	}
}
