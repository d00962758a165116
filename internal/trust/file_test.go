package trust_test

import (
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/gamelan-dataflow/gamelan/internal/trust"
)

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func save(t *testing.T, f trust.File) string {
	path := filepath.Join(t.TempDir(), "credentials.json")
	if err := f.Save(path); err != nil {
		t.Fatal(err)
	}
	return path
}

func TestFilesHoldOnlyTheirRolesSecrets(t *testing.T) {
	master := must(trust.NewCluster())
	for role, file := range map[trust.Role]trust.File{
		trust.Master: master, trust.Worker: must(master.ForWorker()), trust.Client: must(master.ForClient([]string{"127.0.0.1:1"})),
	} {
		path := save(t, file)
		loaded, _, err := trust.Load(path, role)
		if err != nil {
			t.Fatal(err)
		}
		if (loaded.AuthorityKey != "") != (role == trust.Master) || (loaded.GossipKey != nil) != (role != trust.Client) {
			t.Errorf("the %s's file has the wrong keys", role)
		}
		if mode := must(os.Stat(path)).Mode(); mode != 0o600 {
			t.Errorf("the %s's file has mode %v", role, mode)
		}
	}
}

func TestLoadSaysWhatIsWrong(t *testing.T) {
	master := must(trust.NewCluster())
	expired := must(master.Signer().Issue(trust.Holder{Role: trust.Client, Name: "late"}, -time.Minute))
	text := func(content string) string {
		path := filepath.Join(t.TempDir(), "credentials.json")
		if err := os.WriteFile(path, []byte(content), 0o600); err != nil {
			t.Fatal(err)
		}
		return path
	}
	for reason, path := range map[string]string{
		`for the role "worker"`: save(t, must(master.ForWorker())),
		"expired":               save(t, trust.File{Credentials: expired}),
		"lists no address":      save(t, must(master.ForClient(nil))),
		"has version 2":         text(`{"version": 2}`),
		"no authority":          text(`{"version": 1}`),
		"is not a file that":    text("masters: one"),
	} {
		if _, _, err := trust.Load(path, trust.Client); err == nil || !strings.Contains(err.Error(), reason) || !strings.Contains(err.Error(), path) {
			t.Errorf("got %v, want the path and %q", err, reason)
		}
	}
}
