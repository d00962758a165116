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

func TestShuffleCostsTheMasterNothingForPairs(t *testing.T) {
	const partitions, workers = 10_000, 16
	secrets, credentials := must(trust.NewCluster()), filepath.Join(t.TempDir(), "master.json")
	must(secrets, secrets.Save(credentials))
	m := must(Start(Config{
		Name: "m", Dir: t.TempDir(), Credentials: credentials,
		Listen: "127.0.0.1:0", GossipListen: "127.0.0.1:0", Log: slog.New(slog.DiscardHandler),
	}))
	defer m.Close()
	clustertest.Eventually(t, "the master leads", func() bool { r, _ := m.current(); return r != nil })
	dial := func(role trust.Role) *grpc.ClientConn {
		conn := must(transport.Dial(m.Address(), must(must(secrets.For(role, trust.LongLife)).Identity(role)), trust.Master))
		t.Cleanup(func() { conn.Close() })
		return conn
	}
	var sessions sync.WaitGroup
	defer sessions.Wait()
	ctx, stop := context.WithCancel(t.Context())
	defer stop()
	var sent atomic.Int64
	for i := range workers {
		conn := dial(trust.Worker)
		sessions.Go(func() { _ = instantWorker(ctx, conn, fmt.Sprint("w", i), &sent) }) // The others would do its work.
	}

	client := wire.NewMasterClient(dial(trust.Client))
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
