package storage_test

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"testing"

	"github.com/gamelan-dataflow/gamelan/internal/storage"
)

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func wantError(t *testing.T, err error, parts ...string) {
	t.Helper()
	for _, part := range parts {
		if !strings.Contains(fmt.Sprint(err), part) {
			t.Errorf("the error lacks %q: %v", part, err)
		}
	}
}

// folderWith makes a folder of files, each of which holds its name.
func folderWith(t *testing.T, names ...string) string {
	dir := t.TempDir()
	for _, name := range names {
		path := filepath.Join(dir, name)
		check(t, errors.Join(os.MkdirAll(filepath.Dir(path), 0o777), os.WriteFile(path, []byte(name), 0o666)))
	}
	return dir
}

func TestList(t *testing.T) {
	dir := folderWith(t, "in/_SUCCESS", "in/.x.crc", "in/a[1].csv", "in/a1.csv", "in/_tmp/b.csv", "in/sub/c.csv", "in/sub/deep/d.txt", "top.csv")
	check(t, errors.Join(os.Symlink("in/sub", dir+"/link"), os.Mkdir(dir+"/empty", 0o777)))
	for paths, want := range map[string]string{
		"in":                 "in/a1.csv in/a[1].csv in/sub/c.csv in/sub/deep/d.txt",
		"in/a[1].csv":        "in/a[1].csv",
		"in/a[0-9].csv":      "in/a1.csv",
		"in/**/*.csv":        "in/a1.csv in/a[1].csv in/sub/c.csv",
		"in/sub/**":          "in/sub/c.csv in/sub/deep/d.txt",
		"./in/../t*.csv":     "top.csv",
		"{top,in/sub/c}.csv": "in/sub/c.csv top.csv",
		"in/_tmp":            "in/_tmp/b.csv",
		"in/_*/*":            "in/_tmp/b.csv",
		"*/_tmp/*":           "in/_tmp/b.csv",
		"link/":              "link/c.csv link/deep/d.txt",
		"empty":              "",
		"top.csv in/sub/c.csv in/sub " + dir + "/top.csv": "top.csv in/sub/c.csv in/sub/deep/d.txt",
	} {
		files, err := storage.NewFiles(dir).List(t.Context(), strings.Fields(paths), nil)
		var got []string
		for _, f := range files {
			got = append(got, strings.TrimPrefix(f.Path, dir+"/"))
		}
		if err != nil || strings.Join(got, " ") != want {
			t.Errorf("%s lists as %q (%v), want %s", paths, got, err, want)
		}
	}
}

func TestListRefuses(t *testing.T) {
	dir := folderWith(t, "in/_SUCCESS", "loop/a", "odd/a")
	check(t, errors.Join(os.Symlink(".", dir+"/loop/back"), syscall.Mkfifo(dir+"/odd/pipe", 0o666)))
	list := func(path string) error {
		_, err := storage.NewFiles(dir).List(t.Context(), []string{path}, nil)
		return err
	}
	for _, path := range []string{"missing", "in/*", "missing/*.csv", "**/*.json"} {
		if err := list(path); !errors.Is(err, fs.ErrNotExist) || !strings.Contains(err.Error(), path) {
			t.Errorf("%s: %v", path, err)
		}
	}
	for path, want := range map[string]string{
		"loop": "links back", "odd": "odd/pipe is a pipe", "": "empty", "in/[": "in/[", "https://host/a": "neither", "s3://b*/a": "no one bucket",
	} {
		wantError(t, list(path), want)
	}
}

func TestListPrunesFoldersUnread(t *testing.T) {
	dir := folderWith(t, "y=1/city=a%2Fb/f", "y=1/city=100%/k=v", "y=2/f")
	check(t, syscall.Mkfifo(dir+"/y=2/pipe", 0o666)) // which a listing would refuse
	keep := func(key, value string) bool { return key != "y" || value == "1" }
	want := []string{"[{y 1} {city 100%}]", "[{y 1} {city a/b}]"}
	for path, want := range map[string][]string{".": want, "**": want, "*/*/*": want, "y=1": want, "y=2": nil, "y=2/*": nil, "*/f": nil} {
		files, err := storage.NewFiles(dir).List(t.Context(), []string{path}, keep)
		var got []string
		for _, f := range files {
			got = append(got, fmt.Sprint(f.Folders))
		}
		if err != nil || !slices.Equal(got, want) {
			t.Errorf("%s has the folders %q (%v), want %q", path, got, err, want)
		}
	}
}

func TestClaimsRemoveOnlyWhatIsStale(t *testing.T) {
	dir := folderWith(t, "p-stale/part", "other/part")
	live, err := storage.ClaimFolder(dir, "p-", "live", 0o700)
	check(t, err)
	earlier, err := storage.ClaimFolder(dir, "p-", "mine", 0o700)
	check(t, err)
	check(t, os.WriteFile(earlier.Path+"/part", nil, 0o666))
	later, err := storage.ClaimFolder(dir, "p-", "mine", 0o700)
	check(t, err)
	earlier.Release()
	want := func(pattern string, names ...string) {
		t.Helper()
		if got, _ := fs.Glob(os.DirFS(dir), pattern); !slices.Equal(got, names) {
			t.Errorf("%s matches %q, want %q", pattern, got, names)
		}
	}
	want("*", "other", "p-live", "p-mine")
	want("*/part", "other/part")
	live.Release()
	later.Release()
	want("*", "other")
}
