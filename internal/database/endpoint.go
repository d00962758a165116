package database

import (
	"context"
	"errors"
	"fmt"
	"net/url"
	"regexp"
	"strings"
	"sync"
	"time"

	"github.com/gamelan-dataflow/gamelan/internal/secret"
	"github.com/gamelan-dataflow/gamelan/table/dialect"
)

const (
	connectTimeout = 10 * time.Second
	// patience is how long a server that is full, or starting, is waited for.
	patience = 30 * time.Second
)

// endpoint is the way to a database. Its errors name that, and hold no password.
type endpoint struct {
	Identity
	url, dir  string
	dialect   dialect.Dialect
	passwords secret.Set

	mu   sync.Mutex
	idle dialect.Conn

	exporting sync.Mutex
	exporter  dialect.Conn // holds the snapshots that it has exported
}

var schemePattern = regexp.MustCompile(`^[a-z][a-z0-9+]{0,19}$`)

// packages lists the package that registers each of the project's schemes.
var packages = map[string]string{
	"sqlite": "sqlite", "postgres": "postgres", "postgresql": "postgres", "mysql": "mysql", "mariadb": "mysql", "sc": "spark",
}

// newEndpoint's errors repeat no part of a URL that they cannot make out.
func newEndpoint(address, dir string) (*endpoint, error) {
	const forms = "sqlite:PATH, postgres://USER:PASSWORD@HOST/DATABASE, mysql://USER:PASSWORD@HOST/DATABASE or sc://HOST:PORT"
	scheme, rest, found := strings.Cut(address, ":")
	e := &endpoint{url: address, dir: dir, dialect: dialect.Lookup(scheme), passwords: secret.Set{}}
	e.Scheme = scheme
	namer, names := e.dialect.(dialect.Namer)
	switch {
	case address == "":
		return nil, errors.New("the database's URL is empty")
	case found && e.dialect == nil && packages[scheme] != "":
		return nil, fmt.Errorf(`this program does not link %s; add: import _ "github.com/gamelan-dataflow/gamelan/table/%s"`, scheme, packages[scheme])
	case e.dialect == nil && schemePattern.MatchString(scheme) && strings.HasPrefix(rest, "//"):
		return nil, fmt.Errorf("no dialect is registered for %s://; import the package of one, or use %s", scheme, forms)
	case e.dialect == nil || !found:
		return nil, errors.New("a database's URL is " + forms)
	case names:
		name, secrets, err := namer.Name(address)
		if err != nil {
			return nil, err
		}
		e.Name = name
		e.hide(secrets...)
		return e, nil
	case scheme == "sqlite" || !strings.HasPrefix(rest, "//") && !strings.ContainsAny(rest, "@="):
		e.Name = address // a file's
		return e, nil
	}
	// A "/", "?" or "#" in a password ends the host early, and leaves an "@" after it.
	u, err := url.Parse(address)
	if err != nil || u.Opaque != "" || strings.Contains(address, "#") || strings.Contains(u.EscapedPath()+u.RawQuery, "@") {
		return nil, fmt.Errorf("the URL is not of the form %s://USER:PASSWORD@HOST:PORT/DATABASE; percent-encode any of / ? # @ %% and space in its parts", scheme)
	}
	shown := url.URL{Scheme: scheme, Host: u.Host, Path: u.Path}
	if u.User != nil {
		shown.User = url.User(u.User.Username())
	}
	if e.Name = shown.String(); strings.Contains(strings.ToLower(e.Name), "password=") {
		return nil, errors.New(`the URL has "password=" outside its options, which start with "?"`)
	}
	password, _ := u.User.Password()
	e.hide(password, u.Query().Get("password"))
	return e, nil
}

// hide has secrets blanked in the endpoint's errors.
func (e *endpoint) hide(secrets ...string) {
	for i, value := range secrets {
		// To blank one that is the user's name, or a letter, would give it away.
		if len(value) > 3 && !strings.Contains(e.Name, value) {
			e.passwords[fmt.Sprint("secret", i+1)] = value
		}
	}
}

// explain names the database in an error, which keeps only whether it is transient.
func (e *endpoint) explain(ctx context.Context, err error) error {
	if err == nil {
		return nil
	} else if ctx.Err() != nil {
		return context.Cause(ctx)
	}
	named := errors.New(e.Name + ": " + e.passwords.Blank(err.Error()))
	if errors.Is(err, dialect.ErrTransient) {
		return dialect.Transient(named)
	}
	return named
}

func (e *endpoint) connect(ctx context.Context) (dialect.Conn, error) {
	deadline := time.Now().Add(patience)
	for pause := 50 * time.Millisecond; ; pause = min(2*pause, 2*time.Second) {
		limited, cancel := context.WithTimeout(ctx, connectTimeout)
		conn, err := e.dialect.Connect(limited, e.url, e.dir)
		if err != nil && limited.Err() != nil {
			err = fmt.Errorf("no answer within %v", connectTimeout)
		}
		cancel()
		if err == nil {
			return conn, nil
		}
		if !errors.Is(err, dialect.ErrTransient) || time.Now().After(deadline) {
			return nil, errors.New("cannot connect: " + err.Error())
		}
		select {
		case <-ctx.Done():
			return nil, context.Cause(ctx)
		case <-time.After(pause):
		}
	}
}

// use lends a connection, and keeps it for the next use if all goes well.
func (e *endpoint) use(ctx context.Context, do func(dialect.Conn) error) (err error) {
	e.mu.Lock()
	conn := e.idle
	e.idle = nil
	e.mu.Unlock()
	if conn == nil {
		if conn, err = e.connect(ctx); err != nil {
			return e.explain(ctx, err)
		}
	}
	sound := false
	defer func() { // A task that ends early panics through do.
		e.mu.Lock()
		defer e.mu.Unlock()
		if sound && e.idle == nil {
			e.idle = conn
		} else {
			_ = conn.Close() // Nothing more is wanted of it.
		}
	}()
	err = do(conn)
	sound = err == nil && ctx.Err() == nil
	return e.explain(ctx, err)
}

// retry is use for the driver's own work, which no scheduler tries again.
func (e *endpoint) retry(ctx context.Context, do func(dialect.Conn) error) (err error) {
	for range 3 {
		if err = e.use(ctx, do); !errors.Is(err, dialect.ErrTransient) {
			break
		}
	}
	return err
}

// describe returns nil if there is no such table.
func (e *endpoint) describe(ctx context.Context, schema, name string) (t *dialect.Table, err error) {
	if name == "" || strings.ContainsRune(schema+name, 0) {
		return nil, fmt.Errorf("%s cannot be a table's name", qualified(schema, name))
	}
	err = e.retry(ctx, func(conn dialect.Conn) (err error) {
		if t, err = conn.Describe(ctx, schema, name); errors.Is(err, dialect.ErrNoTable) {
			t, err = nil, nil
		}
		return err
	})
	return t, err
}

// export takes a snapshot that lasts until the run ends.
func (e *endpoint) export(ctx context.Context) (snapshot string, err error) {
	e.exporting.Lock()
	defer e.exporting.Unlock()
	if e.exporter == nil {
		if e.exporter, err = e.connect(ctx); err != nil {
			return "", e.explain(ctx, err)
		}
	}
	exporter, ok := e.exporter.(dialect.Exporter)
	if !ok {
		return "", fmt.Errorf("the dialect %s divides tables, but its connections export no snapshot", e.Scheme)
	}
	if snapshot, err = exporter.Export(ctx); err != nil {
		_ = e.exporter.Close() // It has failed already.
		e.exporter = nil
	}
	return snapshot, e.explain(ctx, err)
}

// close is for when nothing uses the endpoint any more.
func (e *endpoint) close() {
	for _, conn := range []dialect.Conn{e.idle, e.exporter} {
		if conn != nil {
			_ = conn.Close() // It has nothing to lose.
		}
	}
	e.idle, e.exporter = nil, nil
}
