package master

import (
	"bytes"
	"io"
	"log/slog"
	"path/filepath"
	"strings"
	"testing"

	"github.com/hashicorp/raft"
	"google.golang.org/protobuf/encoding/prototext"
	"google.golang.org/protobuf/proto"

	"github.com/gamelan-dataflow/gamelan/internal/trust"
	"github.com/gamelan-dataflow/gamelan/internal/wire"
)

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func parse[M proto.Message](text string, m M) M {
	return must(m, prototext.Unmarshal([]byte(text), m))
}

func applyText(s *state, command string) {
	s.Apply(&raft.Log{Data: must(proto.Marshal(parse("version: 1 "+command, new(wire.Command))))})
}

func TestStateFollowsOnlyTheCurrentEpoch(t *testing.T) {
	s := newState()
	applyText(s, `changes {began {}}`)
	applyText(s, `epoch: 1
		changes {joined {id: "w.1" name: "w"}}
		changes {opened {id: "a" binary_sha256: "program"}}
		changes {opened {id: "b"}}
		changes {submitted {job: "a" step {sha256: "first"}}}
		changes {answered {job: "a" payload {inline: "result"}}}`)
	before := s.view()
	frozen := proto.CloneOf(before)
	applyText(s, `changes {began {}}`)
	applyText(s, `epoch: 1 changes {closed {info {id: "a"}}}`)
	applyText(s, `epoch: 2
		changes {lost: "w"}
		changes {submitted {job: "a" step {inline: "second"}}}
		changes {decided {job: "a" payload {sha256: "winners"}}}
		changes {closed {info {id: "b"}}}`)

	want := parse(`version: 1 epoch: 2
		workers {key: "w" value {worker {id: "w.1" name: "w"}}}
		jobs {key: "a" value {
			job {id: "a" binary_sha256: "program"}
			history {submitted {job: "a" step {sha256: "first"}}}
			history {submitted {job: "a" step {inline: "second"}}}
			history {decided {sha256: "winners"}}
		}}
		ended {info {id: "b"}}`, new(wire.State))
	if got := s.view(); !proto.Equal(got, want) {
		t.Errorf("got  %v\nwant %v", got, want)
	}
	if !proto.Equal(before, frozen) {
		t.Errorf("later commands changed a view to %v", before)
	}
	if got := string(bytes.Join(s.blobs(), []byte(" "))); got != "program first winners" {
		t.Errorf("the blobs in use are %q", got)
	}
}

func TestSnapshotOfAnotherVersionIsRefused(t *testing.T) {
	encoded := must(proto.Marshal(&wire.State{Version: 2}))
	if err := newState().Restore(io.NopCloser(bytes.NewReader(encoded))); err == nil || !strings.Contains(err.Error(), "version 2") {
		t.Errorf("got %v", err)
	}
}

func TestRestartReadsTheSnapshotAndTheLogAfterIt(t *testing.T) {
	config := Config{
		Name: "m", Dir: t.TempDir(), Credentials: filepath.Join(t.TempDir(), "master.json"),
		Listen: "127.0.0.1:0", GossipListen: "127.0.0.1:0", Log: slog.New(slog.DiscardHandler),
	}
	if err := must(trust.NewCluster()).Save(config.Credentials); err != nil {
		t.Fatal(err)
	}
	start := func() (*Master, *reign) {
		m := must(Start(config))
		t.Cleanup(func() { m.Close() })
		for {
			r, crowned := m.current()
			if r != nil {
				return m, r
			}
			<-crowned
		}
	}
	m, r := start()
	program := must(m.blobs.store.Put(strings.NewReader("program")))
	for _, id := range []string{"before", "after"} {
		if err := r.openJob(t.Context(), &wire.Job{Id: id, BinarySha256: program}); err != nil {
			t.Fatal(err)
		}
		if id == "before" {
			must(id, m.raft.Snapshot().Error())
		}
	}
	must(m, m.Close())

	m, next := start()
	if jobs := m.state.view().Jobs; jobs["before"] == nil || jobs["after"] == nil || next.epoch <= r.epoch {
		t.Errorf("epoch %d after %d has the jobs %v", next.epoch, r.epoch, jobs)
	}
}
