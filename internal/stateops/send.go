package stateops

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"

	"golang.org/x/sync/errgroup"

	"github.com/gamelan-dataflow/gamelan/internal/statestore"
	"github.com/gamelan-dataflow/gamelan/internal/storage"
)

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
