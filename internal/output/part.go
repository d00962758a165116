package output

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"os"
	"path/filepath"

	"golang.org/x/sync/errgroup"

	"github.com/gamelan-dataflow/gamelan/internal/s3"
	"github.com/gamelan-dataflow/gamelan/internal/storage"
)

func newName() string { return rand.Text() }

// diskPart is a file in a write's staging folder.
type diskPart struct {
	spec Spec
	file *os.File
	part Part
}

func createDiskPart(spec Spec, name string) (*diskPart, error) {
	part := Part{Name: name, Staged: newName()}
	file, err := os.OpenFile(filepath.Join(spec.Staging(), part.Staged), os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o666)
	return &diskPart{spec, file, part}, err
}

func (p *diskPart) Write(data []byte) (int, error) {
	n, err := p.file.Write(data)
	p.part.Size += int64(n)
	return n, err
}

// Finish puts data that replaces older data on the disk, so that a power cut
// cannot take both.
func (p *diskPart) Finish() (Part, error) {
	var err error
	if _, statErr := os.Lstat(p.spec.Path); statErr == nil && (p.spec.Mode == Overwrite || p.spec.Mode == ReplaceFolders) {
		err = p.file.Sync()
	}
	return p.part, errors.Join(err, p.file.Close())
}

func (p *diskPart) Discard() {
	p.file.Close()
	os.Remove(p.file.Name())
}

// sentPart streams to the driver, which stages it on its own disk.
type sentPart struct {
	pipe    *io.PipeWriter
	request errgroup.Group
	part    Part
}

func sendPart(ctx context.Context, driver *storage.Driver, spec Spec, name string) *sentPart {
	body, pipe := io.Pipe()
	p := &sentPart{pipe: pipe, part: Part{Name: name}}
	p.request.Go(func() error {
		defer body.Close()
		answer, err := driver.Ask(ctx, http.MethodPost, "/part", url.Values{"writer": {spec.Writer}}, body)
		if err == nil {
			defer answer.Close()
			var staged []byte
			staged, err = io.ReadAll(answer)
			p.part.Staged = string(staged)
		}
		if err != nil {
			return fmt.Errorf("sending a part of %s to the driver: %w", spec.Path, err)
		}
		return nil
	})
	return p
}

func (p *sentPart) Write(data []byte) (int, error) {
	n, err := p.pipe.Write(data)
	if p.part.Size += int64(n); err != nil {
		// The request knows why it stopped reading.
		if cause := p.request.Wait(); cause != nil {
			err = cause
		}
	}
	return n, err
}

func (p *sentPart) Finish() (Part, error) {
	p.pipe.Close()
	err := p.request.Wait()
	return p.part, err
}

func (p *sentPart) Discard() {
	p.pipe.CloseWithError(errors.New("the task has failed"))
	_ = p.request.Wait()
}

// Routes adds what a driver serves to its executors: it takes the parts of the
// writes that are open. It chooses each file's name itself.
func (o *Outputs) Routes(mux *http.ServeMux) {
	mux.HandleFunc("POST /part", func(w http.ResponseWriter, r *http.Request) {
		part, err := o.receive(r.URL.Query().Get("writer"), r.Body)
		if err != nil {
			// An answer to a request that is still being sent may be lost, and the reason with it.
			_, _ = io.Copy(io.Discard, r.Body)
			storage.Refuse(w, err)
			return
		}
		_, _ = io.WriteString(w, part.Staged) // the executor sees an answer that breaks off
	})
}

func (o *Outputs) receive(writer string, content io.Reader) (Part, error) {
	spec, ok := o.open.Load(writer)
	if !ok {
		return Part{}, fmt.Errorf("the write %s is not open", writer)
	}
	file, err := createDiskPart(spec.(Spec), "")
	if err != nil {
		return Part{}, err
	}
	if _, err := io.Copy(file, content); err != nil {
		file.Discard()
		return Part{}, err
	}
	return file.Finish()
}

// objectPart is uploaded to its final name, where it stays unseen until the
// driver completes the upload.
type objectPart struct {
	*s3.Upload
	name string
}

func (p objectPart) Finish() (Part, error) {
	pending, err := p.Upload.Finish()
	return Part{Name: p.name, Size: pending.Size, Staged: pending.ID, Chunks: pending.ETags}, err
}
