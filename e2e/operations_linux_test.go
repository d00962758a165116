package e2e

import (
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"syscall"
	"testing"

	"github.com/gamelan-dataflow/gamelan/internal/clustertest"
	"github.com/gamelan-dataflow/gamelan/jepsen/netns"
)

// scp stands in for the real one, between the hosts' home folders.
const scp = "#!/bin/sh\nexec cp \"$1\" \"../${2%:}/\"\n"

// terminal is a shell on one host.
type terminal struct {
	t      *testing.T
	input  io.Writer
	output capture
	typed  int
}

func openTerminal(t *testing.T, network *netns.Network, root string) *terminal {
	host, err := network.AddHost()
	check(t, err)
	home := filepath.Join(root, fmt.Sprint(host.Addr))
	check(t, os.Mkdir(home, 0o700))
	check(t, os.Symlink(filepath.Join(root, "shared"), filepath.Join(home, "shared")))
	check(t, os.Symlink(program(t, "examples/wordcount"), filepath.Join(home, "wordcount")))

	term := &terminal{t: t, output: newCapture(t)}
	shell := exec.Command("bash", "-e")
	shell.Dir, shell.Stdout, shell.Stderr = home, term.output.file, term.output.file
	shell.Env = []string{"HOME=" + home, "PATH=" + filepath.Join(root, "bin") + ":" + os.Getenv("PATH")}
	// As the first process of its own namespace, the shell takes its nodes with it.
	shell.SysProcAttr = &syscall.SysProcAttr{Cloneflags: syscall.CLONE_NEWPID}
	term.input, err = shell.StdinPipe()
	check(t, err)
	check(t, host.Start(shell))
	t.Cleanup(func() {
		_ = shell.Process.Kill() // It may have ended at an error.
		_ = shell.Wait()
		if t.Failed() {
			t.Logf("on %v:\n%s", host.Addr, term.output)
		}
	})
	term.enter(`trap 'echo "THE SHELL ENDED"' EXIT` + "\n")
	return term
}

// enter types commands and waits for the prompt, and also for a node that they
// leave in the background to say that it has started.
func (term *terminal) enter(commands string) {
	term.t.Helper()
	term.typed++
	before, prompt := len(term.output.String()), fmt.Sprintf("[prompt %d]", term.typed)
	_, err := fmt.Fprintf(term.input, "%secho '%s'\n", commands, prompt)
	check(term.t, err)
	clustertest.Eventually(term.t, commands, func() bool {
		shown := term.output.String()[before:]
		if strings.Contains(shown, "THE SHELL ENDED") {
			term.t.Fatalf("this failed:\n%s", commands)
		}
		return strings.Contains(shown, prompt) && (!strings.HasSuffix(commands, "&\n") || strings.Contains(shown, ` started"`))
	})
}

func TestOperationsPageWordForWord(t *testing.T) {
	if err := netns.Available(); err != nil {
		t.Skip(err)
	}
	t.Parallel()
	page, err := os.ReadFile("../docs/cluster.md")
	check(t, err)
	root := t.TempDir()
	check(t, os.Mkdir(filepath.Join(root, "shared"), 0o700))
	check(t, os.Mkdir(filepath.Join(root, "bin"), 0o700))
	check(t, os.Symlink(clustertest.Gamelan(t), filepath.Join(root, "bin", "gamelan")))
	check(t, os.WriteFile(filepath.Join(root, "bin", "scp"), []byte(scp), 0o700))

	network, err := netns.New()
	check(t, err)
	t.Cleanup(network.Close)
	terminals := map[string]*terminal{}
	for _, host := range []string{"m1", "m2", "m3", "w1", "w2"} {
		terminals[host] = openTerminal(t, network, root)
	}
	for _, block := range regexp.MustCompile("(?s)```sh\n(.*?)\n(.*?)```").FindAllStringSubmatch(string(page), -1) {
		term := terminals[strings.TrimPrefix(block[1], "# on ")]
		if term == nil {
			t.Fatalf("a block starts with %q, which names no host", block[1])
		}
		term.enter(block[2])
	}

	for _, output := range []string{"counts", "counts-again"} {
		parts, err := filepath.Glob(filepath.Join(root, "shared", output, "part-*"))
		check(t, err)
		var lines []string
		for _, part := range parts {
			text, err := os.ReadFile(part)
			check(t, err)
			lines = slices.AppendSeq(lines, strings.Lines(string(text)))
		}
		if slices.Sort(lines); !slices.Equal(lines, []string{"be\t2\n", "not\t1\n", "or\t1\n", "to\t2\n"}) {
			t.Errorf("%s holds %q", output, lines)
		}
	}
	var logs string
	for _, term := range terminals {
		logs += term.output.String()
	}
	if n := strings.Count(logs, `msg="job closed"`); n != 2 {
		t.Errorf("the masters saw %d jobs through, want 2", n)
	}
}
