package sparkconnect

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"strconv"
	"time"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/ipc"
	"github.com/google/uuid"
	"google.golang.org/grpc"
	"google.golang.org/protobuf/proto"
)

// SQL returns the rows of a statement whose parameters are :p1, :p2 and so on.
// They have names because Spark 4.1 mixes up more than four that have none.
func SQL(statement string, args ...string) *Relation {
	sql := &Relation_Sql{Query: statement, NamedArguments: map[string]*Expression{}}
	for i, arg := range args {
		sql.NamedArguments["p"+strconv.Itoa(i+1)] = &Expression{Literal: &Expression_Literal{String_: &arg}}
	}
	return &Relation{Sql: sql}
}

// Files returns the rows of some files. If the schema is empty, Spark finds it.
func Files(format, schema string, options map[string]string, paths ...string) *Relation {
	source := &Relation_DataSource{Format: format, Options: options, Paths: paths}
	if schema != "" {
		source.Schema = &schema
	}
	return &Relation{Read: &Relation_Read{DataSource: source}}
}

// Local returns the rows of a batch, which are sent with the request. The schema
// is in SQL.
func Local(rows arrow.RecordBatch, schema string) (*Relation, error) {
	var data bytes.Buffer
	w := ipc.NewWriter(&data, ipc.WithSchema(rows.Schema()))
	err := errors.Join(w.Write(rows), w.Close())
	return &Relation{LocalRelation: &Relation_Local{Data: data.Bytes(), Schema: schema}}, err
}

// View gives rows a name in the session, in place of any others that have it.
func (s *Session) View(ctx context.Context, quotedName string, rows *Relation) error {
	view := &Command_CreateView{Input: rows, Name: quotedName, Replace: true}
	return s.execute(ctx, &Plan{Command: &Command{CreateDataframeView: view}}, nil)
}

// Save writes rows into a folder that does not exist.
func (s *Session) Save(ctx context.Context, rows *Relation, format string, options map[string]string, path string) error {
	const errorIfExists = 3
	write := &Command_Write{Input: rows, Source: format, Path: path, Mode: errorIfExists, Options: options}
	return s.execute(ctx, &Plan{Command: &Command{WriteOperation: write}}, nil)
}

// Query passes on each batch of some rows, in order, and holds one at a time. It
// succeeds only if the server has said that there are no more. However else it
// ends, the statement is interrupted.
func (s *Session) Query(ctx context.Context, rows *Relation, take func(arrow.RecordBatch) error) error {
	return s.execute(ctx, &Plan{Root: rows}, take)
}

// Texts returns all of a small result, with NULL as nil.
func (s *Session) Texts(ctx context.Context, statement string, args ...string) (rows [][]*string, err error) {
	err = s.Query(ctx, SQL(statement, args...), func(b arrow.RecordBatch) error {
		for i := range int(b.NumRows()) {
			row := make([]*string, b.NumCols())
			for c, column := range b.Columns() {
				if !column.IsNull(i) {
					row[c] = new(column.ValueStr(i))
				}
			}
			rows = append(rows, row)
		}
		return nil
	})
	return rows, err
}

// execution is a statement that the server keeps while its result is fetched.
// Only such a one is held back for a slow reader, and marks its result's end.
type execution struct {
	take     func(arrow.RecordBatch) error
	last     string // the id of the last response
	complete bool
}

func (s *Session) execute(ctx context.Context, plan *Plan, take func(arrow.RecordBatch) error) error {
	const byOperationID, maxIdleCalls = 3, 5
	id, e := uuid.NewString(), execution{take: take}
	defer func() {
		if !e.complete {
			s.tell("Interrupt", &InterruptRequest{SessionId: s.id, UserContext: s.user, InterruptType: byOperationID, OperationId: id})
		}
		s.tell("ReleaseExecute", &ReleaseExecuteRequest{SessionId: s.id, UserContext: s.user, OperationId: id, ReleaseAll: &Empty{}})
	}()
	err := s.follow(ctx, &e, "ExecutePlan", &ExecutePlanRequest{
		SessionId: s.id, ClientObservedServerSideSessionId: s.serverID, UserContext: s.user, ClientType: s.address.agent,
		OperationId: id, Plan: plan,
		RequestOptions: []*ExecutePlanRequest_Option{{ReattachOptions: &ExecutePlanRequest_Reattach{Reattachable: true}}},
	})
	// The server ends a call after some minutes or bytes, and expects another.
	for idle := 0; err == nil && !e.complete; {
		before, began := e.last, time.Now()
		err = s.follow(ctx, &e, "ReattachExecute", &ReattachExecuteRequest{
			SessionId: s.id, ClientObservedServerSideSessionId: s.serverID, UserContext: s.user, OperationId: id, LastResponseId: e.last,
		})
		// A gateway whose server is gone may end every call at once, as if all were well.
		if idle++; e.last != before || e.complete || time.Since(began) > time.Second {
			idle = 0
		} else if idle == maxIdleCalls && err == nil {
			err = &Error{Message: "the server ends its calls, but not the result", Lost: true}
		}
	}
	s.addCause(ctx, err)
	return err
}

// follow takes the responses to one call.
func (s *Session) follow(ctx context.Context, e *execution, method string, request proto.Message) error {
	ctx, cancel := context.WithCancel(s.withHeaders(ctx))
	defer cancel()
	stream, err := s.conn.NewStream(ctx, &grpc.StreamDesc{ServerStreams: true}, service+method)
	if err != nil {
		return fault(err)
	}
	// If the stream has ended, receiving says why.
	if err := stream.SendMsg(request); err != nil && !errors.Is(err, io.EOF) {
		return fault(err)
	}
	for !e.complete {
		var response ExecutePlanResponse
		if err := stream.RecvMsg(&response); errors.Is(err, io.EOF) {
			return nil
		} else if err != nil {
			return fault(err)
		}
		if batch := response.GetArrowBatch(); batch != nil && e.take != nil {
			if err := e.decode(batch); err != nil {
				return err
			}
		}
		e.last, e.complete = response.GetResponseId(), response.GetResultComplete() != nil
	}
	return nil
}

func (e *execution) decode(batch *ExecutePlanResponse_ArrowBatch) error {
	reader, err := ipc.NewReader(bytes.NewReader(batch.GetData()))
	if err != nil {
		return fmt.Errorf("the server sent a batch that is not Arrow: %w", err)
	}
	defer reader.Release()
	var rows int64
	for reader.Next() {
		rows += reader.RecordBatch().NumRows()
		if err := e.take(reader.RecordBatch()); err != nil {
			return err
		}
	}
	if err := reader.Err(); err != nil {
		return fmt.Errorf("the server sent a batch that is not Arrow: %w", err)
	} else if rows != batch.GetRowCount() {
		return fmt.Errorf("the server sent a batch of %d rows, and said that it had %d", rows, batch.GetRowCount())
	}
	return nil
}
