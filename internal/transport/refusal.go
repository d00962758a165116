package transport

import (
	"crypto/tls"
	"io"
	"net"
	"strings"
	"time"

	"google.golang.org/grpc/credentials"
)

const (
	lingerTime  = time.Second
	lingerBytes = 1 << 20
)

// Linger lets a client that was refused read why, before its connection is
// closed. In TLS 1.3 it is already sending by then, and closing with its bytes
// unread would reset the connection.
func Linger(conn net.Conn) {
	if conn.SetReadDeadline(time.Now().Add(lingerTime)) == nil {
		_, _ = io.CopyN(io.Discard, conn, lingerBytes) // It ends when the client hangs up.
	}
}

// lingeringTLS is gRPC's TLS, but lingers over a failed handshake.
type lingeringTLS struct {
	credentials.TransportCredentials
	config *tls.Config
}

func serverCredentials(config *tls.Config) lingeringTLS {
	config.NextProtos = []string{"h2"}
	return lingeringTLS{credentials.NewTLS(config), config}
}

func (c lingeringTLS) ServerHandshake(conn net.Conn) (net.Conn, credentials.AuthInfo, error) {
	secure := tls.Server(conn, c.config)
	if err := secure.Handshake(); err != nil {
		Linger(conn)
		conn.Close()
		return nil, nil, err
	}
	return secure, credentials.TLSInfo{
		State:          secure.ConnectionState(),
		CommonAuthInfo: credentials.CommonAuthInfo{SecurityLevel: credentials.PrivacyAndIntegrity},
	}, nil
}

// dialReasons pairs what TLS and the network say with what it means.
var dialReasons = [][2]string{
	{"connection refused", "connection refused"},
	{"tls: certificate required", "it refuses a connection without credentials"},
	{"tls: unknown certificate authority", "it refuses these credentials, which are another cluster's"},
	{"tls: expired certificate", "it refuses these credentials, which have expired by its clock; see `gamelan cluster renew`"},
	{"signed by unknown authority", "it is of another cluster than these credentials (unknown authority)"},
	{"x509: certificate has expired", "its certificate has expired by this host's clock; see `gamelan cluster renew`"},
	{"x509: certificate is valid for", "its credentials are for another role"},
}

// DialReason says in few words why a connection failed.
func DialReason(err error) string {
	reason := Reason(err)
	for _, known := range dialReasons {
		if strings.Contains(reason, known[0]) {
			return known[1]
		}
	}
	if _, cause, ok := strings.Cut(reason, `desc = "transport: `); ok {
		return strings.TrimSuffix(cause, `"`)
	}
	return reason
}
