// Package s3 reads and writes objects by their s3:// URLs, and rides out a
// store's passing faults. It owns how endpoints and keys are found, and knows
// nothing of jobs or outputs.
//
// It is an engine part, not offered to users: it may change in any release.
package s3

import (
	"cmp"
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"math/rand/v2"
	"net"
	"net/http"
	"net/url"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/minio/minio-go/v7"
	"github.com/minio/minio-go/v7/pkg/credentials"
)

// Scheme starts the URL of every object.
const Scheme = "s3://"

// IsURL reports whether a path names objects.
func IsURL(path string) bool { return strings.HasPrefix(path, Scheme) }

func split(url string) (bucket, key string) {
	bucket, key, _ = strings.Cut(strings.TrimPrefix(url, Scheme), "/")
	return bucket, key
}

var (
	// ErrUnavailable marks a fault that may pass, but outlasted the client's patience.
	ErrUnavailable = errors.New("the fault may pass")
	// ErrChanged marks a request whose object is not the version that it named.
	ErrChanged = errors.New("the object has changed")
)

const (
	// patience is how long a request is tried for.
	patience = 2 * time.Minute
	// firstPatience is that for a store that has never answered, whose address may be wrong.
	firstPatience = 15 * time.Second
	// silence is how long a connection may carry nothing.
	silence = time.Minute
	// renewal is how long before they expire keys are asked for again.
	renewal = 2 * time.Minute
)

// Client reaches one store. It is safe for concurrent use. Its errors name the
// object, and match fs.ErrNotExist or fs.ErrPermission where those apply.
type Client struct {
	source   Source
	answered atomic.Bool
	access   atomic.Pointer[Access]

	mu        sync.Mutex
	core      *minio.Core
	transport *http.Transport
}

// NewClient returns a client, which does nothing until it is used. known says
// that the store has answered another process, and so is worth waiting for.
func NewClient(source Source, known bool) *Client {
	c := &Client{source: source}
	c.answered.Store(known)
	return c
}

// Access returns the client's access, renewed if need be.
func (c *Client) Access(ctx context.Context) (Access, error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if held := c.access.Load(); held != nil && (held.Expires.IsZero() || time.Until(held.Expires) > renewal) {
		return *held, nil
	}
	access, err := c.source(ctx)
	if err == nil && c.core == nil {
		err = c.connect(access)
	}
	if err != nil {
		return Access{}, err
	}
	c.access.Store(&access)
	return access, nil
}

func (c *Client) connect(access Access) error {
	endpoint, err := url.Parse(cmp.Or(access.Endpoint, "https://s3.amazonaws.com"))
	if err != nil || endpoint.Scheme != "http" && endpoint.Scheme != "https" || endpoint.User != nil || strings.Trim(endpoint.Path, "/") != "" {
		return errors.New("the S3 endpoint is not of the form https://HOST or http://HOST:PORT; correct AWS_ENDPOINT_URL")
	}
	secure := endpoint.Scheme == "https"
	if c.transport, err = minio.DefaultTransport(secure); err != nil {
		return err
	}
	dial := c.transport.DialContext
	c.transport.DialContext = func(ctx context.Context, network, address string) (net.Conn, error) {
		conn, err := dial(ctx, network, address)
		if err != nil {
			return nil, err
		}
		return watchedConn{conn}, nil
	}
	// The second try is for minio to follow a bucket to its region. Faults are do's.
	c.core, err = minio.NewCore(endpoint.Host, &minio.Options{
		Creds: credentials.New(provider{c}), Secure: secure, Region: access.Region, Transport: c.transport, MaxRetries: 2,
	})
	return err
}

// Close closes the connections that are not in use.
func (c *Client) Close() {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.transport != nil {
		c.transport.CloseIdleConnections()
	}
}

// watchedConn fails when it has carried nothing for too long.
type watchedConn struct{ net.Conn }

func (c watchedConn) Read(p []byte) (int, error) {
	_ = c.SetDeadline(time.Now().Add(silence)) // on a closed connection, the read fails too
	return c.Conn.Read(p)
}

func (c watchedConn) Write(p []byte) (int, error) {
	_ = c.SetDeadline(time.Now().Add(silence))
	return c.Conn.Write(p)
}

// do makes a request about a URL until it succeeds, fails for good, or has had its time.
func (c *Client) do(ctx context.Context, url string, request func(bucket, key string) error) error {
	bucket, key := split(url)
	var firstFault time.Time
	for pause := 50 * time.Millisecond; ; pause = min(2*pause, 2*time.Second) {
		if _, err := c.Access(ctx); err != nil {
			return fmt.Errorf("%s: %w", url, err)
		}
		err := request(bucket, key)
		response, refused := errors.AsType[minio.ErrorResponse](err)
		if err == nil || refused {
			c.answered.Store(true)
		}
		switch {
		case err == nil:
			return nil
		case ctx.Err() != nil:
			return context.Cause(ctx)
		case refused && !mayPass(response):
			return &refusal{url, response}
		case !refused && !networkFault(err):
			return fmt.Errorf("%s: %w", url, err)
		case firstFault.IsZero():
			firstFault = time.Now()
		case !c.answered.Load() && time.Since(firstFault) > firstPatience:
			return fmt.Errorf("%s: the store does not answer; check AWS_ENDPOINT_URL and the network: %w", url, err)
		case time.Since(firstFault) > patience:
			return fmt.Errorf("%s: the store has been failing for %v (%w): %w", url, patience, ErrUnavailable, err)
		}
		select {
		case <-ctx.Done():
			return context.Cause(ctx)
		case <-time.After(pause/2 + rand.N(pause)):
		}
	}
}

func mayPass(r minio.ErrorResponse) bool {
	switch r.Code {
	case "RequestTimeout", "SlowDown", "InternalError", "ConditionalRequestConflict", "OperationAborted":
		return true
	}
	return r.StatusCode == http.StatusTooManyRequests || r.StatusCode == http.StatusRequestTimeout ||
		r.StatusCode >= http.StatusInternalServerError && r.StatusCode != http.StatusNotImplemented
}

func networkFault(err error) bool {
	if _, ok := errors.AsType[*tls.CertificateVerificationError](err); ok || errors.Is(err, http.ErrSchemeMismatch) {
		return false
	}
	_, ok := errors.AsType[net.Error](err)
	return ok || errors.Is(err, io.ErrUnexpectedEOF) || errors.Is(err, io.EOF)
}

// refusal is a store's final answer.
type refusal struct {
	url      string
	response minio.ErrorResponse
}

func (r *refusal) Error() string {
	text := fmt.Sprintf("%s: %s (%s)", r.url, strings.TrimSuffix(r.response.Error(), "."), r.response.Code)
	if r.response.StatusCode == http.StatusForbidden {
		text += "; check the keys, and what they are allowed to do"
	}
	return text
}

func (r *refusal) Is(target error) bool {
	switch r.response.StatusCode {
	case http.StatusNotFound:
		return target == fs.ErrNotExist
	case http.StatusForbidden:
		return target == fs.ErrPermission
	case http.StatusPreconditionFailed, http.StatusRequestedRangeNotSatisfiable:
		return target == ErrChanged
	}
	return false
}
