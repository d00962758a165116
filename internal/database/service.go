package database

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"maps"
	"net/http"
	"strconv"
	"sync"
	"weak"

	"github.com/gamelan-dataflow/gamelan/internal/driver"
	"github.com/gamelan-dataflow/gamelan/internal/inside"
	"github.com/gamelan-dataflow/gamelan/internal/storage"
	"github.com/gamelan-dataflow/gamelan/lineage"
	"github.com/gamelan-dataflow/gamelan/table/dialect"
)

// What a driver serves to its executors.
const (
	routes      = "/sql/"
	routeAccess = routes + "access" // how to read a statement's ranges
	routeRows   = routes + "rows"   // one of its partitions
	routeStage  = routes + "stage"  // takes a partition of a write
)

// service is the driver's side of a run's databases.
type service struct {
	run       inside.Run
	endpoints []*endpoint // only the job function adds to them

	closing  context.Context
	stop     context.CancelFunc
	requests sync.WaitGroup

	mu sync.Mutex
	// A statement's rows are kept only while a dataset can still need them.
	statements map[lineage.OperatorID]weak.Pointer[Statement]
	writes     map[string]*staging
}

func serviceOf(run inside.Run) *service {
	return run.Driver.Service(routes, func() driver.Service {
		s := &service{run: run, statements: map[lineage.OperatorID]weak.Pointer[Statement]{}, writes: map[string]*staging{}}
		s.closing, s.stop = context.WithCancel(context.Background())
		return s
	}).(*service)
}

func (s *service) endpoint(url string) (*endpoint, error) {
	for _, e := range s.endpoints {
		if e.url == url {
			return e, nil
		}
	}
	e, err := newEndpoint(url, s.run.Dir)
	if err == nil {
		e.ID, s.endpoints = len(s.endpoints), append(s.endpoints, e)
	}
	return e, err
}

func (s *service) offer(op lineage.OperatorID, statement *Statement) {
	s.mu.Lock()
	defer s.mu.Unlock()
	maps.DeleteFunc(s.statements, func(_ lineage.OperatorID, p weak.Pointer[Statement]) bool { return p.Value() == nil })
	s.statements[op] = weak.Make(statement)
}

func (s *service) newSpool() *spool { return &spool{dir: s.run.Driver.ScratchDir()} }

// Close returns once the statements of executors' requests have been stopped.
func (s *service) Close() {
	s.mu.Lock()
	s.stop()
	s.mu.Unlock()
	s.requests.Wait()
	for _, p := range s.statements {
		if statement := p.Value(); statement != nil && statement.reading.spool != nil {
			statement.reading.spool.close()
		}
	}
	for _, w := range s.writes {
		w.spool.close()
	}
	for _, e := range s.endpoints {
		e.close()
	}
}

// access is what an executor needs to read ranges for itself.
type access struct {
	URL      []byte // which need not be UTF-8
	Snapshot string
}

func (s *service) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	query := r.URL.Query()
	op, _ := strconv.Atoi(query.Get("operator")) // What is no number names nothing.
	partition, _ := strconv.Atoi(query.Get("partition"))

	s.mu.Lock()
	statement, write, closing := s.statements[lineage.OperatorID(op)].Value(), s.writes[query.Get("write")], s.closing.Err() != nil
	if !closing {
		s.requests.Add(1)
		defer s.requests.Done()
	}
	s.mu.Unlock()
	ctx, cancel := context.WithCancel(r.Context())
	defer cancel()
	defer context.AfterFunc(s.closing, cancel)()

	var answer any
	var err error
	switch {
	case closing:
		err = errors.New("the run has ended")
	case r.URL.Path == routeStage && write != nil:
		answer, err = write.stage(func(take func([]byte) error) error { return readStream(r.Body, take) })
	case r.URL.Path == routeAccess && statement != nil && statement.ranged():
		var snapshot string
		snapshot, err = statement.snapshot(ctx)
		answer = access{[]byte(statement.reading.db.endpoint.url), snapshot}
	case r.URL.Path == routeRows && statement != nil && partition >= 0 && partition < statement.Partitions:
		var given keys
		if given, err = decodeKeys(r.Body, len(statement.Feeds())); err == nil {
			// The server sees a client hang up only once it has read the whole request.
			_, _ = io.Copy(io.Discard, r.Body)
			err = statement.serve(ctx, partition, given, func(packed []byte) error { return writeFrame(w, frameBatch, packed) })
		}
		_ = endStream(w, err) // The executor sees a stream that breaks off.
		return
	default:
		err = errors.New("the driver knows no such statement or write")
	}
	if errors.Is(err, dialect.ErrTransient) {
		err = fmt.Errorf("%w (%w)", err, storage.ErrTransient)
	}
	if err != nil {
		storage.Refuse(w, err)
		return
	}
	_ = json.NewEncoder(w).Encode(answer) // The executor sees an answer that breaks off.
}
