package database

import (
	"context"
	"fmt"
	"runtime"
	"slices"
	"sync"
	"weak"

	"github.com/gamelan-dataflow/gamelan/internal/bridge"
	"github.com/gamelan-dataflow/gamelan/rdd"
	"github.com/gamelan-dataflow/gamelan/table/dialect"
)

// mounters holds, for each run in this process, the databases that it has opened
// and that see files. A DB in it would keep its run for ever.
var mounters sync.Map // weak.Pointer[rdd.Context] to []Identity

func (db *DB) register() {
	key := weak.Make(db.c)
	found, known := mounters.Load(key)
	if !known {
		runtime.AddCleanup(db.c, func(key weak.Pointer[rdd.Context]) { mounters.Delete(key) }, key)
	}
	if opened, _ := found.([]Identity); !slices.Contains(opened, db.Identity) {
		mounters.Store(key, append(opened, db.Identity))
	}
}

// Mounters returns the databases that a run has opened so far, and that may see its files.
func Mounters(c *rdd.Context) (dbs []*DB) {
	found, _ := mounters.Load(weak.Make(c))
	opened, _ := found.([]Identity)
	for _, identity := range opened {
		db := &DB{Identity: identity, Dialect: dialect.Lookup(identity.Scheme), c: c}
		if run := bridge.Run(c); run.Driver != nil {
			db.service = serviceOf(run)
			db.endpoint = db.service.endpoints[db.ID]
		}
		dbs = append(dbs, db)
	}
	return dbs
}

// asMounter lends a connection to a database that sees files, on the driver.
func (db *DB) asMounter(ctx context.Context, do func(dialect.Mounter) error) error {
	return db.endpoint.retry(ctx, func(conn dialect.Conn) error {
		mounter, ok := conn.(dialect.Mounter)
		if !ok {
			return fmt.Errorf("the dialect %s sees files, but its connections mount none", db.Scheme)
		}
		return do(mounter)
	})
}

// Mount is [dialect.Mounter.Mount], on the driver.
func (db *DB) Mount(ctx context.Context, name string, files dialect.Files) (t *dialect.Table, err error) {
	err = db.asMounter(ctx, func(m dialect.Mounter) (err error) {
		t, err = m.Mount(ctx, name, files)
		return err
	})
	return t, err
}
