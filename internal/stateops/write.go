package stateops

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"

	"golang.org/x/sync/errgroup"

	"github.com/gamelan-dataflow/gamelan/internal/graph"
	"github.com/gamelan-dataflow/gamelan/internal/statestore"
	"github.com/gamelan-dataflow/gamelan/internal/storage"
)

// Target is where a batch's segments go.
type Target struct {
	Folder string
	Token  string // the runner's
	Batch  int64
}

// Receipt is what a task says of its part of a state's new run.
type Receipt struct {
	State string
	Run   statestore.Run
	Added int64 // keys, less those removed
}

// Write returns the receipts of a run that holds the changes, and the table's
// runs from kept on.
func (s Stored) Write(name string, kept int, to Target) *graph.Node[Receipt] {
	merged := s.Table[kept:]
	n := graph.New[Receipt](s.Changes.Graph, s.over(name, merged))
	n.Holds = 1
	n.Compute = func(t *graph.Task, p int, emit func(Receipt)) {
		timers := t.Scratch.Sorter(t.Scratch.Memory())
		defer timers.Close()
		w := statestore.NewWriter(func() (statestore.Draft, error) { return to.create(t.Context(), s.Files) }, timers)
		defer w.Close()
		added := s.merge(t, n.Operator, merged, p, func(key, entry []byte) {
			// A deletion is needed only while an older run may have the key.
			if kept > 0 || statestore.ParseEntry(entry).Live {
				w.Add(key, entry)
			}
		})
		run, err := w.Finish()
		t.CheckIO(n.Operator, err)
		emit(Receipt{name, run, added})
	}
	return n
}

// Route is where a driver takes segments from executors that do not reach the folder.
const Route = "/segment"

func (to Target) create(ctx context.Context, files *storage.Files) (statestore.Draft, error) {
	if folder := statestore.Open(files, to.Folder); files.Driver() == nil || folder.Reaches(to.Token) {
		return folder.Create(ctx, to.Batch)
	}
	body, pipe := io.Pipe()
	d := &sentDraft{pipe: pipe}
	d.request.Go(func() error {
		defer body.Close()
		answer, err := files.Driver().Ask(ctx, http.MethodPost, Route, nil, body)
		if err == nil {
			defer answer.Close()
			err = json.NewDecoder(answer).Decode(&d.segment)
		}
		if err != nil {
			return fmt.Errorf("sending state of %s to the driver: %w", to.Folder, err)
		}
		return nil
	})
	return d, nil
}

// sentDraft streams to the driver.
type sentDraft struct {
	pipe    *io.PipeWriter
	request errgroup.Group
	segment statestore.Segment
}

func (d *sentDraft) Write(data []byte) (int, error) {
	n, err := d.pipe.Write(data)
	if err != nil {
		err = errors.Join(d.request.Wait(), err)
	}
	return n, err
}

func (d *sentDraft) Finish() (statestore.Segment, error) {
	d.pipe.Close()
	err := d.request.Wait()
	return d.segment, err
}

func (d *sentDraft) Discard() {
	d.pipe.CloseWithError(errors.New("the task has failed"))
	_ = d.request.Wait()
}

// Receiver is the driver's service on [Route]. It names each file itself.
type Receiver struct {
	Folder *statestore.Folder
	Batch  int64
}

// ServeHTTP takes one segment.
func (s Receiver) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	segment, err := s.receive(r)
	if err != nil {
		// An answer to a request that is still being sent may be lost, and the reason with it.
		_, _ = io.Copy(io.Discard, r.Body)
		storage.Refuse(w, err)
		return
	}
	_ = json.NewEncoder(w).Encode(segment) // the executor sees an answer that breaks off
}

func (s Receiver) receive(r *http.Request) (segment statestore.Segment, err error) {
	draft, err := s.Folder.Create(r.Context(), s.Batch)
	if err != nil {
		return segment, err
	}
	if _, err := io.Copy(draft, r.Body); err != nil {
		draft.Discard()
		return segment, err
	}
	return draft.Finish()
}

// Close has nothing to do: a segment that no commit names is swept.
func (Receiver) Close() {}
