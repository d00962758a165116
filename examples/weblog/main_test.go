package main

import (
	"encoding/json"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/gamelan-dataflow/gamelan/rdd"
	"github.com/gamelan-dataflow/gamelan/rdd/rddtest"
)

func TestMain(m *testing.M) {
	rdd.Init()
	m.Run()
}

func linesUnder(t *testing.T, dir string) (lines []string) {
	t.Helper()
	parts, _ := filepath.Glob(filepath.Join(dir, "part-*"))
	for _, part := range parts {
		data, err := os.ReadFile(part)
		if err != nil {
			t.Fatal(err)
		}
		lines = slices.AppendSeq(lines, strings.Lines(string(data)))
	}
	return lines
}

func TestWeblog(t *testing.T) {
	out := t.TempDir()
	got := rddtest.Run(t, weblog, Args{In: "testdata/access.log", Out: out, Gap: 30 * time.Minute, Top: 2})
	if want := (Result{Hits: 6, Sessions: 4, BadLines: 3}); got != want {
		t.Errorf("got %+v, want %+v", got, want)
	}

	sessions := slices.Compact(slices.Sorted(slices.Values(linesUnder(t, out+"/sessions"))))
	if got, want := strings.Join(sessions, ""), `192.0.2.1,Firefox,2024-03-10T09:00:00Z,2024-03-10T09:30:00Z,/,2,1500
192.0.2.1,Firefox,2024-03-10T10:00:01Z,2024-03-10T10:00:01Z,/docs,1,0
192.0.2.1,Safari,2024-03-10T09:10:00Z,2024-03-10T09:10:00Z,/about,1,70
198.51.100.7,"bot \""x\"", v2",2024-03-10T09:05:00Z,2024-03-10T09:06:00Z,/missing,2,50
host,agent,start,end,entry_page,hits,bytes
`; got != want {
		t.Errorf("sessions:\n%s\nwant:\n%s", got, want)
	}
	if got, want := strings.Join(linesUnder(t, out+"/pages"), ""), "page,views\n/docs,2\n/,1\n"; got != want {
		t.Errorf("pages: %q, want %q", got, want)
	}

	var bad []string
	for _, line := range linesUnder(t, out+"/bad") {
		var row rdd.BadRow
		if err := json.Unmarshal([]byte(line), &row); err != nil {
			t.Fatal(err)
		}
		row.File = filepath.Base(row.File)
		bad = append(bad, row.String())
	}
	if want := []string{
		`access.log:7: "\\x16\\x03\\x01" is not a request`,
		`access.log:8: "31/Feb/2024:09:00:00 +0000" is not a time`,
		`access.log:10: the line ends inside the request`,
	}; !slices.Equal(bad, want) {
		t.Errorf("bad lines: %q, want %q", bad, want)
	}
}

func TestAnotherFormatIsRefused(t *testing.T) {
	_, err := weblog.Run(t.Context(), Args{In: "main.go", Out: t.TempDir(), Top: 1})
	if err == nil || !strings.Contains(err.Error(), "main.go:1: the line ends before the time") {
		t.Errorf("got %v", err)
	}
}

func FuzzParse(f *testing.F) {
	f.Add(`192.0.2.1 - - [10/Mar/2024:09:00:00 +0000] "GET /a?b HTTP/1.1" 200 1000 "-" "a\"b"`)
	f.Fuzz(func(t *testing.T, line string) {
		if h, err := parse(rdd.Line{Text: line}); err == nil && (!strings.HasPrefix(line, h.Visitor.Host) || strings.ContainsAny(h.Page, "? ")) {
			t.Errorf("%q gives %+v", line, h)
		}
	})
}
