// Package transport owns how a cluster's processes reach each other: gRPC
// under mutual TLS with roles, streams of bytes, queues that batch messages,
// and finding the leading master.
//
// It is an engine part, not offered to users: it may change in any release.
package transport

import (
	"context"
	"slices"
	"strings"
	"time"

	"google.golang.org/grpc"
	"google.golang.org/grpc/backoff"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/credentials"
	"google.golang.org/grpc/keepalive"
	"google.golang.org/grpc/metadata"
	"google.golang.org/grpc/peer"
	"google.golang.org/grpc/status"

	"github.com/gamelan-dataflow/gamelan/internal/release"
	"github.com/gamelan-dataflow/gamelan/internal/trust"
)

const (
	// maxMessage leaves room for the list of a million blocks. All else that
	// is large travels in chunks.
	maxMessage = 128 << 20

	// streamWindow is what a stream buffers ahead of its reader.
	streamWindow = 512 << 10
	connWindow   = 16 << 20
	socketBuffer = 128 << 10

	pingInterval = 10 * time.Second
	pingTimeout  = 20 * time.Second
)

// Dial returns a connection to a server of the given role. It is opened by
// the first call.
func Dial(address string, id *trust.Identity, server trust.Role) (*grpc.ClientConn, error) {
	return grpc.NewClient("passthrough:///"+address,
		grpc.WithTransportCredentials(credentials.NewTLS(id.ClientTLS(server))),
		grpc.WithUserAgent(release.This().Token()),
		grpc.WithNoProxy(),
		grpc.WithDisableRetry(),
		grpc.WithConnectParams(grpc.ConnectParams{
			Backoff:           backoff.Config{BaseDelay: 20 * time.Millisecond, Multiplier: 1.6, Jitter: 0.2, MaxDelay: 500 * time.Millisecond},
			MinConnectTimeout: 10 * time.Second,
		}),
		grpc.WithKeepaliveParams(keepalive.ClientParameters{Time: pingInterval, Timeout: pingTimeout}),
		grpc.WithStaticStreamWindowSize(streamWindow),
		grpc.WithStaticConnWindowSize(connWindow),
		grpc.WithWriteBufferSize(socketBuffer),
		grpc.WithDefaultCallOptions(grpc.ForceCodecV2(newCodec()), grpc.MaxCallRecvMsgSize(maxMessage)),
	)
}

// Access lists the roles that may call each method, by its full name.
type Access map[string][]trust.Role

func (a Access) check(ctx context.Context, method string) error {
	agent := strings.Join(metadata.ValueFromIncomingContext(ctx, "user-agent"), " ")
	if err := release.Check(release.Parse(agent), release.This()); err != nil {
		return status.Error(codes.Unimplemented, err.Error())
	}
	if role := Caller(ctx).Role; !slices.Contains(a[method], role) {
		return status.Errorf(codes.PermissionDenied, "credentials for the role %q may not call %s, which is for %q", role, method, a[method])
	}
	return nil
}

// NewServer returns a server that refuses every call that access does not
// allow, and with UNIMPLEMENTED any of an incompatible release. Its Stop waits for the handlers.
func NewServer(id *trust.Identity, access Access) *grpc.Server {
	return grpc.NewServer(
		grpc.Creds(serverCredentials(id.ServerTLS())),
		grpc.ConnectionTimeout(10*time.Second),
		grpc.KeepaliveParams(keepalive.ServerParameters{Time: pingInterval, Timeout: pingTimeout}),
		grpc.KeepaliveEnforcementPolicy(keepalive.EnforcementPolicy{MinTime: pingInterval / 2, PermitWithoutStream: true}),
		grpc.StaticStreamWindowSize(4*streamWindow),
		grpc.StaticConnWindowSize(connWindow),
		grpc.WriteBufferSize(socketBuffer),
		grpc.MaxRecvMsgSize(maxMessage),
		grpc.ForceServerCodecV2(newCodec()),
		grpc.WaitForHandlers(true),
		grpc.UnaryInterceptor(func(ctx context.Context, request any, info *grpc.UnaryServerInfo, handle grpc.UnaryHandler) (any, error) {
			if err := access.check(ctx, info.FullMethod); err != nil {
				return nil, err
			}
			return handle(ctx, request)
		}),
		grpc.StreamInterceptor(func(server any, stream grpc.ServerStream, info *grpc.StreamServerInfo, handle grpc.StreamHandler) error {
			if err := access.check(stream.Context(), info.FullMethod); err != nil {
				return err
			}
			return handle(server, stream)
		}),
	)
}

// Caller names whoever made the call that a handler is serving.
func Caller(ctx context.Context) trust.Holder {
	if p, ok := peer.FromContext(ctx); ok {
		if info, ok := p.AuthInfo.(credentials.TLSInfo); ok {
			return trust.HolderOf(info.State)
		}
	}
	return trust.Holder{}
}

// Reason is an error's text without gRPC's framing.
func Reason(err error) string { return status.Convert(err).Message() }

// Sleep waits for a while, and reports false if ctx ended first.
func Sleep(ctx context.Context, d time.Duration) bool {
	select {
	case <-time.After(d):
		return true
	case <-ctx.Done():
		return false
	}
}
