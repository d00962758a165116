package output_test

import (
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"maps"
	"net/http"
	"net/http/httptest"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/gamelan-dataflow/gamelan/internal/output"
	"github.com/gamelan-dataflow/gamelan/internal/s3/s3test"
	"github.com/gamelan-dataflow/gamelan/internal/storage"
)

// place is a folder on a disk or on S3, with the output "out" in it.
type place struct {
	t      *testing.T
	dir    string
	server *s3test.Server
}

func onS3(t *testing.T) place {
	server := s3test.Use(t)
	return place{t, server.Folder(), server}
}

func onBoth(t *testing.T, test func(*testing.T, place)) {
	t.Run("disk", func(t *testing.T) { test(t, place{t: t, dir: t.TempDir()}) })
	t.Run("s3", func(t *testing.T) { test(t, onS3(t)) })
}

func (p place) out() string { return p.dir + "/out" }

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func (p place) put(name, content string) {
	if name = p.dir + "/" + name; p.server != nil {
		p.server.Put(p.t, name, content)
	} else {
		check(p.t, errors.Join(os.MkdirAll(path.Dir(name), 0o777), os.WriteFile(name, []byte(content), 0o666)))
	}
}

// wantStored checks all that any program can find in the place, beside one _SUCCESS.
func (p place) wantStored(want ...string) {
	p.t.Helper()
	stored := map[string]string{}
	if p.server != nil {
		stored = p.server.Objects(p.t, p.dir)
		for _, key := range p.server.Uploads(p.t, p.dir) {
			stored[key] = "an unfinished upload"
		}
	} else {
		check(p.t, filepath.WalkDir(p.dir, func(name string, entry fs.DirEntry, err error) error {
			if data, _ := os.ReadFile(name); err == nil && (!entry.IsDir() || strings.HasPrefix(entry.Name(), ".")) {
				stored[name[len(p.dir)+1:]] = string(data)
			}
			return err
		}))
	}
	delete(stored, "out/_SUCCESS")
	if got := slices.Sorted(maps.Values(stored)); !slices.Equal(got, want) {
		p.t.Errorf("the place holds %q, want the contents %q", stored, want)
	}
}

// read returns the sorted contents of the files that a job would read.
func read(ctx context.Context, paths ...string) (contents []string, err error) {
	files := storage.NewFiles("/")
	defer files.Close()
	listed, err := files.List(ctx, paths, nil)
	for _, f := range listed {
		r, err := files.Stream(ctx, f)
		if err != nil {
			return nil, err
		}
		data, err := io.ReadAll(r)
		if err := errors.Join(err, r.Close()); err != nil {
			return nil, err
		}
		contents = append(contents, string(data))
	}
	slices.Sort(contents)
	return contents, err
}

// wantRead checks what a job reads from a path in the place. No contents mean no such path.
func (p place) wantRead(name string, want ...string) {
	p.t.Helper()
	got, err := read(p.t.Context(), p.dir+"/"+name)
	if len(want) == 0 && !errors.Is(err, fs.ErrNotExist) || len(want) > 0 && (err != nil || !slices.Equal(got, want)) {
		p.t.Errorf("%s reads as %q (%v), want %q", name, got, err, want)
	}
}

// attempt is one life of a driver, and its tasks.
type attempt struct {
	output.Write
	ctx   context.Context
	parts []output.Part
}

func inputs(paths ...string) output.Kept {
	return output.Kept{WorkingFolder: "/", Inputs: slices.Values(paths)}
}

// stage begins a write and stages a part for each content, twice over as if a
// task had lost a race. A content such as "k=1/x" goes to the folder k=1.
func (p place) stage(writer string, mode output.Mode, contents ...string) (*attempt, error) {
	ctx, outputs := p.t.Context(), output.New(storage.NewFiles("/"))
	spec := output.Spec{Path: p.out(), Writer: writer, Mode: mode, Partitions: len(contents)}
	a := &attempt{Write: outputs.Write(spec), ctx: ctx}
	if committed, err := a.Check(ctx, inputs()); err != nil || committed {
		return nil, errors.Join(err, a.Close(ctx))
	}
	if err := a.Begin(ctx); err != nil {
		return nil, err
	}
	for i, content := range contents {
		folder, _ := path.Split(content)
		for _, text := range []string{"a loser's", content} {
			w, err := outputs.Create(ctx, spec, i, folder)
			if err != nil {
				return nil, err
			}
			_, writeErr := io.WriteString(w, text)
			part, err := w.Finish()
			if err := errors.Join(writeErr, err); err != nil {
				return nil, errors.Join(err, a.Close(ctx))
			}
			a.parts = append(a.parts[:i], part)
		}
	}
	return a, nil
}

func (a *attempt) commit() error { return a.Commit(a.ctx, a.parts, inputs()) }
func (a *attempt) finish() error { return errors.Join(a.commit(), a.Close(a.ctx)) }

func (p place) staged(writer string, mode output.Mode, contents ...string) *attempt {
	p.t.Helper()
	a, err := p.stage(writer, mode, contents...)
	check(p.t, err)
	return a
}

func (p place) write(writer string, mode output.Mode, contents ...string) error {
	a, err := p.stage(writer, mode, contents...)
	if a == nil {
		return err
	}
	return a.finish()
}

func TestModes(t *testing.T) {
	onBoth(t, func(t *testing.T, p place) {
		p.put("outer", "beside")
		first := p.staged("1", output.Create, "", "k=1/a", "k=2/b")
		p.wantRead("out")
		p.wantRead("**", "beside")
		check(t, first.finish())
		p.wantRead("out", "", "k=1/a", "k=2/b")
		if err := p.write("2", output.Create, "x"); !errors.Is(err, fs.ErrExist) {
			t.Errorf("a second write: %v", err)
		}
		check(t, p.write("3", output.Append, "k=1/c", "k=10/d"))
		p.wantRead("out/k=1", "k=1/a", "k=1/c")
		check(t, p.write("4", output.ReplaceFolders, "k=1/e", "k=3/f"))
		p.wantRead("out/k=*/part-*", "k=1/e", "k=10/d", "k=2/b", "k=3/f")
		p.wantStored("", "beside", "k=1/e", "k=10/d", "k=2/b", "k=3/f")

		check(t, p.staged("5", output.Overwrite, "failed").Close(t.Context()))
		p.wantStored("", "beside", "k=1/e", "k=10/d", "k=2/b", "k=3/f")
		check(t, p.write("6", output.Overwrite, "g"))
		p.wantRead("out", "g")
		p.wantStored("beside", "g")
	})
}

func TestAnotherProgramsFolder(t *testing.T) {
	onBoth(t, func(t *testing.T, p place) {
		p.put("out/k=1/data", "one")
		p.put("out/k=2/data", "two")
		p.put("out/.data.crc", "marker")
		p.put("out/_SUCCESS", `{"name": "another committer"}`)
		a := p.staged("1", output.ReplaceFolders, "k=1/new")
		p.wantRead("out", "one", "two")
		check(t, a.finish())
		p.wantRead("out", "k=1/new", "two")
		p.wantStored("k=1/new", "marker", "two")
		check(t, p.write("2", output.Overwrite, "x"))
		p.wantStored("x")
	})
}

func TestAnInputIsNotReplaced(t *testing.T) {
	onBoth(t, func(t *testing.T, p place) {
		p.put("out/k=1/data", "one")
		keep := inputs(p.out() + "/k=1/data")
		overwrite := output.New(storage.NewFiles("/")).Write(output.Spec{Path: p.out(), Writer: "1", Mode: output.Overwrite})
		_, overwriteErr := overwrite.Check(t.Context(), keep)
		same := p.staged("2", output.ReplaceFolders, "k=1/new")
		for _, err := range []error{overwriteErr, same.Commit(t.Context(), same.parts, keep)} {
			if !strings.Contains(fmt.Sprint(err), "an input of this write") {
				t.Errorf("replacing an input: %v", err)
			}
		}
		other := p.staged("3", output.ReplaceFolders, "k=2/new")
		check(t, errors.Join(same.Close(t.Context()), other.Commit(t.Context(), other.parts, keep), other.Close(t.Context())))
		p.wantStored("k=2/new", "one")
	})
}

func TestARestartedDriverWritesOnce(t *testing.T) {
	onBoth(t, func(t *testing.T, p place) {
		p.staged("1", output.Create, "dead") // dies before its commit
		check(t, p.staged("1", output.Create, "a").commit())
		check(t, p.staged("2", output.Append, "b").commit())
		check(t, p.write("3", output.Append, "c"))
		for writer, mode := range map[string]output.Mode{"1": output.Create, "2": output.Append} {
			if again, err := p.stage(writer, mode, "twice"); again != nil || err != nil {
				t.Errorf("write %s was not recognised: %v", writer, err)
			}
		}
		p.wantRead("out", "a", "b", "c")
		p.wantStored("a", "b", "c")
	})
}

func TestWritesAtOnceNeverMix(t *testing.T) {
	for name, mode := range map[string]output.Mode{"create": output.Create, "overwrite": output.Overwrite, "append": output.Append} {
		t.Run(name, func(t *testing.T) {
			onBoth(t, func(t *testing.T, p place) {
				writers := []string{"a", "b", "c"}
				errs := make([]error, len(writers))
				var attempts []*attempt
				for _, w := range writers {
					attempts = append(attempts, p.staged(w, mode, w+"1", w+"2"))
				}
				var racing sync.WaitGroup
				for i, a := range attempts {
					racing.Go(func() { errs[i] = a.finish() })
				}
				racing.Wait()
				got, err := read(t.Context(), p.out())
				check(t, err)
				p.wantStored(got...)
				if mode == output.Append {
					check(t, errors.Join(errs...))
					p.wantRead("out", "a1", "a2", "b1", "b2", "c1", "c2")
				} else if len(got) != 2 || got[0][0] != got[1][0] || errs[got[0][0]-'a'] != nil {
					t.Errorf("the output is %q, and the writes ended in %v", got, errs)
				}
				if won := slices.DeleteFunc(errs, func(err error) bool { return err != nil }); mode == output.Create && len(won) != 1 {
					t.Errorf("%d writes made the output", len(won))
				}
			})
		})
	}
}

func TestReadersSeeOneVersion(t *testing.T) {
	onBoth(t, func(t *testing.T, p place) {
		version := func(n string) []string { return []string{"k=1/" + n, "k=2/" + n, "k=3/" + n} }
		var done atomic.Bool
		var writing sync.WaitGroup
		defer writing.Wait()
		check(t, p.write("first", output.Create, version("0")...))
		writing.Go(func() {
			defer done.Store(true)
			for i, mode := range slices.Repeat([]output.Mode{output.Append, output.ReplaceFolders, output.Append, output.Overwrite}, 2) {
				if err := p.write(fmt.Sprint(i), mode, version(fmt.Sprint(i+1))...); err != nil {
					t.Error(err)
				}
			}
		})
		for last := false; !last; {
			last = done.Load()
			got, err := read(t.Context(), p.out())
			if err != nil && (last || !strings.Contains(err.Error(), "has changed")) {
				t.Fatal(err)
			}
			for _, content := range got {
				for _, sibling := range version(path.Base(content)) {
					if !slices.Contains(got, sibling) {
						t.Fatalf("a reader saw %q", got)
					}
				}
			}
		}
	})
}

func TestAnOutputSetAsideIsPutBack(t *testing.T) {
	p := place{t: t, dir: t.TempDir()}
	check(t, p.write("1", output.Create, "old"))
	// Where folders cannot be exchanged, a commit may be killed between two renames.
	aside := strings.TrimSuffix(output.Spec{Path: p.out()}.Staging(), "-") + ".old"
	check(t, os.Rename(p.out(), aside))
	check(t, p.write("2", output.Append, "new"))
	p.wantStored("new", "old")
}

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
