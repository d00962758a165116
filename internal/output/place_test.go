package output_test

import (
	"context"
	"errors"
	"io"
	"io/fs"
	"maps"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"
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
	return p.stageIn(output.New(storage.NewFiles("/")), writer, mode, contents...)
}

func (p place) stageIn(outputs *output.Outputs, writer string, mode output.Mode, contents ...string) (*attempt, error) {
	ctx := p.t.Context()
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
