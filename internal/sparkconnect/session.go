// Package sparkconnect is a client of Spark Connect over plain gRPC: sessions,
// statements whose results stream, and their interruption. It knows no dialect.
//
// It is an engine part, not offered to users: it may change in any release.
package sparkconnect

//go:generate protoc --go_out=. --go_opt=paths=source_relative connect.proto

import (
	"cmp"
	"context"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/google/uuid"
	"google.golang.org/grpc"
	"google.golang.org/grpc/keepalive"
	"google.golang.org/grpc/metadata"
	"google.golang.org/grpc/peer"
	"google.golang.org/protobuf/proto"
)

const (
	service = "/spark.connect.SparkConnectService/"

	// maxMessage bounds a batch of a result. Spark aims at 4 MiB, but cuts no row.
	maxMessage = 128 << 20
	// grace is how long a server has to answer an interruption, or a goodbye.
	grace = 10 * time.Second
)

// Session is a connection with a session of its own. One goroutine uses it at a time.
type Session struct {
	conn     *grpc.ClientConn
	address  Address
	settings map[string]string
	id       string // empty while there is none
	user     *UserContext

	// serverID makes a server that has restarted refuse the session. Otherwise it
	// would begin another in silence, without the settings.
	serverID string
}

// Open starts a session with the given settings. A relative path in the address starts at dir.
func Open(ctx context.Context, a Address, dir string, settings map[string]string) (*Session, error) {
	transport, err := a.transport(dir)
	if err != nil {
		return nil, err
	}
	conn, err := grpc.NewClient("passthrough:///"+a.Host,
		grpc.WithTransportCredentials(transport),
		grpc.WithDefaultCallOptions(grpc.MaxCallRecvMsgSize(maxMessage)),
		// Spark's server hangs up on more frequent pings.
		grpc.WithKeepaliveParams(keepalive.ClientParameters{Time: 5 * time.Minute, Timeout: 20 * time.Second}),
	)
	if err != nil {
		return nil, err
	}
	a.agent = cmp.Or(a.agent, "gamelan")
	s := &Session{conn: conn, address: a, settings: settings, user: &UserContext{UserId: cmp.Or(a.user, "gamelan")}}
	if err := s.Renew(ctx); err != nil {
		_ = s.Close() // It has failed already.
		return nil, err
	}
	return s, nil
}

// Renew ends the session, and begins another with the same settings on the same connection.
func (s *Session) Renew(ctx context.Context) error {
	s.release()
	set := &ConfigRequest_Set{}
	for _, key := range slices.Sorted(maps.Keys(s.settings)) {
		set.Pairs = append(set.Pairs, &ConfigRequest_KeyValue{Key: key, Value: new(s.settings[key])})
	}
	id := uuid.NewString()
	request := &ConfigRequest{SessionId: id, UserContext: s.user, ClientType: s.address.agent, Operation: &ConfigRequest_Operation{Set: set}}
	var response ConfigResponse
	var reached peer.Peer
	err := s.conn.Invoke(s.withHeaders(ctx), service+"Config", request, &response, grpc.Peer(&reached))
	if reached.Addr != nil { // A server that refuses a setting has begun the session all the same.
		s.id, s.serverID = id, response.GetServerSideSessionId()
	}
	if err != nil {
		return fault(err)
	}
	for _, use := range [][2]string{{"SET CATALOG ", s.address.Catalog}, {"USE ", s.address.Schema}} {
		if use[1] == "" {
			continue
		} else if _, err := s.Texts(ctx, use[0]+Quote(use[1])); err != nil {
			return err
		}
	}
	return nil
}

// Quote spells a name.
func Quote(name string) string { return "`" + strings.ReplaceAll(name, "`", "``") + "`" }

func (s *Session) withHeaders(ctx context.Context) context.Context {
	return metadata.AppendToOutgoingContext(ctx, s.address.headers...)
}

// tell makes a call that frees something, even if its caller has been cancelled.
// A server that misses one frees the same when the session has been idle.
func (s *Session) tell(method string, request proto.Message) {
	ctx, cancel := context.WithTimeout(context.Background(), grace)
	defer cancel()
	_ = s.conn.Invoke(s.withHeaders(ctx), service+method, request, &Empty{})
}

func (s *Session) release() {
	if s.id != "" {
		s.tell("ReleaseSession", &ReleaseSessionRequest{SessionId: s.id, UserContext: s.user})
		s.id = ""
	}
}

// Close ends the session, and with it its temporary views.
func (s *Session) Close() error {
	s.release()
	return s.conn.Close()
}
