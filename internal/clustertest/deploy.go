package clustertest

import (
	"fmt"
	"math/rand/v2"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"strings"
	"syscall"
	"testing"

	"github.com/gamelan-dataflow/gamelan/internal/process"
	"github.com/gamelan-dataflow/gamelan/internal/remote"
)

// Deployment is a cluster whose nodes are started one by one, as an operator
// would, each on a loopback address of its own. Masters are named m1, m2 and so
// on, and workers w1, w2 and so on. Its Cluster has no process to stop.
type Deployment struct {
	*Cluster
	subnet string
	hosts  map[string]int
	nodes  map[string]*process.Child
}

// Deploy returns once the masters and the one-slot workers have joined. They
// are killed when the test ends, and their logs are shown if that failed.
func Deploy(t testing.TB, masters, workers int) *Deployment {
	t.Helper()
	if runtime.GOOS != "linux" {
		t.Skip("needs all of 127.0.0.0/8 on loopback, as Linux has it")
	}
	dir := t.TempDir()
	d := &Deployment{
		Cluster: &Cluster{File: filepath.Join(dir, "cluster.json"), Dir: dir, t: t},
		subnet:  fmt.Sprintf("127.%d.%d.", 1+rand.IntN(254), rand.IntN(256)),
		hosts:   map[string]int{}, nodes: map[string]*process.Child{},
	}
	t.Cleanup(func() {
		for name := range d.nodes {
			d.Kill(name)
		}
		if t.Failed() {
			d.showLogs()
		}
	})
	var names []string
	args := []string{"init", "--dir", dir}
	for i := range masters {
		names = append(names, fmt.Sprint("m", i+1))
		args = append(args, "--master", d.Seat(names[i]))
	}
	for i := range workers {
		names = append(names, fmt.Sprint("w", i+1))
	}
	d.Do(args...)
	for _, name := range names {
		d.Run(name)
	}
	d.Await("every node has joined", func(s remote.Status) bool {
		return len(s.Workers) == workers && Agree(s)
	})
	return d
}

// Agree reports whether all masters are alive, with one state and its blobs.
func Agree(s remote.Status) bool {
	for _, m := range s.Masters {
		if !m.Alive || m.MissingBlobs > 0 || m.StateDigest != s.Masters[0].StateDigest {
			return false
		}
	}
	return true
}

// Address is where a node listens, or will.
func (d *Deployment) Address(name string) string {
	if d.hosts[name] == 0 {
		d.hosts[name] = len(d.hosts) + 1
	}
	return fmt.Sprint(d.subnet, d.hosts[name], ":17400")
}

// Seat is a master's NAME=ADDRESS.
func (d *Deployment) Seat(name string) string { return name + "=" + d.Address(name) }

// Run starts a node on its folder. A master snapshots every few entries.
func (d *Deployment) Run(name string) {
	d.t.Helper()
	role, flag := "worker", "--slots=1"
	if strings.HasPrefix(name, "m") {
		role, flag = "master", "--snapshot-every=8"
	}
	cmd := exec.Command(Gamelan(d.t), role, flag, "--name", name, "--listen", d.Address(name),
		"--dir", filepath.Join(d.Dir, name), "--credentials", filepath.Join(d.Dir, role+".json"))
	log, err := os.OpenFile(filepath.Join(d.Dir, name+".log"), os.O_CREATE|os.O_WRONLY|os.O_APPEND, 0o600)
	if err != nil {
		d.t.Fatal(err)
	}
	defer log.Close()
	cmd.Stdout, cmd.Stderr = log, log
	child, err := process.Start(cmd, syscall.SIGKILL)
	if err != nil {
		d.t.Fatal(err)
	}
	d.nodes[name] = child
}

// Kill returns when the nodes are dead.
func (d *Deployment) Kill(names ...string) {
	for _, name := range names {
		d.nodes[name].Signal(syscall.SIGKILL)
	}
	for _, name := range names {
		<-d.nodes[name].Done()
		delete(d.nodes, name)
	}
}

// Logged waits until a node's log has a text.
func (d *Deployment) Logged(name, text string) {
	d.t.Helper()
	Eventually(d.t, fmt.Sprintf("%s has logged %q", name, text), func() bool {
		log, _ := os.ReadFile(filepath.Join(d.Dir, name+".log"))
		return strings.Contains(string(log), text)
	})
}

// Command is `gamelan cluster` with the arguments and the admin's credentials.
func (d *Deployment) Command(args ...string) *exec.Cmd {
	cmd := exec.CommandContext(d.t.Context(), Gamelan(d.t), append([]string{"cluster"}, args...)...)
	cmd.Env = append(os.Environ(), "GAMELAN_ADMIN="+filepath.Join(d.Dir, "admin.json"))
	return cmd
}

// Do runs a Command that must succeed.
func (d *Deployment) Do(args ...string) {
	d.t.Helper()
	if out, err := d.Command(args...).CombinedOutput(); err != nil {
		d.t.Fatalf("gamelan cluster %s: %v\n%s", strings.Join(args, " "), err, out)
	}
}
