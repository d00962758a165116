// Package trust owns a cluster's authority, the certificates that give each
// process one role, and the files that hold them.
//
// It is an engine part, not offered to users: it may change in any release.
package trust

import (
	"crypto/ed25519"
	"crypto/rand"
	"crypto/tls"
	"crypto/x509"
	"crypto/x509/pkix"
	"encoding/pem"
	"fmt"
	"time"
)

// Role is what a certificate allows its holder to be.
type Role string

// The roles. Only masters and workers can serve.
const (
	Master   Role = "master"
	Worker   Role = "worker"
	Client   Role = "client"
	Admin    Role = "admin"
	Executor Role = "executor" // of the one job that the certificate names
	Driver   Role = "driver"   // of a detached job; the certificate names the job and one start
)

// serverName is what a server of this role proves in place of a host name,
// so that nodes can move without new certificates.
func (r Role) serverName() string { return string(r) + ".gamelan.invalid" }

const (
	// LongLife is how long an authority lasts, and the certificates of a cluster
	// on one machine.
	LongLife = 10 * 365 * 24 * time.Hour

	clockSkew = time.Hour
)

// Authority signs a cluster's certificates. Both fields are PEM.
type Authority struct {
	Certificate string
	Key         string
}

// NewAuthority makes the authority of a new cluster.
func NewAuthority() (Authority, error) {
	template := &x509.Certificate{
		Subject:  pkix.Name{CommonName: "gamelan cluster " + rand.Text()[:8]},
		KeyUsage: x509.KeyUsageCertSign, IsCA: true, BasicConstraintsValid: true, MaxPathLenZero: true,
	}
	certificate, key, err := sign(template, LongLife, nil)
	return Authority{Certificate: certificate, Key: key}, err
}

// Issue makes credentials for one holder.
func (a Authority) Issue(holder Holder, life time.Duration) (Credentials, error) {
	signer, err := tls.X509KeyPair([]byte(a.Certificate), []byte(a.Key))
	if err != nil {
		return Credentials{}, fmt.Errorf("reading the authority's key: %w", err)
	}
	template := &x509.Certificate{
		Subject:     pkix.Name{CommonName: holder.Name, OrganizationalUnit: []string{string(holder.Role)}},
		KeyUsage:    x509.KeyUsageDigitalSignature,
		ExtKeyUsage: []x509.ExtKeyUsage{x509.ExtKeyUsageClientAuth},
	}
	if holder.Role == Master || holder.Role == Worker {
		template.DNSNames = []string{holder.Role.serverName()}
		template.ExtKeyUsage = append(template.ExtKeyUsage, x509.ExtKeyUsageServerAuth)
	}
	certificate, key, err := sign(template, life, &signer)
	return Credentials{Authority: a.Certificate, Certificate: certificate, Key: key}, err
}

// sign makes a key and its certificate, which signs itself if signer is nil.
func sign(template *x509.Certificate, life time.Duration, signer *tls.Certificate) (certificate, key string, err error) {
	public, private, err := ed25519.GenerateKey(nil)
	if err != nil {
		return "", "", err
	}
	if signer == nil {
		signer = &tls.Certificate{Leaf: template, PrivateKey: private}
	}
	template.NotBefore, template.NotAfter = time.Now().Add(-clockSkew), time.Now().Add(life)
	certificateDER, err := x509.CreateCertificate(rand.Reader, template, signer.Leaf, public, signer.PrivateKey)
	if err != nil {
		return "", "", fmt.Errorf("signing a certificate: %w", err)
	}
	keyDER, err := x509.MarshalPKCS8PrivateKey(private)
	if err != nil {
		return "", "", err
	}
	return encodePEM("CERTIFICATE", certificateDER), encodePEM("PRIVATE KEY", keyDER), nil
}

func encodePEM(kind string, der []byte) string {
	return string(pem.EncodeToMemory(&pem.Block{Type: kind, Bytes: der}))
}
