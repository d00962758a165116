package e2e

import (
	"encoding/json"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/gamelan-dataflow/gamelan/crossplan"
	"github.com/gamelan-dataflow/gamelan/internal/clustertest"
)

func TestHelp(t *testing.T) {
	t.Parallel()
	help := newUser(t, nil).start(program(t, "examples/wordcount"), "--help").succeeds().stdout.String()
	for _, phrase := range []string{
		"--in", "File, folder or glob to read.", "--cluster", "GAMELAN_CLUSTER", "--platform", "--slots", "--memory",
		"--split-size", "--overwrite", "--bad-rows", "--explain", "--report",
	} {
		if !strings.Contains(help, phrase) {
			t.Errorf("the help does not have %q:\n%s", phrase, help)
		}
	}
}

func TestBadUsageExitsWithTwo(t *testing.T) {
	t.Parallel()
	for _, c := range []struct{ flag, env, says string }{
		{flag: "--nonsense", says: "--nonsense"},
		{flag: "stray", says: "stray"},
		{flag: "--platform=moon", says: "moon"},
		{flag: "--platform=cluster", says: "--cluster"},
		{flag: "--pushdown=often", says: "often"},
		{flag: "--bad-rows=keep", says: "keep"},
		{flag: "--slots=-1", says: "slots"},
		{flag: "--slots=many", says: "many"},
		{flag: "--memory=lots", says: "256MiB"},
		{flag: "--memory=1kB", says: "1 MiB"},
		{flag: "--split-size=0", says: "--split-size"},
		{env: "GAMELAN_PLATFORM=moon", says: "moon"},
		{env: "GAMELAN_SLOTS=many", says: "GAMELAN_SLOTS"},
		{env: "GAMELAN_MEMORY=lots", says: "GAMELAN_MEMORY"},
	} {
		t.Run(c.flag+c.env, func(t *testing.T) {
			u := newUser(t, nil)
			u.env = append(u.env, strings.Fields(c.env)...)
			if r := u.job("lines", strings.Fields(c.flag)...).exits(2, c.says); r.stdout.String() != "" {
				t.Errorf("standard output has %q", r.stdout)
			}
			u.leftNothing()
		})
	}
	newUser(t, nil).example("wordcount").exits(2, "--in")
}

func TestOwnFlagsShadowTheEngines(t *testing.T) {
	t.Parallel()
	u := newUser(t, nil)
	r := u.start(program(t, "e2e/jobs"), "shadow", "--memory", "<fond>", "--slots", "a,b").succeeds()
	if got, want := r.stdout.String(), `{"Memory":"<fond>","Slots":["a","b"]}`+"\n"; got != want {
		t.Errorf("the result is %q, want %q", got, want)
	}
	// The engine's setting can still be made, in the environment.
	u.env = append(u.env, "GAMELAN_MEMORY=1kB")
	u.start(program(t, "e2e/jobs"), "shadow", "--memory", "1GiB").exits(2, "1 MiB")
}

func TestOnlyResultsGoToStandardOutput(t *testing.T) {
	t.Parallel()
	u := newUser(t, nil)
	if r := u.job("lines").succeeds(); r.stdout.String()+r.stderr.String() != "" {
		t.Errorf("a job without a result printed %q and %q", r.stdout, r.stderr)
	}
	r := u.job("sums", "--overwrite", "--explain").exits(0, "ran on local", "ReduceByKey", "jobs/shuffles.go:", "16 tasks")
	if got := r.stdout.String(); got != "10000\n" {
		t.Errorf("standard output is %q", got)
	}

	text, err := os.ReadFile(u.path("report.json"))
	check(t, err)
	var fields map[string]json.RawMessage
	check(t, json.Unmarshal(text, &fields))
	for _, name := range []string{
		"platforms", "tasks", "tasks_rerun", "shuffle_bytes", "shuffle_raw_bytes", "spill_bytes", "sql", "rows_from_sql", "operators",
	} {
		if value := string(fields[name]); value == "" || value == "null" {
			t.Errorf("the report's %s is %q", name, value)
		}
	}
}

func TestWaysToNameACluster(t *testing.T) {
	t.Parallel()
	c := startCluster(t, 1, 2)

	t.Run("environment", func(t *testing.T) {
		u := newUser(t, nil)
		u.env = append(u.env, "GAMELAN_CLUSTER="+c.File, "GAMELAN_PLATFORM=cluster")
		u.job("sums").succeeds()
		u.ranOn(crossplan.Cluster)
		u.job("sums", "--overwrite", "--platform", "local").succeeds()
		u.ranOn(crossplan.Local)
	})

	t.Run("a missing file", func(t *testing.T) {
		newUser(t, nil).job("sums", "--cluster", "absent.json", "--platform", "cluster").exits(1, "absent.json")
	})

	source, err := filepath.Abs("../examples/wordcount")
	check(t, err)
	for name, job := range map[string]string{"package": source, "binary": program(t, "examples/wordcount")} {
		t.Run("submit a "+name, func(t *testing.T) {
			u := newUser(t, nil)
			u.env = append(u.env, "GOCACHE="+goCache(t), "XDG_CACHE_HOME="+t.TempDir())
			check(t, os.WriteFile(u.path("in"), []byte("to be or\nnot to be\n"), 0o666))
			submit := slices.Concat([]string{clustertest.Gamelan(t), "submit", "--cluster", c.File, job, "--", "--in", "in"}, u.common())
			u.start(submit...).succeeds()
			u.ranOn(crossplan.Cluster)
			sameLines(t, slices.Sorted(slices.Values(u.output())), []string{"be\t2", "not\t1", "or\t1", "to\t2"})
			u.start(submit...).exits(1, "--overwrite")
			u.start(append(submit, "--nonsense")...).exits(2, "--nonsense")
		})
	}
}

func goCache(t *testing.T) string {
	return strings.TrimSpace(newUser(t, nil).start("go", "env", "GOCACHE").succeeds().stdout.String())
}
