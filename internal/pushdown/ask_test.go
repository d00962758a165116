package pushdown_test

import (
	"context"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/gamelan-dataflow/gamelan/internal/dbcost"
	"github.com/gamelan-dataflow/gamelan/internal/dbtest"
	"github.com/gamelan-dataflow/gamelan/rdd"
	"github.com/gamelan-dataflow/gamelan/table/dialect"
)

// priced is SQLite, with a price on starting a statement. It counts the planner's questions.
type priced struct {
	dialect.Dialect
	start float64
}

var questions atomic.Int64

func init() {
	dialect.Register("prompt", priced{dialect.Lookup("sqlite"), 0.001})
	dialect.Register("dear", priced{dialect.Lookup("sqlite"), 0.04})
	dialect.Register("dearest", priced{dialect.Lookup("sqlite"), 0.5})
}

func (p priced) Speeds() dbcost.Speeds {
	speeds := dbcost.Usual
	speeds.Statement, speeds.Cores, speeds.Embedded = p.start, 16, true
	return speeds
}

func (p priced) Connect(ctx context.Context, url, dir string) (dialect.Conn, error) {
	_, path, _ := strings.Cut(url, ":")
	conn, err := p.Dialect.Connect(ctx, "sqlite:"+path, dir)
	return counting{conn}, err
}

type counting struct{ dialect.Conn }

func (c counting) Read(ctx context.Context, snapshot string, queries []dialect.Query) error {
	for _, q := range queries {
		if len(q.Uses) == 0 {
			questions.Add(1)
		}
	}
	return c.Conn.Read(ctx, snapshot, queries)
}

// series is runs over a table t of ids and keys, each with the sizes that the one before has left in the history.
type series struct {
	*testing.T
	db         *dbtest.DB
	url, state string
}

func newSeries(t *testing.T, scheme, key string, rows int) *series {
	db := dbtest.New(t, dbtest.SQLite)
	db.Exec(t, "CREATE TABLE t (id integer PRIMARY KEY, k integer)")
	fill(t, db, "t", "n, "+key, 1, rows)
	return &series{t, db, scheme + strings.TrimPrefix(db.URL, "sqlite"), t.TempDir()}
}

// want checks how many questions a query takes, and how many statements.
func (s *series) want(w work, asked int64, statements int) {
	s.Helper()
	before := questions.Load()
	w.D, s.state = s.url, sizesOnly(s.T, s.state)
	o := run(s.T, queryJob, w, rdd.StateDir(s.state), rdd.Slots(2))
	if o.err != nil {
		s.Fatal(o.err)
	}
	sent, plan := len(o.report.Statements), o.explain
	if w.Plan {
		sent, plan = strings.Count(o.rows[0], "to send to"), o.rows[0]
	}
	if got := questions.Load() - before; got != asked || sent != statements {
		s.Errorf("%d questions and %d statements, want %d and %d\n%s", got, sent, asked, statements, plan)
	}
}

const selfJoin = "select a.id, b.id from d.t a join d.t b on a.k = b.k"

func TestAQuestionIsAskedOnce(t *testing.T) {
	s, plan := newSeries(t, "prompt", "n % 100", 5000), work{SQL: selfJoin, Plan: true}
	s.want(plan, 1, 2)
	s.want(plan, 0, 2)

	fill(t, s.db, "t", "n, n % 100", 5001, 6000)
	s.want(plan, 0, 2)

	s.db.Exec(t, "UPDATE t SET k = id")
	fill(t, s.db, "t", "n, n", 6001, 11_000)
	s.want(plan, 1, 1)
	s.want(plan, 0, 1)
}

func TestALongQueryAsksAgain(t *testing.T) {
	s, plan := newSeries(t, "prompt", "n % 2", 20_000), work{SQL: selfJoin, Plan: true}
	s.want(plan, 1, 2)
	s.db.Exec(t, "UPDATE t SET k = id")
	s.want(plan, 1, 1)
}

func TestARunOverrulesARememberedAnswer(t *testing.T) {
	s, query := newSeries(t, "prompt", "n", 3000), work{SQL: selfJoin}
	s.want(query, 1, 1)
	s.db.Exec(t, "UPDATE t SET k = id % 40")
	s.want(query, 0, 1)
	s.want(query, 0, 2)
	s.db.Exec(t, "UPDATE t SET k = id")
	s.want(query, 0, 2)
	s.want(query, 0, 1)
}

func TestADearQuestionIsNotAskedOfSmallTables(t *testing.T) {
	s, query := newSeries(t, "dearest", "n", 8000), work{SQL: selfJoin}
	s.want(query, 0, 2)
	s.want(query, 0, 1) // The first run has counted the join's rows.

	// The database is the place for these, however many rows the join has.
	s.state = t.TempDir()
	s.want(work{SQL: "select max(a.id + b.id) from d.t a join d.t b on a.k = b.k", Plan: true}, 0, 1)
	s.want(work{SQL: selfJoin, Pin: "sql", Plan: true}, 0, 1)
}

func TestADearQuestionIsAskedOfLargeTables(t *testing.T) {
	s := newSeries(t, "dear", "n", 300_000)
	s.want(work{SQL: selfJoin + " where a.id + 0 <> 7", Plan: true}, 2, 1)
}
