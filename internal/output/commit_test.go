package output_test

import (
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"net"
	"net/http"
	"net/http/httptest"
	"os"
	"path"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/gamelan-dataflow/gamelan/internal/output"
	"github.com/gamelan-dataflow/gamelan/internal/storage"
)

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

func TestARestartedDriverWritesOnceBesideAStream(t *testing.T) {
	onBoth(t, func(t *testing.T, p place) {
		check(t, p.write("job", output.Append, "a"))
		for _, batch := range []string{"b", "c"} {
			outputs, hold := output.New(storage.NewFiles("/")), &output.Hold{Stream: "s", Admit: func(output.Spec) error { return nil }}
			outputs.Hold(hold)
			a, err := p.stageIn(outputs, batch, output.Append, batch)
			check(t, err)
			check(t, a.finish())
			check(t, outputs.Publish(t.Context(), hold.Writes[0]))
		}
		if again, err := p.stage("job", output.Append, "twice"); again != nil || err != nil {
			t.Errorf("the job's write was not recognised: %v", err)
		}
		p.wantRead("out", "a", "b", "c")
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

func TestTheDriverTakesPartsOfOpenWritesOnly(t *testing.T) {
	p := place{t: t, dir: t.TempDir()}
	driver, routes := output.New(storage.NewFiles("/")), http.NewServeMux()
	driver.Routes(routes)
	server := httptest.NewServer(routes)
	defer server.Close()
	executor := output.New(storage.NewExecutorFiles(func(ctx context.Context) (net.Conn, error) {
		return new(net.Dialer).DialContext(ctx, "tcp", server.Listener.Addr().String())
	}))
	send := func() (output.Part, error) {
		w, err := executor.Create(t.Context(), output.Spec{Path: "/nowhere/out", Writer: "1", Partitions: 1}, 0, "")
		check(t, err)
		_, _ = io.WriteString(w, "sent") // Finish has the same error
		return w.Finish()
	}
	write := driver.Write(output.Spec{Path: p.out(), Writer: "1", Partitions: 1})
	_, early := send()
	check(t, write.Begin(t.Context()))
	part, err := send()
	check(t, errors.Join(err, write.Commit(t.Context(), []output.Part{part}, inputs()), write.Close(t.Context())))
	_, late := send()
	if strings.Count(fmt.Sprint(early, late), "is not open") != 2 {
		t.Errorf("before the write: %v; after it: %v", early, late)
	}
	p.wantStored("sent")
}
