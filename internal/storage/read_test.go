package storage_test

import (
	"bytes"
	"compress/gzip"
	"context"
	"errors"
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/klauspost/compress/zstd"

	"github.com/gamelan-dataflow/gamelan/internal/storage"
)

func listed(t *testing.T, name, content string) storage.File {
	t.Helper()
	path := filepath.Join(t.TempDir(), name)
	check(t, os.WriteFile(path, []byte(content), 0o666))
	files, err := storage.NewFiles("/").List(t.Context(), []string{path}, nil)
	check(t, err)
	return files[0]
}

func content(t *testing.T, files *storage.Files, f storage.File) (string, error) {
	r, err := files.Stream(t.Context(), f)
	if err != nil {
		return "", err
	}
	data, err := io.ReadAll(r)
	return string(data), errors.Join(err, r.Close())
}

func TestCompressedFiles(t *testing.T) {
	const text = "a\nb\n"
	var gzipped bytes.Buffer
	w := gzip.NewWriter(&gzipped)
	_, err := io.WriteString(w, text)
	check(t, errors.Join(err, w.Close()))
	encoder, err := zstd.NewWriter(nil)
	check(t, err)
	files := storage.NewFiles("/")
	for name, packed := range map[string]string{
		"x.gz":  gzipped.String(),
		"x.ZST": string(encoder.EncodeAll([]byte(text), nil)),
		"x.bz2": "\x42\x5a\x68\x39\x31\x41\x59\x26\x53\x59\x3c\x85\x41\x12\x00\x00\x01\x41\x00\x00\x10\x30\x00\x20\x00\x30\xcc\x0c\x7a\x82\x71\x77\x24\x53\x85\x09\x03\xc8\x54\x11\x20",
	} {
		for members := range 3 {
			if got, err := content(t, files, listed(t, name, strings.Repeat(packed, members))); err != nil || got != strings.Repeat(text, members) {
				t.Errorf("%d of %s joined read as %q: %v", members, name, got, err)
			}
		}
		for n := 1; n < 2*len(packed); n++ {
			_, err := content(t, files, listed(t, name, (packed + packed)[:n]))
			if n != len(packed) && (err == nil || !strings.Contains(err.Error(), name) || errors.Is(err, io.EOF) || errors.Is(err, io.ErrUnexpectedEOF)) {
				t.Errorf("%s cut to %d of %d bytes: %v", name, n, 2*len(packed), err)
			}
		}
		_, err := content(t, files, listed(t, name, "this is plain text"))
		wantError(t, err, name, "extension")
	}
}

func TestAChangedFileIsAnError(t *testing.T) {
	files := storage.NewFiles("/")
	for how, change := range map[string]func(path string) error{
		"cut":     func(path string) error { return os.Truncate(path, 1) },
		"grown":   func(path string) error { return os.Truncate(path, 9) },
		"removed": os.Remove,
		"replaced by its like": func(path string) error {
			info, _ := os.Stat(path)
			return errors.Join(os.WriteFile(path+"2", []byte("new"), 0o666), os.Chtimes(path+"2", info.ModTime(), info.ModTime()), os.Rename(path+"2", path))
		},
	} {
		f := listed(t, "input", "old")
		open, err := files.Open(t.Context(), f)
		check(t, errors.Join(err, change(f.Path)))
		data, err := io.ReadAll(open.Section(0, 100))
		if closeErr := open.Close(); how == "cut" || how == "grown" {
			wantError(t, err, "input has changed")
			wantError(t, closeErr, "input has changed")
		} else if string(data) != "old" {
			t.Errorf("%s: the open file read as %q: %v", how, data, err)
		}
		_, err = content(t, files, f)
		wantError(t, err, "input has changed")
	}
}

// cutWriter breaks the connection after an answer's first write.
type cutWriter struct{ http.ResponseWriter }

func (c cutWriter) Write(p []byte) (int, error) {
	_, _ = c.ResponseWriter.Write(p)
	_ = http.NewResponseController(c.ResponseWriter).Flush()
	panic(http.ErrAbortHandler)
}

func TestExecutorsReadThroughTheDriver(t *testing.T) {
	driver, routes := storage.NewFiles("/"), http.NewServeMux()
	driver.Routes(routes)
	var requests atomic.Int64
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		requests.Add(1)
		routes.ServeHTTP(cutWriter{w}, r)
	}))
	defer server.Close()
	executor := storage.NewExecutorFiles(func(ctx context.Context) (net.Conn, error) {
		return new(net.Dialer).DialContext(ctx, "tcp", server.Listener.Addr().String())
	})

	text := strings.Repeat("0123456789", 300_000)
	f := listed(t, "in \xff&put", text)
	if got, err := content(t, executor, f); got != text || err != nil || requests.Load() > 0 {
		t.Errorf("the very file took %d requests: %v", requests.Load(), err)
	}

	f.Version.Changed-- // what the executor has is now only a perfect copy
	_, err := content(t, executor, f)
	wantError(t, err, "not an input of this run")
	_, err = executor.Objects().Access(t.Context())
	wantError(t, err, "nothing on S3")

	driver.Offer([]storage.File{f})
	if got, err := content(t, executor, f); got != text || err != nil {
		t.Errorf("%d bytes came through the driver: %v", len(got), err)
	}
	check(t, os.Truncate(f.Path, 5))
	_, err = content(t, executor, f)
	if wantError(t, err, "has changed"); errors.Is(err, storage.ErrTransient) {
		t.Error("a change is taken for a passing fault")
	}
	server.Close()
	if _, err := content(t, executor, f); !errors.Is(err, storage.ErrTransient) {
		t.Errorf("without a driver: %v", err)
	}
}
