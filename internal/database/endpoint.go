package database

import (
	"context"
	"errors"
	"fmt"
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
