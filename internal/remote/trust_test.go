package remote_test

import (
	"crypto/tls"
	"errors"
	"io"
	"net"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"google.golang.org/grpc"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"

	"github.com/gamelan-dataflow/gamelan/internal/remote"
	"github.com/gamelan-dataflow/gamelan/internal/transport"
	"github.com/gamelan-dataflow/gamelan/internal/trust"
	"github.com/gamelan-dataflow/gamelan/internal/wire"
)

func TestCredentialsAreChecked(t *testing.T) {
	t.Parallel()
	file := inProcess(t, 1, 1)
	d := open(t, file, nil)
	block := d.blocks(d.stage("write 10", 1))[0]
	nodes := must(d.client.Status(t.Context()))
	master, worker := nodes.Masters[0].Address, nodes.Workers[0].Address
	secrets, _, err := trust.Load(filepath.Join(filepath.Dir(file), "master.json"), trust.Master)
	if err != nil {
		t.Fatal(err)
	}
	identity := func(signer trust.Authority, role trust.Role, name string) *trust.Identity {
		credentials := must(signer.Issue(trust.Holder{Role: role, Name: name}, time.Hour))
		credentials.Authority = secrets.Authority
		return must(credentials.Identity(role))
	}
	dial := func(address string, id *trust.Identity, server trust.Role) *grpc.ClientConn {
		conn := must(transport.Dial(address, id, server))
		t.Cleanup(func() { conn.Close() })
		return conn
	}
	openJob := func(id *trust.Identity) error {
		_, err := wire.NewMasterClient(dial(master, id, trust.Master)).OpenJob(t.Context(), &wire.Job{Id: "../job"})
		return err
	}
	join := func(id *trust.Identity) error {
		_, err := must(wire.NewMasterClient(dial(master, id, trust.Master)).Serve(t.Context())).Recv()
		return err
	}
	fetch := func(id *trust.Identity, server trust.Role) error {
		stream, err := wire.NewShuffleClient(dial(worker, id, server)).Fetch(t.Context(), &wire.FetchRequest{Job: string(d.id), Worker: string(block.Worker)})
		if err == nil {
			_, err = io.ReadAll(transport.NewChunkReader(stream))
		}
		return err
	}
	ours, foreign := secrets.Signer(), must(trust.NewAuthority())
	for _, c := range []struct {
		what string
		err  error
		want codes.Code
	}{
		{"a job's id is a path", openJob(identity(ours, trust.Client, "c")), codes.InvalidArgument},
		{"a worker submits", openJob(identity(ours, trust.Worker, "w")), codes.PermissionDenied},
		{"an executor submits", openJob(identity(ours, trust.Executor, string(d.id))), codes.PermissionDenied},
		{"another cluster's client submits", openJob(identity(foreign, trust.Client, "c")), codes.Unavailable},
		{"a client joins as a worker", join(identity(ours, trust.Client, "c")), codes.PermissionDenied},
		{"the job's executor fetches", fetch(identity(ours, trust.Executor, string(d.id)), trust.Worker), codes.OK},
		{"another job's executor fetches", fetch(identity(ours, trust.Executor, "other"), trust.Worker), codes.PermissionDenied},
		{"another cluster's client fetches", fetch(identity(foreign, trust.Client, "c"), trust.Worker), codes.Unavailable},
		{"a worker is taken for a master", fetch(identity(ours, trust.Client, "c"), trust.Master), codes.Unavailable},
	} {
		if status.Code(c.err) != c.want {
			t.Errorf("%s: got %v, want %v", c.what, c.err, c.want)
		}
	}

	// Raft would wait for a request, where a refusal closes the connection.
	conn := must(net.Dial("tcp", master))
	defer conn.Close()
	must(conn.Write([]byte("R")))
	if err := conn.SetDeadline(time.Now().Add(time.Minute)); err != nil {
		t.Fatal(err)
	}
	if _, err := tls.Client(conn, identity(ours, trust.Worker, "w").ClientTLS(trust.Master)).Read(make([]byte, 1)); !errors.Is(err, io.EOF) {
		t.Errorf("a worker speaks Raft: got %v, want the connection closed", err)
	}
}

func TestUnusableClusterIsNamed(t *testing.T) {
	t.Parallel()
	// This stands where a master should, and never answers.
	silent := must(net.Listen("tcp", "127.0.0.1:0"))
	defer silent.Close()
	genuine, _, err := trust.Load(inProcess(t, 0, 1), trust.Client)
	if err != nil {
		t.Fatal(err)
	}
	for address, reason := range map[string]string{silent.Addr().String(): "does not answer", genuine.Masters[0]: "unknown authority"} {
		path := filepath.Join(t.TempDir(), "cluster.json")
		if err := must(must(trust.NewCluster()).ForClient([]string{address})).Save(path); err != nil {
			t.Fatal(err)
		}
		client := must(remote.Dial(path))
		if _, err := client.Workers(t.Context()); err == nil || !strings.Contains(err.Error(), address) || !strings.Contains(err.Error(), reason) {
			t.Errorf("got %v, want %s and %q", err, address, reason)
		}
		client.Close()
	}
	if _, err := remote.Dial(filepath.Join(t.TempDir(), "none.json")); !errors.Is(err, os.ErrNotExist) {
		t.Errorf("a missing file gave %v", err)
	}
}
