package sparkconnect

import (
	"path"
	"slices"
	"testing"

	"google.golang.org/grpc"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"
)

func TestASessionThatIsRefusedItsSettingsIsReleased(t *testing.T) {
	calls := make(chan string, 10)
	address := serve(t, func(_ any, stream grpc.ServerStream) error {
		method, _ := grpc.MethodFromServerStream(stream)
		calls <- path.Base(method)
		return status.Error(codes.Internal, "no such setting")
	})
	_, err := Open(t.Context(), address, "", map[string]string{"a": "b"})
	var called []string
	for len(calls) > 0 {
		called = append(called, <-calls)
	}
	if err == nil || !slices.Equal(called, []string{"Config", "ReleaseSession"}) {
		t.Errorf("got %v after %v", err, called)
	}
}
