package sparkconnect

import (
	"cmp"
	"crypto/tls"
	"crypto/x509"
	"errors"
	"fmt"
	"net"
	"net/netip"
	"net/url"
	"os"
	"path/filepath"
	"regexp"
	"strconv"
	"strings"

	"google.golang.org/grpc/credentials"
	"google.golang.org/grpc/credentials/insecure"
)

// Address is a URL that has been checked: sc://HOST:PORT/;NAME=VALUE;NAME=VALUE.
type Address struct {
	Host    string   // with its port
	Secrets []string // the token, and the values of headers

	// Catalog and Schema, unless they are empty, are where to look for tables.
	Catalog, Schema string

	tls     bool
	ca      string
	user    string
	agent   string
	headers []string // names and values, in turn
}

var (
	hostPattern   = regexp.MustCompile(`^[A-Za-z0-9._-]+$`)
	headerPattern = regexp.MustCompile(`^[a-z0-9_.]+(-[a-z0-9_.]+)+$`)
	printable     = regexp.MustCompile(`^[ -~]+$`)

	errForm = errors.New("the URL is not of the form sc://HOST:PORT/;NAME=VALUE;NAME=VALUE; percent-encode any ; or % in a value")
)

// Parse checks a URL. Its errors repeat no part of it, since any may be a token.
func Parse(address string) (a Address, err error) {
	rest, ok := strings.CutPrefix(address, "sc://")
	authority, path, _ := strings.Cut(rest, "/")
	if !ok || path != "" && path[0] != ';' {
		return a, errForm
	}
	server := url.URL{Host: authority}
	host, port := server.Hostname(), cmp.Or(server.Port(), "15002")
	ip, notIP := netip.ParseAddr(host)
	if n, err := strconv.ParseUint(port, 10, 16); err != nil || n == 0 || notIP != nil && !hostPattern.MatchString(host) {
		return a, errForm
	}
	a.Host = net.JoinHostPort(host, port)

	options := map[string]string{}
	for option := range strings.FieldsFuncSeq(path, func(r rune) bool { return r == ';' }) {
		name, encoded, _ := strings.Cut(option, "=")
		value, err := url.PathUnescape(encoded)
		if name = strings.ToLower(name); err != nil || value == "" {
			return a, errForm
		} else if options[name] != "" {
			return a, errors.New("the URL has an option twice")
		} else if name != "token" && strings.Contains(strings.ToLower(encoded), "token=") {
			// Messages may repeat a path or a schema.
			return a, errors.New(`the URL has "token=" within another option; put ";" between options`)
		}
		options[name] = value
		if err := a.set(name, value); err != nil {
			return a, err
		}
	}
	// As in Spark's own clients, a token asks for TLS unless it stays on this machine.
	a.tls = a.tls || a.ca != "" || options["token"] != "" && host != "localhost" && !ip.IsLoopback()
	if a.tls && strings.EqualFold(options["use_ssl"], "false") {
		return a, errors.New("the URL has use_ssl=false, but a ca needs TLS, as does a token that leaves this machine")
	}
	return a, nil
}

func (a *Address) set(name, value string) error {
	switch name {
	case "use_ssl":
		if a.tls = strings.EqualFold(value, "true"); !a.tls && !strings.EqualFold(value, "false") {
			return errors.New("the URL's use_ssl is neither true nor false")
		}
	case "ca":
		a.ca = value
	case "catalog":
		a.Catalog = value
	case "schema":
		a.Schema = value
	case "user_id":
		a.user = value
	case "user_agent":
		a.agent = value
	case "session_id":
		return errors.New("the URL cannot have a session_id: each connection has a session with settings of its own")
	default:
		// A misspelled use_ssl must not pass for a header, and leave TLS off.
		if name != "token" && (!headerPattern.MatchString(name) || strings.HasPrefix(name, "use-")) {
			return errors.New("the URL has an option other than token, use_ssl, ca, catalog, schema, user_id, user_agent and headers such as x-cluster-id")
		} else if !printable.MatchString(value) {
			return errors.New("a token or a header in the URL is not printable ASCII")
		}
		if a.Secrets = append(a.Secrets, value); name == "token" {
			name, value = "authorization", "Bearer "+value
		}
		a.headers = append(a.headers, name, value)
	}
	return nil
}

// transport returns the connection's security. A relative path starts at dir.
func (a Address) transport(dir string) (credentials.TransportCredentials, error) {
	if !a.tls {
		return insecure.NewCredentials(), nil
	}
	config := &tls.Config{MinVersion: tls.VersionTLS12}
	if path := a.ca; path != "" {
		if !filepath.IsAbs(path) {
			path = filepath.Join(dir, path)
		}
		pem, err := os.ReadFile(path)
		if err != nil {
			return nil, fmt.Errorf("the URL's ca: %w", err)
		}
		if config.RootCAs = x509.NewCertPool(); !config.RootCAs.AppendCertsFromPEM(pem) {
			return nil, fmt.Errorf("the URL's ca, %s, holds no certificate in PEM", path)
		}
	}
	return credentials.NewTLS(config), nil
}
