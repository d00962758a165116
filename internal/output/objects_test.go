package output_test

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"path"
	"regexp"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/gamelan-dataflow/gamelan/internal/output"
	"github.com/gamelan-dataflow/gamelan/internal/storage"
)

func TestS3ReadersObeyTheManifest(t *testing.T) {
	p := onS3(t)
	check(t, p.write("1", output.Create, "k=1/a"))
	p.put("out/part-00009", "stray")
	p.put("out/k=1/part-00009", "stray")
	p.put("out/k=2/part-00009", "stray")
	for _, name := range []string{"out", "out/", "out/k=1", "out/*/part-*", "**", "o*"} {
		p.wantRead(name, "k=1/a")
	}
	p.wantRead("out/k=2")
	p.wantRead("out/part-00009")

	inner := output.New(storage.NewFiles("/")).Write(output.Spec{Path: p.out() + "/k=1", Writer: "2", Mode: output.Overwrite})
	if _, err := inner.Check(t.Context(), inputs()); !strings.Contains(fmt.Sprint(err), "ReplaceFolders") {
		t.Errorf("a write inside the output: %v", err)
	}
	for manifest, want := range map[string]string{`{"gamelan":2,"parts":7}`: "format version 2", `{"gamelan":1,"par`: "damaged"} {
		p.put("out/_SUCCESS", manifest)
		if _, err := read(t.Context(), p.out()); !strings.Contains(fmt.Sprint(err), want) {
			t.Errorf("%s: %v", manifest, err)
		}
	}
}

func isManifestPut(r *http.Request) bool {
	return r.Method == http.MethodPut && strings.HasSuffix(r.URL.Path, "/_SUCCESS")
}

func TestS3DriverKilledInItsCommit(t *testing.T) {
	p := onS3(t)
	ctx, kill := context.WithCancel(t.Context())
	p.server.Intercept(t, func(w http.ResponseWriter, r *http.Request, server http.Handler) {
		if isManifestPut(r) && ctx.Err() == nil {
			kill()
			panic(http.ErrAbortHandler)
		}
		server.ServeHTTP(w, r)
	})
	killed := p.staged("1", output.Create, "dead", "k=1/dead")
	if err := killed.Commit(ctx, killed.parts, inputs()); !errors.Is(err, context.Canceled) {
		t.Fatal(err)
	}
	for _, name := range []string{"out", "out/k=1", "out/part-*", "**/part-*"} {
		p.wantRead(name)
	}
	check(t, p.write("2", output.Create, "a"))
	p.wantStored("a")
	if err := killed.finish(); err == nil {
		t.Error("the killed write went on to commit")
	}
	p.wantStored("a")
}

func TestS3AppendOustsOnlyALapsedWrite(t *testing.T) {
	p := onS3(t)
	var lapsed atomic.Pointer[regexp.Regexp]
	p.server.Intercept(t, func(w http.ResponseWriter, r *http.Request, server http.Handler) {
		if lapsed.Load() == nil || !r.URL.Query().Has("list-type") {
			server.ServeHTTP(w, r)
			return
		}
		listing := httptest.NewRecorder()
		server.ServeHTTP(listing, r)
		_, _ = w.Write(lapsed.Load().ReplaceAll(listing.Body.Bytes(), []byte("${1}2001")))
	})
	dead, alive := p.staged("1", output.Append, "dead"), p.staged("2", output.Append, "a")
	lapsed.Store(regexp.MustCompile(`(` + storage.LeasePrefix + storage.TagOf("/"+dead.parts[0].Name) + `</Key>.*?<LastModified>)\d{4}`))
	check(t, errors.Join(p.write("3", output.Append, "b"), alive.finish()))
	p.wantStored("a", "b")
	if err := dead.finish(); !strings.Contains(fmt.Sprint(err), "another job has written") {
		t.Errorf("the lapsed write ended in %v", err)
	}
}

func TestS3AnswersAreLost(t *testing.T) {
	p := onS3(t)
	check(t, p.write("1", output.Create, "a"))
	var seen sync.Map
	p.server.Intercept(t, func(w http.ResponseWriter, r *http.Request, server http.Handler) {
		if _, again := seen.LoadOrStore(r.Method+r.URL.String(), true); !again && (r.Method == http.MethodPost || r.Method == http.MethodPut) {
			server.ServeHTTP(httptest.NewRecorder(), r)
			panic(http.ErrAbortHandler)
		}
		server.ServeHTTP(w, r)
	})
	check(t, p.write("2", output.Append, "b"))
	p.wantRead("out", "a", "b")
	p.wantStored("a", "b")
}

func TestS3Listing(t *testing.T) {
	p := onS3(t)
	for _, name := range []string{"in/a[1].csv", "in/_SUCCESS", "in/.x.crc", "in/_tmp/x.csv", "in/k=1/b c+%.csv", "in/k=2/c.txt", "inner/d.csv"} {
		p.put(name, path.Base(name))
	}
	p.wantRead("in", "a[1].csv", "b c+%.csv", "c.txt")
	p.wantRead("in/a[1].csv", "a[1].csv")
	p.wantRead("**/*.csv", "a[1].csv", "b c+%.csv", "d.csv")
	p.wantRead("in/{k=2,k=3}", "c.txt")
	p.wantRead("i")
	p.wantRead("in/*.json")

	p.server.Intercept(t, func(w http.ResponseWriter, r *http.Request, server http.Handler) {
		if strings.Contains(r.URL.Query().Get("prefix"), "k=1") || r.URL.Query().Has("prefix") && r.URL.Query().Get("delimiter") == "" {
			t.Errorf("a pruned folder was listed: %s", r.URL)
		}
		server.ServeHTTP(w, r)
	})
	files := storage.NewFiles("/")
	listed, err := files.List(t.Context(), []string{p.dir + "/in"}, func(_, value string) bool { return value == "2" })
	if err != nil || len(listed) != 2 || !slices.Equal(listed[1].Folders, []storage.KeyValue{{Key: "k", Value: "2"}}) {
		t.Fatalf("listed %v: %v", listed, err)
	}

	file, err := files.Open(t.Context(), listed[1])
	check(t, err)
	tail := make([]byte, 9)
	if n, err := file.ReadAt(tail, 2); string(tail[:n]) != "txt" || !errors.Is(err, io.EOF) {
		t.Errorf("read %q: %v", tail[:n], err)
	}
	p.put("in/k=2/c.txt", "other")
	if _, err := file.ReadAt(tail, 0); !strings.Contains(fmt.Sprint(err), "c.txt has changed") {
		t.Errorf("reading a changed object: %v", err)
	}
}
