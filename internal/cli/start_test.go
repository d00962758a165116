package cli_test

import (
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/gamelan-dataflow/gamelan/internal/clustertest"
)

func TestNewProjectPassesItsTestAndVet(t *testing.T) {
	tool, dir := clustertest.Gamelan(t), filepath.Join(t.TempDir(), "My job")
	if got := gamelan(t, nil, "new", dir, "--replace", "../.."); got.status != 0 {
		t.Fatalf("new gave %+v", got)
	}
	refused(t, 1, "is not empty", "new", dir, "--replace", "../..")
	refused(t, 1, "is not a checkout", "new", dir+"2", "--replace", ".")
	if _, err := os.Stat(dir + "2"); err == nil {
		t.Error("a refused new left a folder")
	}
	inProject := func(args ...string) (string, error) {
		cmd := exec.Command(args[0], args[1:]...)
		cmd.Dir, cmd.Env = dir, append(os.Environ(), "GOPROXY=off")
		out, err := cmd.CombinedOutput()
		return string(out), err
	}
	for _, command := range [][]string{{"go", "test", "-vet=off", "./..."}, {tool, "vet", "./..."}} {
		if out, err := inProject(command...); err != nil {
			t.Fatalf("%v: %v\n%s", command, err, out)
		}
	}

	const breach = `package main

import (
	"time"

	"github.com/gamelan-dataflow/gamelan/rdd"
)

var _ = rdd.Define("late", func(*rdd.Context, Args) (int, error) { return time.Now().Day(), nil })
`
	if err := os.WriteFile(filepath.Join(dir, "late.go"), []byte(breach), 0o600); err != nil {
		t.Fatal(err)
	}
	for _, command := range [][]string{{tool, "vet"}, {"go", "vet", "-vettool=" + tool, "."}} {
		if out, err := inProject(command...); err == nil || !strings.Contains(out, "late.go:9:75: time.Now reads the clock") {
			t.Errorf("%v: %v\n%s", command, err, out)
		}
	}
}

func TestVersionAndHelp(t *testing.T) {
	if got := gamelan(t, nil, "--version"); got.status != 0 || !regexp.MustCompile(`^gamelan \S+ \(protocol \d+\)\n$`).MatchString(got.stdout) {
		t.Errorf("--version gave %+v", got)
	}
	for _, command := range []string{"sql", "cluster up"} {
		got := gamelan(t, nil, strings.Fields("help "+command)...)
		if got.status != 0 || !regexp.MustCompile(`Example:\s+gamelan `+command+" --").MatchString(got.stdout) {
			t.Errorf("help %s gave %+v", command, got)
		}
	}
}

func TestCompletion(t *testing.T) {
	for line, want := range map[string][]string{
		"gamelan su":              {"submit"},
		"gamelan cluster re":      {"remove-master", "renew"},
		"gamelan cluster up --wo": {"--workers"},
		"gamelan sql --ta":        {"--table"},
		"gamelan sql --pushd":     {"--pushdown"},
		"gamelan jobs --cluster ": nil,
	} {
		// Bash passes the command, the word and the one before it.
		got := gamelan(t, []string{"COMP_LINE=" + line}, "gamelan", "", "")
		if words := slices.Sorted(strings.FieldsSeq(got.stdout)); got.status != 0 || !slices.Equal(words, want) {
			t.Errorf("%q gave %+v, want %q", line, got, want)
		}
	}
	out, err := exec.Command("bash", "-c", gamelan(t, nil, "completion", "bash").stdout+"complete -p gamelan").CombinedOutput()
	if err != nil || !strings.Contains(string(out), "-C 'gamelan' gamelan") {
		t.Errorf("bash gave %q, %v", out, err)
	}
	refused(t, 2, "bash", "completion", "csh")
}
