package master

import (
	"context"
	"fmt"
	"log/slog"
	"path/filepath"
	"runtime"
	"strings"
	"sync"
	"sync/atomic"
	"testing"

	"google.golang.org/grpc"
	"google.golang.org/protobuf/proto"

	"github.com/gamelan-dataflow/gamelan/internal/blob"
	"github.com/gamelan-dataflow/gamelan/internal/clustertest"
	"github.com/gamelan-dataflow/gamelan/internal/transport"
	"github.com/gamelan-dataflow/gamelan/internal/trust"
	"github.com/gamelan-dataflow/gamelan/internal/wire"
	"github.com/gamelan-dataflow/gamelan/lineage"
)

// instantWorker finishes every task at once, and counts the bytes of its orders.
func instantWorker(ctx context.Context, leader *grpc.ClientConn, id string, received *atomic.Int64) error {
	stream, err := wire.NewMasterClient(leader).Serve(ctx)
	if err != nil {
		return err
	}
	send := func(reports []*wire.Report) error { return stream.Send(&wire.Reports{Reports: reports}) }
	err = send([]*wire.Report{{Kind: &wire.Report_Hello{Hello: &wire.Worker{Id: id, Name: id, Address: "unused", Slots: 8}}}})
	reports := transport.NewQueue[*wire.Report]()
	var loops sync.WaitGroup
	defer loops.Wait()
	loops.Go(func() { _ = reports.Drain(ctx, send) }) // Recv gives the reason for a failure.
	loops.Go(func() {
		for transport.Sleep(ctx, tick) {
			reports.Put(&wire.Report{Kind: &wire.Report_Heartbeat{Heartbeat: &wire.Load{}}})
		}
	})
	for err == nil {
		var batch *wire.Orders
		batch, err = stream.Recv()
		received.Add(int64(proto.Size(batch)))
		for _, order := range batch.GetOrders() {
			if question := order.GetClose(); question != 0 {
				reports.Put(&wire.Report{Kind: &wire.Report_Answer{Answer: &wire.Answer{Question: question, Yes: true}}})
			}
			if task := order.GetLaunch(); task != nil {
				block := lineage.Block{ID: task.Id.Lineage(), Worker: lineage.WorkerID(id), Bytes: 1 << 26, Digest: lineage.Digest{Rows: 1 << 20, Set: 1 << 63}}
				reports.Put(&wire.Report{Job: order.Job, Kind: &wire.Report_Ended{Ended: wire.NewOutcome(lineage.Outcome{Block: block})}})
			}
		}
	}
	return err
}

func liveHeap() int64 {
	var stats runtime.MemStats
	runtime.GC()
	runtime.ReadMemStats(&stats)
	return int64(stats.HeapAlloc)
}

// instantCluster returns a leader with instant workers, a client's connection to
// it, and the count of bytes that those workers were sent.
func instantCluster(t *testing.T, workers int) (*Master, *grpc.ClientConn, *atomic.Int64) {
	secrets, credentials := must(trust.NewCluster()), filepath.Join(t.TempDir(), "master.json")
	must(secrets, secrets.Save(credentials))
	m := must(Start(Config{
		Name: "m", Dir: t.TempDir(), Credentials: credentials,
		Listen: "127.0.0.1:0", GossipListen: "127.0.0.1:0", Log: slog.New(slog.DiscardHandler),
	}))
	t.Cleanup(func() { m.Close() })
	clustertest.Eventually(t, "the master leads", func() bool { r, _ := m.current(); return r != nil })
	dial := func(role trust.Role) *grpc.ClientConn {
		conn := must(transport.Dial(m.Address(), must(must(secrets.For(role, trust.LongLife)).Identity(role)), trust.Master))
		t.Cleanup(func() { conn.Close() })
		return conn
	}
	var sessions sync.WaitGroup
	t.Cleanup(sessions.Wait)
	sent := new(atomic.Int64)
	for i := range workers {
		conn := dial(trust.Worker)
		sessions.Go(func() { _ = instantWorker(t.Context(), conn, fmt.Sprint("w", i), sent) }) // The others would do its work.
	}
	return m, dial(trust.Client), sent
}

func TestShortJobsLeaveTheMasterNoLarger(t *testing.T) {
	const drivers, each = 50, 24
	m, conn, _ := instantCluster(t, 1)
	ctx, client, program := t.Context(), wire.NewMasterClient(conn), must(m.blobs.store.Put(strings.NewReader("program")))
	step := blob.Pack(must(proto.Marshal(wire.NewStep(lineage.Step{Seq: 1, Want: []lineage.Want{{Stage: 1}}, Stages: []lineage.Stage{{ID: 1, Partitions: 2}}}))))
	plan := fmt.Appendf(nil, "%q", strings.Repeat("x", 20<<10))
	run := func(id string) {
		must(client.OpenJob(ctx, &wire.Job{Id: id, BinarySha256: program}))
		updates := must(client.RunStep(ctx, &wire.StepRequest{Job: id, Journal: &wire.JournalPart{}, Step: step}))
		for err := error(nil); err == nil; {
			_, err = updates.Recv()
		}
		must(client.CloseJob(ctx, &wire.JobEnd{Job: id, Account: &wire.Account{Plan: plan}}))
	}
	var heaps [2]int64
	for round := range heaps {
		var running sync.WaitGroup
		for d := range drivers {
			running.Go(func() {
				for i := range each {
					run(fmt.Sprint(round, "-", d, "-", i))
				}
			})
		}
		running.Wait()
		heaps[round] = liveHeap()
	}
	run("last")
	if last := must(m.View().Job(ctx, "last")); len(last.Report) != len(plan) || last.TasksDone != 2 {
		t.Errorf("a recent job has %d bytes of plan, and is %+v", len(last.Report), last.Job)
	}
	if grown := heaps[1] - heaps[0]; grown > 4<<20 {
		t.Errorf("%d more jobs, with 24 MiB of plans, grew the heap by %d bytes", drivers*each, grown)
	}
}

func TestShuffleCostsTheMasterNothingForPairs(t *testing.T) {
	const partitions = 10_000
	m, conn, sent := instantCluster(t, 16)
	var sessions sync.WaitGroup
	defer sessions.Wait()
	ctx, stop := context.WithCancel(t.Context())
	defer stop()

	client := wire.NewMasterClient(conn)
	must(client.OpenJob(ctx, &wire.Job{Id: "job", BinarySha256: must(m.blobs.store.Put(strings.NewReader("program")))}))
	sessions.Go(func() { _, _ = client.HoldJob(ctx, &wire.JobRef{Job: "job"}) }) // It ends with ctx.
	before := liveHeap()
	step := lineage.Step{Seq: 1, Want: []lineage.Want{{Stage: 2}}, Stages: []lineage.Stage{
		{ID: 1, Partitions: partitions},
		{ID: 2, Partitions: partitions, Inputs: []lineage.Input{{Stage: 1, Reach: lineage.All}}},
	}}
	updates := must(client.RunStep(ctx, &wire.StepRequest{Job: "job", Journal: &wire.JournalPart{}, Step: blob.Pack(must(proto.Marshal(wire.NewStep(step))))}))
	var update *wire.StepUpdate
	for update.GetResult() == nil {
		update = must(updates.Recv())
	}
	var result wire.StepResult
	must(update, m.blobs.unpack(ctx, update.Result, &result))
	if got := result.Lineage(); got.Failure != nil || len(got.Blocks[0]) != partitions {
		t.Fatalf("the step failed: %+v", got.Failure)
	}

	logged := int64(proto.Size(m.state.view()))
	for _, sum := range m.state.blobs() {
		logged += int64(len(must(m.blobs.store.Read(sum))))
	}
	for what, size := range map[string]int64{"sent to workers": sent.Load(), "logged": logged, "kept in memory": liveHeap() - before} {
		t.Logf("%s: %d bytes", what, size)
		if size > partitions*partitions/2 {
			t.Errorf("the master has %s over half a byte for each pair of tasks", what)
		}
	}
}
