package doctest_test

import (
	"context"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/gamelan-dataflow/gamelan/internal/clustertest"
)

// prelude starts each page's script. Targets of make are long, and CI runs
// them anyway, so here they need only exist.
const prelude = `set -eE -o pipefail
trap 'echo "$at: this failed: $BASH_COMMAND" >&2' ERR
trap 'kill $(jobs -p) 2>/dev/null || true; wait' EXIT
make() { command make --dry-run "$@" >/dev/null; }
sudo() { [[ $1 == make ]] && "$@"; }
await_cluster() {
	until [[ -e $1/cluster.json ]]; do kill -0 $!; sleep 0.05; done
}
start_cluster() {
	gamelan cluster up --dir "$TMPDIR/hidden-cluster" --slots 1 &
	await_cluster "$TMPDIR/hidden-cluster"
	export GAMELAN_CLUSTER=$TMPDIR/hidden-cluster/cluster.json
}
`

var (
	// A reader waits for a cluster to say that it is ready.
	clusterUp = regexp.MustCompile(`(?m)^.*gamelan cluster up .*--dir[ =](\S+).* &(?: +#.*)?$`)
	prompted  = regexp.MustCompile(`(?m)^\$ (.*\n)`)
	example   = regexp.MustCompile(`bin/examples/(\w+)`)
)

// script returns a page's commands, or nothing if it has none.
func (p page) script() (script string) {
	for _, b := range p.blocks {
		text := b.text
		switch {
		case b.notRun:
			continue
		case p.name == "docs/cluster.md" && strings.HasPrefix(text, "# on "): // e2e runs these, on five hosts.
			continue
		case b.language == "console":
			text = ""
			for _, command := range prompted.FindAllStringSubmatch(b.text, -1) {
				text += command[1]
			}
		case b.language != "sh" && b.language != "bash" && b.language != "shell":
			continue
		}
		script += fmt.Sprintf("at=%s:%d\n%s", p.name, b.line, clusterUp.ReplaceAllString(text, "$0\nawait_cluster $1"))
	}
	return script
}

func TestCommandsRun(t *testing.T) {
	for _, p := range readPages(t) {
		script := p.script()
		if script == "" {
			continue
		}
		t.Run(filepath.Base(p.name), func(t *testing.T) {
			t.Parallel()
			dir, tmp := scratchCheckout(t), t.TempDir()
			for _, name := range example.FindAllStringSubmatch(script, -1) {
				script = fmt.Sprintf("[[ -e %s ]] || go build -o bin/examples/ ./examples/%s\n%s", name[0], name[1], script)
			}
			settings, err := exec.Command("go", "env", "GOCACHE", "GOFLAGS").Output()
			if err != nil {
				t.Fatal(err)
			}
			cache, flags, _ := strings.Cut(string(settings), "\n")
			log, err := os.Create(filepath.Join(t.TempDir(), "log"))
			if err != nil {
				t.Fatal(err)
			}
			defer log.Close()

			ctx, cancel := context.WithTimeout(t.Context(), 10*time.Minute)
			defer cancel()
			cmd := exec.CommandContext(ctx, "bash", "-c", prelude+strings.ReplaceAll(script, "/tmp/", tmp+"/"))
			cmd.Dir, cmd.Stdout, cmd.Stderr = dir, log, log
			// Without paths, the scratch copy shares the checkout's compiled packages.
			cmd.Env = append(cmd.Environ(), "PATH="+filepath.Join(dir, "bin")+":"+os.Getenv("PATH"), "TMPDIR="+tmp, "XDG_CACHE_HOME="+tmp,
				"GOCACHE="+cache, "GOFLAGS="+strings.TrimSpace(flags)+" -trimpath")
			cmd.SysProcAttr = &syscall.SysProcAttr{Setpgid: true}
			cmd.Cancel = func() error { return syscall.Kill(-cmd.Process.Pid, syscall.SIGKILL) }
			if err := cmd.Run(); err != nil {
				out, _ := os.ReadFile(log.Name())
				t.Errorf("%v\n%s", err, out[max(0, len(out)-2000):])
			}
		})
	}
}

// scratchCheckout returns a folder with links to the checkout's files, and a bin of its own.
func scratchCheckout(t *testing.T) string {
	must := func(err error) {
		t.Helper()
		if err != nil {
			t.Fatal(err)
		}
	}
	dir := t.TempDir()
	source, err := filepath.Abs(root)
	must(err)
	entries, err := os.ReadDir(source)
	must(err)
	for _, entry := range entries {
		if name := entry.Name(); name != "bin" && name != "dist" && name != ".git" {
			must(os.Symlink(filepath.Join(source, name), filepath.Join(dir, name)))
		}
	}
	must(os.Mkdir(filepath.Join(dir, "bin"), 0o700))
	// Not a symbolic link: `gamelan new` looks for a checkout around the program itself.
	if tool := filepath.Join(dir, "bin", "gamelan"); os.Link(clustertest.Gamelan(t), tool) != nil {
		must(exec.Command("cp", clustertest.Gamelan(t), tool).Run())
	}
	return dir
}
