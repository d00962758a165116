package pushdown

import (
	"cmp"
	"context"
	"math"

	"github.com/gamelan-dataflow/gamelan/internal/database"
	"github.com/gamelan-dataflow/gamelan/internal/dbcost"
	"github.com/gamelan-dataflow/gamelan/internal/history"
	"github.com/gamelan-dataflow/gamelan/internal/inside"
)

// The rates that the history keeps of a database.
const (
	rateWork    = "time for work, against the usual"
	rateFetch   = "time for fetching, against the usual"
	rateLatency = "latency in seconds"
	rateByte    = "seconds a byte"
	rateStart   = "seconds to start a statement"
	rateCores   = "cores"
)

// rates is a database's speeds, and what has been measured of it.
type rates struct {
	dbcost.Speeds
	work, fetch float64 // times what the speeds say
	link        database.Link
	timed       bool // the link has been

	db      *database.DB
	name    string
	history *history.History
}

func (v *survey) ratesOf(db *database.DB) *rates {
	if v.rates[db.ID] == nil {
		v.rates[db.ID] = newRates(v.run, db)
	}
	return v.rates[db.ID]
}

func newRates(run inside.Run, db *database.DB) *rates {
	r := &rates{Speeds: dbcost.Usual, db: db, name: run.Secrets.Blank(db.Name) + ": ", history: run.Driver.History()}
	if pricer, ok := db.Dialect.(dbcost.Pricer); ok {
		r.Speeds = pricer.Speeds()
	}
	r.Statement, r.Cores = r.history.Rate(r.name+rateStart, r.Statement), r.history.Rate(r.name+rateCores, r.Cores)
	// A host that is slow at one thing is likely slow at the other.
	const shared = 0.75
	work, fetch := r.history.Rate(r.name+rateWork, 0), r.history.Rate(r.name+rateFetch, 0)
	r.work, r.fetch = cmp.Or(work, math.Pow(fetch, shared), 1), cmp.Or(fetch, math.Pow(work, shared), 1)
	r.link = database.Link{Latency: r.history.Rate(r.name+rateLatency, 0), Byte: r.history.Rate(r.name+rateByte, 0)}
	r.timed = r.link.Byte > 0
	return r
}

// countCores asks a cluster for its size, if that is little beside the seconds at stake.
func (r *rates) countCores(ctx context.Context, stake float64) (counted bool) {
	share := 0.1
	if r.history.Rate(r.name+rateCores, 0) > 0 {
		share = negligible
	}
	if r.db.Dialect.Traits().Platform == "" || r.Statement > share*stake {
		return false
	}
	cores := float64(r.db.Cores(ctx))
	r.Cores = cmp.Or(cores, r.Cores)
	r.history.ObserveRate(r.name+rateCores, cores)
	return cores > 0
}

// ownByte is what timing a link finds for a byte where there is no link to speak of.
const ownByte = 5e-9

// timeLink reports whether it has found anything out.
func (r *rates) timeLink(ctx context.Context) bool {
	link, ok := r.db.TimeLink(ctx)
	if ok {
		link.Byte = max(link.Byte-ownByte, ownByte/100)
		r.link, r.timed = link, true
		r.history.ObserveRate(r.name+rateLatency, link.Latency)
		r.history.ObserveRate(r.name+rateByte, link.Byte)
	}
	return ok
}

// learn puts a statement's time down to whatever should have taken most of it, and
// returns the seconds of the database's work. A plain one only filters and projects.
func (r *rates) learn(p price, plain bool, rows, seconds float64) (working float64) {
	const (
		least = 0.02 // seconds, below which all is noise
		most  = 4.0  // times the usual, beyond which the cause is not the host
	)
	by := (rows + 1) / (p.rows + 1)
	work, fetch, wire := trust*p.work, p.fetch*by, p.wire*by
	if r.Statement > least && work*r.work+fetch*r.fetch < r.Statement/4 { // as only a cluster's can be
		r.history.ObserveRate(r.name+rateStart, min(max(seconds, r.Statement/most, 2*least), r.Statement*most))
		return
	}
	if seconds -= r.Statement + r.link.Latency; seconds < least {
		return 0
	}
	pace := (seconds - wire*r.link.Byte) / (work + fetch)
	switch slowLink := wire*r.link.Byte > work+fetch || pace > most && fetch > work && plain; {
	case slowLink && !r.Embedded:
		r.history.ObserveRate(r.name+rateByte, max((seconds-work*r.work-fetch*r.fetch)/wire, ownByte/100))
	case fetch > work && (plain || pace < most):
		r.history.ObserveRate(r.name+rateFetch, min(max(pace, 1/most), most))
	case by > 1/most && by < most: // Otherwise the work was not what was priced.
		r.history.ObserveRate(r.name+rateWork, min(max(pace, 1/most), most))
	}
	return max(0, seconds-wire*r.link.Byte-fetch*min(max(pace, r.fetch), most))
}
