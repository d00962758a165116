package stream_test

import (
	"context"
	"errors"
	"fmt"
	"os"
	"runtime"
	"slices"
	"testing"

	"github.com/gamelan-dataflow/gamelan/rdd"
	"github.com/gamelan-dataflow/gamelan/rdd/parquet"
	"github.com/gamelan-dataflow/gamelan/stream"
	"github.com/gamelan-dataflow/gamelan/table"
)

func TestEachFileIsTakenOnce(t *testing.T) {
	s := newSite(t)
	s.put("b", "x")
	s.put("_marker", "no")
	must(s.count())
	s.put("a/deep", "y", "x")
	must(0, os.Remove(s.path("in/b")))
	must(s.count(rdd.Overwrite()))
	must(0, os.RemoveAll(s.path("totals")))
	if p := must(s.count()); p.Batch != 3 || p.Bytes != 0 || p.Keys != 2 {
		t.Errorf("%+v", p)
	}
	s.expect("totals", "x=2", "y=1")
	s.expect("log", "x", "x", "y")

	s.put("b", "other")
	expectError(t, second(s.count()), "in/b has changed since the stream took it")
}

func TestAFileThatIsBeingWrittenWaits(t *testing.T) {
	if runtime.GOOS != "linux" {
		t.Skip("only Linux says whether a file is open for writing")
	}
	s := newSite(t)
	file := must(os.Create(s.path("in/slow")))
	must(file.WriteString("ha"))
	must(s.count())
	must(file.WriteString("lf\n"))
	must(0, file.Close())
	must(s.count())
	s.expect("log", "half")
}

func TestALostRecordIsNoticedFromTheFirstBatchOn(t *testing.T) {
	s := newSite(t)
	s.put("1", "a")
	must(s.count())
	must(0, os.Remove(s.path("state/_commit.json")))
	expectError(t, second(s.count()), "has lost its _commit.json")
	s.expect("log", "a")
}

// copying adds the lines of some path to log.
func (s site) copying(path string) func(*stream.Batch) error {
	return func(b *stream.Batch) error {
		return rdd.WriteText(stream.Files(b, "lines", s.path(path), rdd.ReadText), s.path("log"))
	}
}

func TestAnotherPathDoesNotTakeAFileAgain(t *testing.T) {
	s := newSite(t)
	s.put("a/b/1", "x")
	must(s.run(s.copying("in/a")))
	for _, path := range []string{"in", "in/*/*", "in/a/b", "in/a/b/*", "in/a/b/1"} {
		expectError(t, second(s.run(s.copying(path))), "would take them again")
	}
	must(s.run(s.copying("in/a/*/?")))
	must(0, os.Rename(s.path("in/a"), s.path("in/moved")))
	s.put("moved/2", "y")
	must(s.run(s.copying("in/moved")))
	s.expect("log", "x", "y")
}

func TestAReaderThatChangesItsPathIsRefused(t *testing.T) {
	s := newSite(t)
	s.put("1.txt", "a")
	expectError(t, second(s.run(func(b *stream.Batch) error {
		lines := stream.Files(b, "lines", s.path("in"), func(c *rdd.Context, path string, opts ...rdd.ReadOption) rdd.Dataset[string] {
			return rdd.ReadText(c, path+"/*.txt", opts...)
		})
		return rdd.WriteText(lines, s.path("log"))
	})), "files_test.go:", "cannot be kept to the new files")
	s.expect("log")
}

func TestAFollowerTakesOnlyWhatItsPathNames(t *testing.T) {
	for path, want := range map[string][]string{
		"in/1.txt":    {"1.txt"},
		"in/*.txt":    {"1.txt", "2.txt", "4.txt/in"},
		"in/**/*.txt": {"1.txt", "2.txt", "4.txt/in", "sub/5.txt"},
	} {
		s := newSite(t)
		s.put("1.txt", "1.txt")
		must(0, errors.Join(os.Mkdir(s.path("in/4.txt"), 0o777), os.Mkdir(s.path("other"), 0o777)))
		s.put("4.txt/in", "4.txt/in")
		job := stream.Define("counting", func(b *stream.Batch, _ rdd.None) error {
			others := stream.Files(b, "others", s.path("other"), rdd.ReadText)
			return errors.Join(s.copying(path)(b), rdd.WriteText(others, s.path("totals")))
		})
		stop := s.follow(func(ctx context.Context, config stream.Config) (stream.Progress, error) {
			return job.Run(ctx, rdd.None{}, config)
		})
		s.awaitIn("log", slices.DeleteFunc(slices.Clone(want), func(name string) bool { return name == "2.txt" || name == "sub/5.txt" })...)
		for _, name := range []string{"3.csv", "2.txt", "sub/5.txt"} {
			s.put(name, name)
		}
		// Later batches would have what was wrongly taken.
		for _, marks := range [][]string{{"a"}, {"a", "b"}} {
			s.put("../other/"+marks[len(marks)-1], marks[len(marks)-1])
			s.await(marks...)
		}
		s.awaitIn("log", want...)
		stop()
	}
}

type visit struct {
	Page  string `csv:"page" json:"page" parquet:"page"`
	Views int64  `csv:"views" json:"views" parquet:"views"`
}

func TestEveryFormatIsASource(t *testing.T) {
	schema := table.WithSchema(must(table.ParseSchema("page text, views bigint")))
	for name, format := range map[string]struct {
		write func(rdd.Dataset[visit], string, ...rdd.WriteOption) error
		read  func(*rdd.Context, string, ...rdd.ReadOption) rdd.Dataset[visit]
		table func(*rdd.Context, string, ...rdd.ReadOption) table.Table
	}{
		"csv":     {rdd.WriteCSV[visit], rdd.ReadCSV[visit], table.ReadCSV},
		"json":    {rdd.WriteJSONLines[visit], rdd.ReadJSONLines[visit], table.ReadJSONLines},
		"parquet": {parquet.Write[visit], parquet.Read[visit], table.ReadParquet},
	} {
		t.Run(name, func(t *testing.T) {
			s := newSite(t)
			run := func() {
				must(s.run(func(b *stream.Batch) error {
					rows := stream.Files(b, "rows", s.path("in"), format.read).
						Union(table.ToDataset[visit](stream.Files(b, "table", s.path("in"), format.table, schema)))
					return rdd.WriteText(rdd.Map(rows, func(v visit) string { return fmt.Sprint(v.Page, v.Views) }), s.path("log"))
				}))
			}
			run()
			for i := range int64(2) {
				must(collect(t, func(c *rdd.Context) ([]string, error) {
					return nil, format.write(rdd.Parallelize(c, []visit{{"p", i}}), s.path(fmt.Sprint("in/", i)))
				}))
				run()
				run()
			}
			s.expect("log", "p0", "p0", "p1", "p1")
		})
	}
}
