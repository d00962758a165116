package remote_test

import (
	"context"
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"math/rand/v2"
	"os"
	"os/exec"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/gamelan-dataflow/gamelan/internal/remote"
	"github.com/gamelan-dataflow/gamelan/lineage"
	"github.com/gamelan-dataflow/gamelan/shuffle"
)

// The test binary is also its jobs' executor. A stage's name says what its
// tasks do, and they meet the test in the job's folder.
func TestMain(m *testing.M) {
	if _, err := os.Stat("never-attach"); err == nil {
		fmt.Println("usage: something else")
		os.Exit(2)
	}
	if d := must(remote.Detached()); d != nil {
		driveDetached(d)
	}
	e, err := remote.Attach()
	if err != nil {
		panic(err)
	}
	if e == nil {
		os.Exit(m.Run())
	}
	r := &replay{Executor: e, store: shuffle.NewStore(e.Scratch, nil), setup: digest(e.Setup), journal: digest()}
	for {
		entry := e.Entry(r.position, r.run)
		if entry.Call == "diverge" {
			e.Fail(&lineage.Failure{Kind: lineage.Diverged, Message: "it went \xff another way", Site: "job.go:7"})
		}
		r.position++
		r.journal = digest([]byte(r.journal), entry.Value)
	}
}

func digest(parts ...[]byte) string {
	hash := sha256.New()
	for _, part := range parts {
		hash.Write(part)
	}
	return fmt.Sprintf("%x", hash.Sum(nil))
}

type replay struct {
	*remote.Executor
	store    *shuffle.Store
	position int
	setup    string
	journal  string
}

// sight is what a "look" task sees.
type sight struct {
	PID, Position        int
	Name, Setup, Journal string
	Dir                  string
	Settings             []string
}

func (r *replay) run(ctx context.Context, task lineage.Task) (outcome lineage.Outcome) {
	verb, argument, _ := strings.Cut(task.Stage.Name, " ")
	n, _ := strconv.Atoi(argument)
	var err error
	switch verb {
	case "look":
		outcome.Block.Inline, err = json.Marshal(r.look())
	case "call":
		outcome.Block.Inline, err = r.call(n)
	case "pour":
		err = r.pour(ctx, n)
	case "leak":
		outcome.Block.Inline, err = leak(argument)
	case "pad":
		outcome.Block.Inline = noise(task.ID.Partition, n)
	case "write":
		outcome.Block, err = writeNoise(r.store, task.ID, n)
		outcome.Block.Worker = r.Worker
	case "read":
		return r.read(ctx, task)
	case "gate":
		if err = awaitGate(ctx, task, os.Getpid()); err == nil {
			return r.read(ctx, task)
		}
	case "turnstile":
		if err = os.WriteFile(turn("started", task.ID.Partition), []byte(strconv.Itoa(os.Getpid())), 0o600); err == nil {
			err = awaitFile(ctx, turn("pass", task.ID.Partition))
		}
	case "straggle":
		if task.ID.Partition == 0 && task.Try == 0 {
			<-ctx.Done()
		}
	case "stubborn":
		child := exec.Command("sleep", "600")
		if err = child.Start(); err == nil {
			err = awaitGate(context.Background(), task, child.Process.Pid)
		}
	case "fail-beside-stubborn":
		if task.ID.Partition == 0 {
			err = awaitGate(context.Background(), task, os.Getpid())
		} else if err = awaitFile(ctx, "started-0"); err == nil {
			err = errors.New("a bad row")
		}
	case "panic":
		fmt.Println(strings.Repeat("chatter\n", 5000))
		panic("out of tune")
	case "exit":
		fmt.Fprintln(os.Stderr, "giving up")
		os.Exit(n)
	}
	if ctx.Err() != nil {
		outcome.Failure = &lineage.Failure{Kind: lineage.Aborted}
	} else if err != nil {
		outcome.Failure = &lineage.Failure{Kind: lineage.Fatal, Message: err.Error()}
	}
	return outcome
}

func (r *replay) look() sight {
	s := sight{PID: os.Getpid(), Position: r.position, Name: r.Name, Setup: r.setup, Journal: r.journal}
	s.Dir, _ = os.Getwd()
	for _, setting := range os.Environ() {
		if strings.HasPrefix(setting, "GAMELAN_") {
			s.Settings = append(s.Settings, setting)
		}
	}
	return s
}

// read gives the digest of the rows of all its input.
func (r *replay) read(ctx context.Context, task lineage.Task) lineage.Outcome {
	var all [][]byte
	for _, in := range task.Inputs {
		for _, block := range in.Blocks {
			rows, err := fetchRows(ctx, r.Fetch, block)
			if err != nil {
				kind := lineage.Unreadable
				if errors.Is(err, remote.ErrUnreachable) {
					kind = lineage.Unreachable
				}
				return lineage.Outcome{Failure: &lineage.Failure{Kind: kind, Message: err.Error(), Block: block.ID}}
			}
			all = append(all, rows)
		}
	}
	return lineage.Outcome{Block: lineage.Block{Inline: []byte(digest(all...))}}
}

// awaitGate tells the test that a task runs, and waits to be let through.
func awaitGate(ctx context.Context, task lineage.Task, pid int) error {
	name := fmt.Sprint("started-", task.ID.Partition)
	draft := fmt.Sprint("draft-", task.ID)
	if err := errors.Join(os.WriteFile(draft, []byte(strconv.Itoa(pid)), 0o600), os.Rename(draft, name)); err != nil {
		return err
	}
	return awaitFile(ctx, "gate")
}

func turn(what string, partition int) string { return fmt.Sprint(what, "-", partition) }

func awaitFile(ctx context.Context, name string) error {
	for ; ctx.Err() == nil; time.Sleep(5 * time.Millisecond) {
		if _, err := os.Stat(name); err == nil {
			return nil
		}
	}
	return ctx.Err()
}

func noise(seed, size int) []byte {
	data := make([]byte, size)
	_, _ = rand.NewChaCha8([32]byte{byte(seed), byte(seed >> 8)}).Read(data)
	return data
}

func writeNoise(store *shuffle.Store, id lineage.BlockID, size int) (lineage.Block, error) {
	w := store.Create(id, shuffle.WriteOptions{Memory: 1 << 20, Digest: true})
	for data := noise(id.Partition, size); len(data) > 0; data = data[min(len(data), 1000):] {
		w.Add(0, data[:min(len(data), 1000)])
	}
	return w.Close()
}

type fetcher func(context.Context, lineage.WorkerID, []lineage.Span) (io.ReadCloser, error)

func whole(id lineage.BlockID) lineage.Span { return lineage.Span{Block: id, To: shuffle.AllSegments} }

func fetchRows(ctx context.Context, fetch fetcher, block lineage.Block) ([]byte, error) {
	stream, err := fetch(ctx, block.Worker, []lineage.Span{whole(block.ID)})
	if err != nil {
		return nil, err
	}
	defer stream.Close()
	return readRows(stream)
}

func readRows(stream io.Reader) (rows []byte, err error) {
	frames, err := shuffle.ReadStream(stream)
	for err == nil {
		var data []byte
		if data, _, err = frames.Next(false); errors.Is(err, io.EOF) {
			return rows, nil
		}
		rows = append(rows, data...)
	}
	return nil, err
}
