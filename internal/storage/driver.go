package storage

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/url"
	"slices"
	"strconv"

	"github.com/gamelan-dataflow/gamelan/internal/s3"
)

// Driver is an executor's way to its driver's HTTP routes.
type Driver struct{ client http.Client }

func newDriver(dial func(context.Context) (net.Conn, error)) *Driver {
	return &Driver{http.Client{Transport: &http.Transport{
		DialContext:         func(ctx context.Context, _, _ string) (net.Conn, error) { return dial(ctx) },
		DisableCompression:  true,
		MaxIdleConnsPerHost: 16,
		ReadBufferSize:      64 << 10,
		WriteBufferSize:     64 << 10,
	}}}
}

// Ask makes a request, and returns the answer's body. The error of a handler
// that called [Refuse] comes back with its text, and transient if it was.
func (d *Driver) Ask(ctx context.Context, method, route string, query url.Values, body io.Reader) (io.ReadCloser, error) {
	request, err := http.NewRequestWithContext(ctx, method, "http://driver"+route+"?"+query.Encode(), body)
	if err != nil {
		return nil, err
	}
	response, err := d.client.Do(request)
	if err != nil {
		return nil, fmt.Errorf("cannot reach the driver (%w): %s", ErrTransient, errors.Unwrap(err).Error())
	}
	if response.StatusCode == http.StatusOK {
		return response.Body, nil
	}
	defer response.Body.Close()
	text, _ := io.ReadAll(io.LimitReader(response.Body, 16<<10)) // a part of the reason is better than none
	if response.StatusCode == http.StatusServiceUnavailable {
		return nil, fmt.Errorf("on the driver (%w): %s", ErrTransient, text)
	}
	return nil, errors.New(string(text))
}

// Refuse answers an executor's request with an error.
func Refuse(w http.ResponseWriter, err error) {
	status := http.StatusConflict
	if errors.Is(err, ErrTransient) {
		status = http.StatusServiceUnavailable
	}
	w.WriteHeader(status)
	_, _ = io.WriteString(w, err.Error()) // an executor that has gone needs no reason
}

// Routes adds what a driver serves to its executors: the files that the run
// has listed, and its access to S3.
func (s *Files) Routes(mux *http.ServeMux) {
	mux.HandleFunc("GET /file", s.serveFile)
	mux.HandleFunc("GET /s3", s.serveAccess)
}

// Offer lets executors read files through the driver.
func (s *Files) Offer(files []File) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.driver == nil {
		s.unindexed = append(s.unindexed, files)
	}
	if slices.ContainsFunc(files, func(f File) bool { return s3.IsURL(f.Path) }) {
		s.usesS3.Store(true)
	}
}

// fileKey is what an executor names a file by. A path may be listed in several versions.
type fileKey struct {
	path              string
	modified, changed int64
}

func (s *Files) offered(key fileKey) *File {
	s.mu.Lock()
	defer s.mu.Unlock()
	// Most runs serve no file, and so never pay for the index.
	for _, files := range s.unindexed {
		for i, f := range files {
			if !s3.IsURL(f.Path) {
				s.index[fileKey{f.Path, f.Version.Modified, f.Version.Changed}] = &files[i]
			}
		}
	}
	s.unindexed = nil
	return s.index[key]
}

func (d *Driver) readRange(ctx context.Context, f File, from, to int64) (io.ReadCloser, error) {
	query := url.Values{"path": {f.Path}}
	for name, n := range map[string]int64{"modified": f.Version.Modified, "changed": f.Version.Changed, "from": from, "to": to} {
		query.Set(name, strconv.FormatInt(n, 10))
	}
	body, err := d.Ask(ctx, http.MethodGet, "/file", query, nil)
	if errors.Is(err, ErrTransient) {
		err = fmt.Errorf("reading %s: %w", f.Path, err)
	}
	return body, err
}

func (s *Files) serveFile(w http.ResponseWriter, r *http.Request) {
	query := r.URL.Query()
	number := func(name string) int64 {
		n, _ := strconv.ParseInt(query.Get(name), 10, 64) // zero names no file, and no more than its bytes
		return n
	}
	f := s.offered(fileKey{query.Get("path"), number("modified"), number("changed")})
	if f == nil {
		Refuse(w, fmt.Errorf("%s is not an input of this run", query.Get("path")))
		return
	}
	file, err := openLocal(*f)
	if err != nil {
		Refuse(w, err)
		return
	}
	defer file.Close()
	from := min(max(number("from"), 0), f.Size)
	to := min(max(number("to"), from), f.Size)
	w.Header().Set("Content-Length", strconv.FormatInt(to-from, 10))
	// Bytes are sent only once they are known to be the listed file's. An answer
	// that ends early is asked for again, and is then refused with the reason.
	for buf, first := make([]byte, min(to-from, 256<<10)), true; from < to; first = false {
		chunk := buf[:min(int64(len(buf)), to-from)]
		if _, err = file.ReadAt(chunk, from); err == nil {
			err = file.verify()
		}
		if err != nil && first {
			w.Header().Del("Content-Length")
			Refuse(w, err)
		} else if err == nil {
			_, err = w.Write(chunk)
		}
		if from += int64(len(chunk)); err != nil {
			return
		}
	}
}

func (d *Driver) access(ctx context.Context) (access s3.Access, err error) {
	body, err := d.Ask(ctx, http.MethodGet, "/s3", nil, nil)
	if err != nil {
		return access, err
	}
	defer body.Close()
	if json.NewDecoder(body).Decode(&access) != nil {
		return access, fmt.Errorf("the driver's answer about S3 broke off (%w)", ErrTransient)
	}
	return access, nil
}

func (s *Files) serveAccess(w http.ResponseWriter, r *http.Request) {
	if !s.usesS3.Load() {
		Refuse(w, errors.New("this run has named nothing on S3"))
		return
	}
	access, err := s.objects.Access(r.Context())
	if err != nil {
		Refuse(w, err)
		return
	}
	_ = json.NewEncoder(w).Encode(access) // the executor sees an answer that breaks off
}
