package master

import (
	"errors"
	"log/slog"
	"strings"
	"testing"
)

func TestRaftsWarningsAreLoggedOnceWithTheirFields(t *testing.T) {
	var out strings.Builder
	logger := raftLogger(slog.New(slog.NewTextHandler(&out, nil)))
	logger.Info("entering follower state")
	for range 3 {
		logger.Error("failed to heartbeat to", "peer", "m2", "error", errors.New("refused"))
	}
	if _, got, _ := strings.Cut(out.String(), " "); got != `level=ERROR msg="raft: failed to heartbeat to" raft.peer=m2 raft.error=refused`+"\n" {
		t.Errorf("it logged %s", &out)
	}
}
