package remote_test

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"google.golang.org/grpc"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"
	"google.golang.org/protobuf/reflect/protoreflect"
	"google.golang.org/protobuf/reflect/protoregistry"

	"github.com/gamelan-dataflow/gamelan/internal/clustertest"
	"github.com/gamelan-dataflow/gamelan/internal/remote"
	"github.com/gamelan-dataflow/gamelan/internal/transport"
	"github.com/gamelan-dataflow/gamelan/internal/trust"
	"github.com/gamelan-dataflow/gamelan/internal/wire"
	"github.com/gamelan-dataflow/gamelan/lineage"
)

// everyMethod lists the protocol's methods as Service/Method.
func everyMethod() (methods []string) {
	protoregistry.GlobalFiles.RangeFilesByPackage("gamelan.v1", func(file protoreflect.FileDescriptor) bool {
		for i := range file.Services().Len() {
			service := file.Services().Get(i)
			for j := range service.Methods().Len() {
				methods = append(methods, fmt.Sprint(service.Name(), "/", service.Methods().Get(j).Name()))
			}
		}
		return true
	})
	return methods
}

func callEmpty(ctx context.Context, conn *grpc.ClientConn, method string) error {
	ctx, cancel := context.WithTimeout(ctx, time.Minute)
	defer cancel()
	stream := must(conn.NewStream(ctx, &grpc.StreamDesc{ClientStreams: true, ServerStreams: true}, "/gamelan.v1."+method))
	_, _ = stream.SendMsg(new(wire.Empty)), stream.CloseSend() // RecvMsg gives the reason for a failure.
	return stream.RecvMsg(new(wire.Empty))
}

func TestEachRoleIsRefusedAllButItsOwnMethods(t *testing.T) {
	t.Parallel()
	file := inProcess(t, 1, 1)
	client := must(remote.Dial(file))
	defer client.Close()
	nodes := must(client.Status(t.Context()))
	secrets := must(trust.Read(filepath.Join(filepath.Dir(file), "master.json")))

	const ofAJob = "Master/Identify Master/Status Master/Unshared Master/RunStep Master/CloseJob Master/HoldJob " +
		"Jobs/Record Jobs/Share Jobs/TellStream Shuffle/Export " +
		"Switchboard/Listen Tunnel/Answer Shuffle/Fetch Shuffle/Import Blobs/Has Blobs/Put Blobs/Get "
	for role, allowed := range map[trust.Role]string{
		trust.Master:   "Master/Identify Blobs/Has Blobs/Put Blobs/Get Jobs/Look",
		trust.Admin:    "Master/Identify Admin/AddMaster Admin/RemoveMaster Admin/Drain",
		trust.Worker:   "Master/Identify Master/Serve Blobs/Get Jobs/Tell Switchboard/Ring",
		trust.Client:   ofAJob + "Master/OpenJob Jobs/List Jobs/Cancel Jobs/Log Jobs/Look Jobs/Page",
		trust.Driver:   ofAJob + "Master/OpenJob Jobs/Recall Jobs/TakeOver",
		trust.Executor: "Shuffle/Fetch Tunnel/Dial",
	} {
		identity := must(must(secrets.For(role, time.Hour)).Identity(role))
		master := must(transport.Dial(nodes.Masters[0].Address, identity, trust.Master))
		worker := must(transport.Dial(nodes.Workers[0].Address, identity, trust.Worker))
		for _, method := range everyMethod() {
			if slices.Contains(strings.Fields(allowed), method) {
				continue
			}
			err := callEmpty(t.Context(), master, method)
			if status.Code(err) == codes.Unimplemented {
				err = callEmpty(t.Context(), worker, method)
			}
			if status.Code(err) != codes.PermissionDenied || !strings.Contains(err.Error(), fmt.Sprintf("the role %q may not", role)) {
				t.Errorf("the role %s calls %s: %v", role, method, err)
			}
		}
		master.Close()
		worker.Close()
	}
}

func TestAStreamsBatchCannotBeTakenOver(t *testing.T) {
	t.Parallel()
	file := inProcess(t, 1, 1)
	client := must(remote.Dial(file))
	defer client.Close()
	holder := trust.DriverOf("follower", 1)
	id := holder.RunPrefix() + "1"
	defer must(client.Open(t.Context(), remote.JobSpec{ID: lineage.JobID(id)})).Close("")

	secrets := must(trust.Read(filepath.Join(filepath.Dir(file), "master.json")))
	identity := must(must(secrets.Signer().Issue(holder, time.Hour)).Identity(trust.Driver))
	master := must(transport.Dial(must(client.Status(t.Context())).Masters[0].Address, identity, trust.Master))
	defer master.Close()
	if _, err := wire.NewJobsClient(master).TakeOver(t.Context(), &wire.Takeover{Job: id}); status.Code(err) != codes.InvalidArgument {
		t.Errorf("got %v, want a refusal", err)
	}
}

func TestExecutorInheritsNoSecretOfItsWorker(t *testing.T) {
	t.Setenv("DATABASE_PASSWORD", "the worker's own")
	t.Setenv("MODEL_FOLDER", "/models")
	t.Setenv("GAMELAN_PASS_ENV", "MODEL_FOLDER")
	c := clustertest.Deploy(t, 1, 1)
	d := open(t, c.File, nil)
	process := fmt.Sprint("/proc/", d.look(d.stage("look", 1)).PID)

	environment := string(must(os.ReadFile(process + "/environ")))
	if strings.Contains(environment, "DATABASE_PASSWORD") || !strings.Contains(environment, "MODEL_FOLDER=/models") {
		t.Error("the executor has the worker's password, or lacks the variable that was passed")
	}
	for _, descriptor := range must(filepath.Glob(process + "/fd/*")) {
		if target, _ := os.Readlink(descriptor); strings.HasPrefix(target, c.Dir) && !strings.HasSuffix(target, ".log") {
			t.Errorf("the executor has %s open", target)
		}
	}
}
