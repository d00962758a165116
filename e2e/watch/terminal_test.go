package watch

import (
	"fmt"
	"os/exec"
	"path/filepath"
	"regexp"
	"runtime"
	"slices"
	"strings"
	"testing"
	"time"
)

// terminal is a tmux server of the test's own, with one window.
type terminal struct {
	t      *testing.T
	socket string
}

// inTerminal runs the gated job, and then prints its exit status.
func inTerminal(t *testing.T, flags ...string) *terminal {
	t.Helper()
	if _, err := exec.LookPath("tmux"); err != nil {
		t.Skip("needs tmux")
	}
	term := &terminal{t, filepath.Join(t.TempDir(), "s")}
	const shell = `trap : INT; "$@"; echo "status $?"; read -r line`
	term.tmux(slices.Concat([]string{"-f", "/dev/null", "new-session", "-d", "-x", "100", "-y", "15",
		"env", jobVariable + "=gated", "LC_ALL=C.UTF-8", "sh", "-c", shell, "sh"}, jobCommand(t, "gated", flags...).Args)...)
	t.Cleanup(func() { term.tmux("kill-server") })
	return term
}

func (term *terminal) tmux(args ...string) string {
	term.t.Helper()
	out, err := exec.Command("tmux", append([]string{"-u", "-S", term.socket}, args...)...).CombinedOutput()
	if err != nil {
		term.t.Fatalf("tmux %q: %v: %s", args, err, out)
	}
	return string(out)
}

// see returns the screen and its history, once they match a pattern.
func (term *terminal) see(pattern string) string {
	term.t.Helper()
	wanted := regexp.MustCompile(pattern)
	for deadline := time.Now().Add(patience); ; time.Sleep(50 * time.Millisecond) {
		if text := term.tmux("capture-pane", "-p", "-S", "-"); wanted.MatchString(text) {
			return strings.TrimSpace(text)
		} else if time.Now().After(deadline) {
			term.t.Fatalf("waited in vain for %s in:\n%s", pattern, text)
		}
	}
}

const halfDone = `━+─+ +4/8 +4\.0k rows +\S+/s +\S+ left`

func TestPrintsStayWholeAboveTheBars(t *testing.T) {
	gate := filepath.Join(t.TempDir(), "gate")
	term := inTerminal(t, "--gate", gate, "--then=chatter")
	term.see(halfDone)
	write(t, gate, "")
	t.Log("\n" + term.see(`(?s)err \d.*err \d.*`+halfDone))
	write(t, gate+"2", "")
	lines := strings.Split(term.see("status 0"), "\n")

	end := strings.Join(lines[len(lines)-3:], "\n")
	if !regexp.MustCompile(`^gated: done in \S+ \(local\): 10 tasks, .* shuffled\n31996000\nstatus 0$`).MatchString(end) {
		t.Errorf("the screen ends:\n%s", end)
	}
	var want []string
	for p := range partitions {
		want = append(want, fmt.Sprint("partition ", p, " says ", markup))
		if p >= quick {
			want = append(want, fmt.Sprint("logged ", p), fmt.Sprint("err ", p))
			for i := range 10 {
				want = append(want, fmt.Sprint("out ", p, " ", i))
			}
		}
	}
	got := lines[:len(lines)-3]
	slices.Sort(want)
	if slices.Sort(got); !slices.Equal(got, want) {
		t.Errorf("above the summary, sorted:\n%s", strings.Join(got, "\n"))
	}
}

func TestAnExitLosesNoWordsAndLeavesNoBars(t *testing.T) {
	for _, how := range []string{"log", "exit"} {
		if how == "exit" && runtime.GOOS != "linux" {
			t.Skip("only Linux keeps what os.Stderr was given just before an exit")
		}
		gate := filepath.Join(t.TempDir(), "gate")
		term := inTerminal(t, "--gate", gate, "--then", how)
		term.see(halfDone)
		write(t, gate, "")
		term.see("last words")
		term.see(`^[^━─]*status 1[^━─]*$`)
	}
}

func TestInterruptingTakesTheBarsAway(t *testing.T) {
	term := inTerminal(t, "--gate=never")
	term.see(halfDone)
	term.tmux("send-keys", "C-c")
	term.see(`^[^━─]*\ngated: interrupted\nstatus 1\s*$`)
}

func TestAPageOutlastsItsRunOnATerminal(t *testing.T) {
	term := inTerminal(t, "--ui", "--gate", t.TempDir())
	term.see(`(?s)watch at http://127\.0\.0\.1:.*31996000\ngated: the page stays up until you press Ctrl-C\s*$`)
	term.tmux("send-keys", "C-c")
	term.see("status 0")
}

func TestAFailureNamesTheUsersLineAndTheRow(t *testing.T) {
	csv, jsonl := "N\n", ""
	for n := 1; n <= 3000; n++ {
		csv, jsonl = csv+fmt.Sprintln(n), jsonl+fmt.Sprintf("{\"N\":%d}\n", n)
	}
	for _, c := range []struct{ name, text, then, want string }{
		{"in.csv", csv, "fail", `TryMap: an unlucky number \(the last row read was \S+/in.csv:1842\)\n$`},
		{"in.csv", csv, "panic", `panic .*divide by zero \(the last row read was \S+/in.csv:1842\)\n\S+/watch.picky\n`},
		{"in.jsonl", jsonl, "panic", `panic .*divide by zero \(the last row read was \S+/in.jsonl:1841\)\n\S+/watch.picky\n`},
	} {
		path := filepath.Join(t.TempDir(), c.name)
		write(t, path, c.text)
		for _, split := range []string{"1MB", "1kB"} {
			out, _ := jobCommand(t, "parse", "--input", path, "--then", c.then, "--split-size", split).CombinedOutput()
			if !regexp.MustCompile(`^parse: watch/jobs_test.go:\d+: `+c.want).Match(out) || strings.Contains(string(out), "internal/") {
				t.Errorf("%s, %s, in pieces of %s:\n%s", c.name, c.then, split, out)
			}
		}
	}
}
