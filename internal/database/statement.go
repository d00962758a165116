package database

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"slices"
	"strconv"
	"strings"
	"sync/atomic"

	"github.com/zeebo/xxh3"

	"github.com/gamelan-dataflow/gamelan/internal/batch"
	"github.com/gamelan-dataflow/gamelan/internal/bridge"
	"github.com/gamelan-dataflow/gamelan/internal/graph"
	"github.com/gamelan-dataflow/gamelan/internal/inside"
	"github.com/gamelan-dataflow/gamelan/internal/rel"
	"github.com/gamelan-dataflow/gamelan/internal/report"
	"github.com/gamelan-dataflow/gamelan/internal/storage"
	"github.com/gamelan-dataflow/gamelan/lineage"
	"github.com/gamelan-dataflow/gamelan/rdd"
	"github.com/gamelan-dataflow/gamelan/table/dialect"
)

// Statement is a query's rows, as the source of a scan. It must be added to a
// [Reading].
type Statement struct {
	Queries    []dialect.Query // one, or one for each partition; with only SQL, Args and Uses
	Columns    []Column
	Partitions int
	Estimate   rel.Stats
	Stayed     []string // what was not pushed into it, and why
	Keys       *KeyFilter

	// Forecast may come of the history, so unlike Estimate it cuts no partition.
	Forecast Forecast
	Measured func(Measurement) // if not nil, it is called on the driver

	reading *Reading
	// unreachable is set in an executor that cannot read ranges for itself.
	unreachable atomic.Bool

	// On the driver:
	record    *report.Statement // once it has been opened
	announced bool
	pieces    []piece
	tally     rangeTally
}

// Forecast is what the planner expects of a statement.
type Forecast struct {
	Rows, Seconds float64
	Basis         string
	RunnerUp      *report.RunnerUp
}

// Column is one of a statement's outputs.
type Column struct {
	rel.Field
	Origin string // the table and column, for messages, unless it is computed
}

// Name implements [rel.Source].
func (s *Statement) Name() string {
	var tables []string
	for _, use := range s.Queries[0].Uses {
		if !slices.Contains(tables, use.Table.Name) {
			tables = append(tables, use.Table.Name)
		}
	}
	return s.reading.db.Scheme + ": " + strings.Join(tables, ", ")
}

// Fields implements [rel.Source].
func (s *Statement) Fields() []rel.Field {
	fields := make([]rel.Field, len(s.Columns))
	for i, c := range s.Columns {
		fields[i] = c.Field
	}
	return fields
}

// Stats implements [rel.Source].
func (s *Statement) Stats() rel.Stats { return s.Estimate }

func (s *Statement) ranged() bool { return len(s.Queries) > 1 }

func (s *Statement) complete(q dialect.Query, into dialect.Rows) dialect.Query {
	q.Into, q.Ranged = into, s.ranged()
	for _, c := range s.Columns {
		q.Columns = append(q.Columns, DialectType(c.Type))
	}
	return q
}

// Open returns the scan's rows, if no statement of its reading has keys.
func (s *Statement) Open(c *rdd.Context, scan *rel.Scan) (rdd.Dataset[batch.Batch], error) {
	return s.OpenFed(c, scan, nil, nil), nil
}

// OpenFed returns the scan's rows, given an edge to each of its [Statement.Feeds].
func (s *Statement) OpenFed(c *rdd.Context, scan *rel.Scan, edges []graph.Edge, feed func(*graph.Task, int) []batch.Batch) rdd.Dataset[batch.Batch] {
	run := bridge.Run(c)
	label := graph.Label{Name: s.Name(), Params: fmt.Sprintf("%x", xxh3.HashString(s.Queries[0].SQL))}
	node := graph.New[batch.Batch](run.Graph, label.Describe(s.Partitions, edges...))
	node.Estimate, node.DriverOnly = int64(min(s.Estimate.Bytes, 1<<50))+1, !s.ranged()
	if service := s.reading.db.service; service != nil {
		service.offer(node.ID, s)
		id := node.ID // A pointer into the node would keep its rows.
		s.record = s.Report()
		s.record.Operator = &id
	}
	node.Compute = func(t *graph.Task, p int, emit func(batch.Batch)) {
		given := make(keys, len(edges))
		for i := range given {
			given[i] = feed(t, i)
		}
		check(t, node.Operator, s.read(t.Context(), run, node.ID, p, given, func(b batch.Batch) error {
			out := batch.Batch{Len: b.Len, Columns: make([]*batch.Vector, len(scan.Fields))}
			for i, field := range scan.Fields {
				out.Columns[i] = b.Columns[field]
			}
			t.Poll()
			emit(out)
			return nil
		}))
	}
	return bridge.Dataset(c, node)
}

// check ends a task that has met an error, to be tried again if that may pass.
func check(t *graph.Task, op *graph.Operator, err error) {
	if errors.Is(err, dialect.ErrTransient) || errors.Is(err, storage.ErrTransient) {
		t.CheckIO(op, err)
	}
	t.Check(op, err)
}

// read emits a partition's batches, in any process.
func (s *Statement) read(ctx context.Context, run inside.Run, op lineage.OperatorID, partition int, given keys, emit func(batch.Batch) error) error {
	take := func(packed []byte) error {
		b, err := unpack(packed)
		if err != nil {
			return err
		}
		return emit(b)
	}
	if run.Driver != nil && s.ranged() {
		return s.readRangeHere(ctx, partition, emit)
	} else if run.Driver != nil {
		return s.serve(ctx, partition, given, take)
	}
	query := url.Values{"operator": {strconv.Itoa(int(op))}, "partition": {strconv.Itoa(partition)}}
	if s.ranged() && !s.unreachable.Load() {
		if began, err := s.readRangeAfar(ctx, run, query, partition, emit); began || err == nil || ctx.Err() != nil {
			return err
		}
		s.unreachable.Store(true)
	}
	request, err := given.encode()
	if err != nil {
		return err
	}
	body, err := run.Files.Driver().Ask(ctx, http.MethodPost, routeRows, query, request)
	if err != nil {
		return err
	}
	defer body.Close()
	return readStream(body, take)
}

// readRangeAfar reads a range over an executor's own connection. Unless rows
// began to come, the driver may do better: the server may be on its loopback, or
// the password in its environment.
func (s *Statement) readRangeAfar(ctx context.Context, run inside.Run, query url.Values, partition int, emit func(batch.Batch) error) (began bool, err error) {
	var a access
	if err := ask(ctx, run, routeAccess, query, nil, &a); err != nil {
		return false, err
	}
	e, err := newEndpoint(string(a.URL), run.Dir)
	if err != nil {
		return false, err
	}
	defer e.close()
	err = e.use(ctx, func(conn dialect.Conn) error {
		return s.readRange(ctx, conn, a.Snapshot, partition, func(b batch.Batch) error {
			began = true
			return emit(b)
		})
	})
	return began, err
}

// ask makes a request of the driver, and decodes the answer.
func ask(ctx context.Context, run inside.Run, route string, query url.Values, body io.Reader, answer any) error {
	response, err := run.Files.Driver().Ask(ctx, http.MethodPost, route, query, body)
	if err != nil {
		return err
	}
	defer response.Close()
	if json.NewDecoder(response).Decode(answer) != nil {
		return dialect.Transient(errors.New("the driver's answer broke off"))
	}
	return nil
}
