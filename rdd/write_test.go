package rdd_test

import (
	"bufio"
	"bytes"
	"compress/gzip"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/klauspost/compress/zstd"

	"github.com/gamelan-dataflow/gamelan/rdd"
)

// writtenFiles returns the content of every file under dir, by its path from there.
func writtenFiles(t *testing.T, dir string) map[string]string {
	t.Helper()
	files := map[string]string{}
	err := filepath.WalkDir(dir, func(path string, entry fs.DirEntry, err error) error {
		if err != nil || entry.IsDir() {
			return err
		}
		data, err := os.ReadFile(path)
		if entry.Name() == "_SUCCESS" {
			data = nil
		}
		files[path[len(dir)+1:]] = string(data)
		return err
	})
	if err != nil {
		t.Fatal(err)
	}
	return files
}

func wantWritten(t *testing.T, dir string, want map[string]string) {
	t.Helper()
	if got := writtenFiles(t, dir); !maps.Equal(got, want) {
		t.Errorf("%s holds\n%q, want\n%q", dir, got, want)
	}
}

type writeLinesArgs struct {
	In, Out string
	Lines   []string
	Options []string
}

func namedWriteOptions(names []string) (opts []rdd.WriteOption) {
	for _, name := range names {
		opts = append(opts, map[string]rdd.WriteOption{
			"overwrite": rdd.Overwrite(), "append": rdd.Append(), "replace": rdd.ReplaceFolders(), "gzip": rdd.Gzip(), "zstd": rdd.Zstd(),
		}[name])
	}
	return opts
}

// writeLinesJob writes each of its lines as a part, or copies its input. The line "fail" fails.
var writeLinesJob = rdd.Define("write-lines", func(c *rdd.Context, a writeLinesArgs) (rdd.None, error) {
	lines := rdd.Parallelize(c, a.Lines, rdd.Partitions(max(1, len(a.Lines))))
	if a.In != "" {
		lines = rdd.ReadText(c, a.In)
	}
	return rdd.None{}, rdd.WriteText(rdd.TryMap(lines, func(line string) (string, error) {
		if line == "fail" {
			return "", errors.New("told to fail")
		}
		return line, nil
	}), a.Out, namedWriteOptions(a.Options)...)
})

func TestWriteOverwritesAllOrNothing(t *testing.T) {
	onBoth(t, func(t *testing.T, on rdd.RunOption) {
		dir := t.TempDir()
		write := func(lines string, opts ...rdd.RunOption) error {
			_, _, err := tryJob(t, writeLinesJob, writeLinesArgs{Out: dir + "/out", Lines: strings.Fields(lines)}, append(opts, on)...)
			return err
		}
		wantError(t, write("a fail"), "told to fail")
		wantWritten(t, dir, nil)

		five := map[string]string{"out/_SUCCESS": ""}
		for i, line := range "abcde" {
			five["out/part-0000"+strconv.Itoa(i)] = string(line) + "\n"
		}
		if err := write("a b c d e"); err != nil {
			t.Fatal(err)
		}
		if err := write("x"); !errors.Is(err, fs.ErrExist) {
			t.Errorf("a second write: %v", err)
		}
		wantError(t, write("x fail", rdd.Overwrite()), "told to fail")
		wantWritten(t, dir, five)

		if err := write("x y", rdd.Overwrite()); err != nil {
			t.Fatal(err)
		}
		wantWritten(t, dir, map[string]string{"out/_SUCCESS": "", "out/part-00000": "x\n", "out/part-00001": "y\n"})
	})
}

func TestWriteRefusesToOverwriteItsInput(t *testing.T) {
	dir := t.TempDir()
	t.Chdir(dir)
	if err := errors.Join(os.Mkdir("data", 0o777), os.WriteFile("data/a", []byte("a\n"), 0o666), os.Symlink("data", "link")); err != nil {
		t.Fatal(err)
	}
	for _, c := range [][3]string{
		{"data", "data", "an input"}, {dir + "/data/a", "./data/../data/", "an input"}, {"link", "data", "an input"},
		{"data", "link", "an input"}, {"d*/*", "data/a", "an input"}, {"data", ".", "the working folder"},
	} {
		_, err := writeLinesJob.Run(t.Context(), writeLinesArgs{In: c[0], Out: c[1]}, rdd.Overwrite())
		wantError(t, err, "cannot overwrite", c[2])
		wantWritten(t, dir+"/data", map[string]string{"a": "a\n"})
	}
}

func TestWriteAppendsToItsOwnInput(t *testing.T) {
	onBoth(t, func(t *testing.T, on rdd.RunOption) {
		out := t.TempDir() + "/out"
		runJob(t, writeLinesJob, writeLinesArgs{Out: out, Lines: []string{"a", "b"}, Options: []string{"append"}}, on)
		runJob(t, writeLinesJob, writeLinesArgs{In: out, Out: out, Options: []string{"append"}}, on, rdd.Overwrite())
		if got, want := slices.Sorted(maps.Values(writtenFiles(t, out))), []string{"", "a\n", "a\nb\n", "b\n"}; !slices.Equal(got, want) {
			t.Errorf("the files hold %q, want %q", got, want)
		}
	})
}

func TestWriteCompresses(t *testing.T) {
	for option, format := range map[string]struct {
		name string
		open func(io.Reader) (io.Reader, error)
	}{
		"gzip": {"part-00000.gz", func(r io.Reader) (io.Reader, error) { return gzip.NewReader(r) }},
		"zstd": {"part-00000.zst", func(r io.Reader) (io.Reader, error) { return zstd.NewReader(r, zstd.WithDecoderConcurrency(1)) }},
	} {
		for _, want := range []string{"", strings.Repeat("row ", 100_000) + "\n"} {
			dir := t.TempDir()
			lines := slices.DeleteFunc(strings.Split(want, "\n"), func(line string) bool { return line == "" })
			runJob(t, writeLinesJob, writeLinesArgs{Out: dir + "/packed", Lines: lines, Options: []string{option}}, rdd.Platform("local"))
			packed := writtenFiles(t, dir+"/packed")[format.name]
			r, err := format.open(strings.NewReader(packed))
			if err != nil {
				t.Fatal(err)
			}
			if got, err := io.ReadAll(r); err != nil || string(got) != want || packed == "" || len(packed) > 4000 {
				t.Errorf("%s: %d bytes hold %d (%v), want %d", option, len(packed), len(got), err, len(want))
			}
			runJob(t, writeLinesJob, writeLinesArgs{In: dir + "/packed", Out: dir + "/plain"}, rdd.Platform("local"))
			wantWritten(t, dir+"/plain", map[string]string{"_SUCCESS": "", "part-00000": want})
		}
	}
}

func TestWriteRefusesWrongOptions(t *testing.T) {
	t.Chdir(t.TempDir())
	for want, args := range map[string]writeLinesArgs{
		"only one of":             {Out: "out", Options: []string{"append", "overwrite"}},
		"needs rows with a field": {Out: "out", Options: []string{"replace"}},
		"path is empty":           {},
		"neither a local path":    {Out: "gs://bucket/out"},
		"names no one bucket":     {Out: "s3://"},
	} {
		_, err := writeLinesJob.Run(t.Context(), args)
		wantError(t, err, want, "write_test.go")
	}
	if left, _ := os.ReadDir("."); len(left) > 0 {
		t.Errorf("%v was made", left)
	}
}

type folderedRow struct {
	Day  string `gamelan:"folder=day"`
	Hour *int   `gamelan:"folder=hour"`
	Text string
}

// folderedFormat keeps a row's text as a line.
type folderedFormat struct{ w *bufio.Writer }

func (folderedFormat) Check() error      { return nil }
func (folderedFormat) Extension() string { return ".txt" }
func (folderedFormat) Close() error      { return nil }

func (folderedFormat) Begin(w *bufio.Writer) (rdd.RowWriter[folderedRow], error) {
	return folderedFormat{w}, nil
}

func (f folderedFormat) Write(row folderedRow) error {
	_, err := f.w.WriteString(row.Text + "\n")
	return err
}

func (folderedFormat) Decode(p *rdd.Piece, emit func(folderedRow)) error {
	data, err := io.ReadAll(io.NewSectionReader(p, 0, p.Size))
	for line := range bytes.Lines(data) {
		emit(folderedRow{Text: string(line[:len(line)-1])})
	}
	return err
}

type writeFoldersArgs struct {
	Out     string
	Rows    []folderedRow
	Options []string
}

// writeFoldersJob writes rows from one partition, and reads the output back.
var writeFoldersJob = rdd.Define("write-folders", func(c *rdd.Context, a writeFoldersArgs) ([]folderedRow, error) {
	rows := rdd.Parallelize(c, a.Rows, rdd.Partitions(1))
	if err := rdd.WriteAll(rdd.FileOutput(rows, a.Out, folderedFormat{}, namedWriteOptions(a.Options)...)); err != nil {
		return nil, err
	}
	return rdd.ReadFiles(c, a.Out, folderedFormat{}, rdd.Uncut()).Collect()
})

func TestWriteReplacesOnlyItsFolders(t *testing.T) {
	onBoth(t, func(t *testing.T, on rdd.RunOption) {
		out := t.TempDir() + "/out"
		runJob(t, writeFoldersJob, writeFoldersArgs{Out: out, Rows: []folderedRow{
			{"2", new(0), "a"}, {"1", new(0), "b"}, {"2", nil, "c"}, {"1", new(0), "d"}, {"2", new(0), "e"},
		}}, on)
		runJob(t, writeFoldersJob, writeFoldersArgs{out, []folderedRow{{"2", new(0), "f"}, {"3", new(7), "g"}}, []string{"replace"}}, on)
		wantWritten(t, out, map[string]string{
			"_SUCCESS": "", "day=1/hour=0/part-00000.txt": "b\nd\n", "day=2/hour=0/part-00000.txt": "f\n",
			"day=2/hour=__HIVE_DEFAULT_PARTITION__/part-00000.txt": "c\n", "day=3/hour=7/part-00000.txt": "g\n",
		})
	})
}

func TestWriteKeepsFolderValuesFromBecomingPaths(t *testing.T) {
	dir := t.TempDir()
	var rows []folderedRow
	for i, day := range []string{"", "..", "../../up", "/root", "a=b", "100%", "%2F", "a b+c", "*", "\x00\n", "\xff", "päivä", `c:\d`} {
		rows = append(rows, folderedRow{day, new(1), strconv.Itoa(i)})
	}
	got, _ := runJob(t, writeFoldersJob, writeFoldersArgs{Out: dir + "/out", Rows: rows}, rdd.Platform("local"))
	if len(got) != len(rows) {
		t.Fatalf("%d rows came back, of %d", len(got), len(rows))
	}
	for _, row := range got {
		if i, _ := strconv.Atoi(row.Text); row.Day != rows[i].Day {
			t.Errorf("%q came back as %q", rows[i].Day, row.Day)
		}
	}
	for name := range writtenFiles(t, dir) {
		if ok, _ := filepath.Match("out/day=*/hour=1/part-00000.txt", name); !ok && name != "out/_SUCCESS" {
			t.Errorf("%q was written", name)
		}
	}
	for day, want := range map[string]string{strings.Repeat("/", 90): "longer than 255", "__HIVE_DEFAULT_PARTITION__": "as NULL"} {
		_, err := writeFoldersJob.Run(t.Context(), writeFoldersArgs{Out: dir + "/bad", Rows: []folderedRow{{Day: day}}})
		wantError(t, err, "field Day", want)
	}
}

// openCounter fails if a task has two files open.
type openCounter struct {
	folderedFormat
	open *int
}

func (o openCounter) Begin(w *bufio.Writer) (rdd.RowWriter[folderedRow], error) {
	if *o.open++; *o.open > 1 {
		return nil, errors.New("two files are open")
	}
	return openCounter{folderedFormat{w}, o.open}, nil
}

func (o openCounter) Close() error { *o.open--; return nil }

var writeManyFoldersJob = rdd.Define("write-many-folders", func(c *rdd.Context, out string) (rdd.None, error) {
	rows := rdd.Map(rdd.Range(c, 150_000, rdd.Partitions(1)), func(n int64) folderedRow {
		return folderedRow{strconv.Itoa(int(n % 1500)), new(0), fmt.Sprintf("%099d", n)}
	})
	return rdd.None{}, rdd.WriteAll(rdd.FileOutput(rows, out, openCounter{open: new(int)}))
})

func TestWriteManyFoldersInLittleMemory(t *testing.T) {
	out := t.TempDir() + "/out"
	if _, report := runJob(t, writeManyFoldersJob, out, rdd.Platform("local"), rdd.Slots(1), rdd.Memory(16<<20)); report.SpillBytes == 0 {
		t.Error("nothing was spilled")
	}
	files := writtenFiles(t, out)
	for day := range 1500 {
		var want strings.Builder
		for n := day; n < 150_000; n += 1500 {
			fmt.Fprintf(&want, "%099d\n", n)
		}
		if files[fmt.Sprintf("day=%d/hour=0/part-00000.txt", day)] != want.String() {
			t.Fatalf("day %d has other rows, or another order", day)
		}
	}
}

var countLinesOfFilesJob = rdd.Define("count-lines-of-files", func(c *rdd.Context, in string) (int64, error) { return rdd.ReadText(c, in).Count() })

func TestManySmallFilesTakeFewTasks(t *testing.T) {
	// Two hundred links to one folder are far quicker to make than as many copies.
	dir, folder := t.TempDir(), t.TempDir()
	for i := range 1000 {
		err := os.WriteFile(fmt.Sprint(folder, "/", i), []byte("a\nb\n"), 0o666)
		if err == nil && i < 200 {
			err = os.Symlink(folder, fmt.Sprint(dir, "/", i))
		}
		if err != nil {
			t.Fatal(err)
		}
	}
	if lines, report := runJob(t, countLinesOfFilesJob, dir, rdd.Platform("local")); lines != 400_000 || report.Tasks > 64 {
		t.Errorf("%d lines in %d tasks, want 400000 in 64 at most", lines, report.Tasks)
	}
}
