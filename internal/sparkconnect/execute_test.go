package sparkconnect

import (
	"errors"
	"net"
	"testing"

	"google.golang.org/grpc"
)

// serve starts a server that handles every call alike.
func serve(t *testing.T, handle grpc.StreamHandler) Address {
	t.Helper()
	listener, err := new(net.ListenConfig).Listen(t.Context(), "tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	server := grpc.NewServer(grpc.UnknownServiceHandler(handle))
	go func() { _ = server.Serve(listener) }()
	t.Cleanup(server.Stop)
	return Address{Host: listener.Addr().String()}
}

func TestCallsThatEndWellAreNoProofOfAResult(t *testing.T) {
	s, err := Open(t.Context(), serve(t, func(_ any, stream grpc.ServerStream) error { return stream.SendMsg(&Empty{}) }), "", nil)
	if err != nil {
		t.Fatal(err)
	}
	defer s.Close()
	_, err = s.Texts(t.Context(), "SELECT 1")
	if failure, ok := errors.AsType[*Error](err); !ok || !failure.Lost {
		t.Errorf("got %v", err)
	}
}
