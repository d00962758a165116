package trust

import (
	"crypto/tls"
	"crypto/x509"
	"errors"
	"fmt"
	"sync/atomic"
	"time"
)

// Holder is whom a certificate names.
type Holder struct {
	Role Role
	Name string // an executor's is its job's id; for a driver's, see DriverOf
}

// HolderOf names the other end of a connection whose handshake is done.
func HolderOf(state tls.ConnectionState) Holder {
	if len(state.VerifiedChains) == 0 {
		return Holder{}
	}
	return holder(state.VerifiedChains[0][0])
}

func holder(certificate *x509.Certificate) Holder {
	if len(certificate.Subject.OrganizationalUnit) != 1 {
		return Holder{}
	}
	return Holder{Role: Role(certificate.Subject.OrganizationalUnit[0]), Name: certificate.Subject.CommonName}
}

// Credentials are what one holder needs for mutual TLS, in PEM.
type Credentials struct {
	Authority   string `json:"authority"`
	Certificate string `json:"certificate"`
	Key         string `json:"key"`
}

// Identity is credentials in use.
type Identity struct {
	roots       *x509.CertPool
	certificate atomic.Pointer[tls.Certificate]
}

// Identity parses the credentials, and checks that they are a current
// certificate for the given role.
func (c Credentials) Identity(role Role) (*Identity, error) {
	id := &Identity{roots: x509.NewCertPool()}
	if !id.roots.AppendCertsFromPEM([]byte(c.Authority)) {
		return nil, errors.New("the credentials hold no authority's certificate")
	}
	if err := id.Renew(c); err != nil {
		return nil, err
	}
	leaf := id.certificate.Load().Leaf
	if got := holder(leaf).Role; got != role {
		return nil, fmt.Errorf("the credentials are for the role %q, and %q is needed here", got, role)
	}
	if time.Now().After(leaf.NotAfter) {
		return nil, fmt.Errorf("the credentials expired on %s", leaf.NotAfter.Format(time.RFC3339))
	}
	return id, nil
}

// Renew has later connections use a new certificate from the same authority.
func (id *Identity) Renew(c Credentials) error {
	certificate, err := tls.X509KeyPair([]byte(c.Certificate), []byte(c.Key))
	if err != nil {
		return fmt.Errorf("reading the credentials: %w", err)
	}
	id.certificate.Store(&certificate)
	return nil
}

// ClientTLS accepts only a server of this cluster that has the given role.
func (id *Identity) ClientTLS(server Role) *tls.Config {
	return &tls.Config{
		MinVersion: tls.VersionTLS13,
		RootCAs:    id.roots,
		ServerName: server.serverName(),
		GetClientCertificate: func(*tls.CertificateRequestInfo) (*tls.Certificate, error) {
			return id.certificate.Load(), nil
		},
	}
}

// ServerTLS accepts any holder of this cluster. The caller checks its role.
func (id *Identity) ServerTLS() *tls.Config {
	return &tls.Config{
		MinVersion: tls.VersionTLS13,
		ClientCAs:  id.roots,
		ClientAuth: tls.RequireAndVerifyClientCert,
		GetCertificate: func(*tls.ClientHelloInfo) (*tls.Certificate, error) {
			return id.certificate.Load(), nil
		},
		SessionTicketsDisabled:      true,
		DynamicRecordSizingDisabled: true,
	}
}
