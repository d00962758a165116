package sparkconnect

import (
	"errors"
	"net"
	"testing"

	"google.golang.org/grpc"
)

func TestCallsThatEndWellAreNoProofOfAResult(t *testing.T) {
	listener, err := new(net.ListenConfig).Listen(t.Context(), "tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	server := grpc.NewServer(grpc.UnknownServiceHandler(func(_ any, stream grpc.ServerStream) error { return stream.SendMsg(&Empty{}) }))
	go func() { _ = server.Serve(listener) }()
	defer server.Stop()

	s, err := Open(t.Context(), Address{Host: listener.Addr().String()}, "", nil)
	if err != nil {
		t.Fatal(err)
	}
	defer s.Close()
	_, err = s.Texts(t.Context(), "SELECT 1")
	if failure, ok := errors.AsType[*Error](err); !ok || !failure.Lost {
		t.Errorf("got %v", err)
	}
}
