package remote_test

import (
	"bytes"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/gamelan-dataflow/gamelan/internal/clustertest"
	"github.com/gamelan-dataflow/gamelan/internal/remote"
	"github.com/gamelan-dataflow/gamelan/lineage"
)

// leak shows the secret in the way that it is told to.
func leak(how string) ([]byte, error) {
	value := os.Getenv("THE_SECRET")
	fmt.Println("printed", value)
	switch how {
	case "fail":
		return nil, errors.New("failed with " + value)
	case "panic":
		panic("panicked with " + value)
	}
	return []byte(digest([]byte(value))), nil
}

func TestSecretsReachOneJobAndAreNeverStoredOrShown(t *testing.T) {
	t.Parallel()
	c := clustertest.Start(t, clustertest.Options{Workers: 1})
	value := digest([]byte(c.Dir)) + "\xff=" // in no program
	secrets := map[string]string{"THE_SECRET": value}

	d := &driver{t: t, client: must(remote.Dial(c.File)), id: "keeper"}
	defer d.client.Close()
	d.Job = must(d.client.Open(t.Context(), remote.JobSpec{ID: d.id, Name: "named " + value, Secrets: secrets}))
	for job, expected := range map[*driver]string{d: value, open(t, c.File, nil): ""} {
		if got := job.blocks(job.stage("leak", 1))[0].Inline; string(got) != digest([]byte(expected)) {
			t.Errorf("the executor of job %s has another value than %q", job.id, expected)
		}
	}
	var shown []string
	for _, f := range []*lineage.Failure{d.failure(d.stage("leak fail", 1)), d.failure(d.stage("leak panic", 1))} {
		shown = append(shown, f.Message, f.Stack)
	}
	must(d, d.Close("closed with "+value))

	// This job prints its secret only after the masters have read it from disk.
	script := shell(`test -e again || { touch again; sleep 600; }; echo "result $THE_SECRET"; echo "logged $THE_SECRET" >&2`)
	script.Secrets = secrets
	s := submit(t, c.File, script)
	s.awaitFile("again")
	c.Stop()
	clustertest.Start(t, clustertest.Options{Workers: 1, Dir: c.Dir})
	_, result, log := s.wait()
	shown = append(shown, result, log, fmt.Sprint(must(s.client.Jobs(t.Context()))))

	must(d, filepath.WalkDir(c.Dir, func(path string, _ fs.DirEntry, _ error) error {
		content, _ := os.ReadFile(path)
		if bytes.Contains(content, []byte(value[:64])) {
			t.Errorf("%s holds the secret", path)
		} else if filepath.Base(filepath.Dir(path)) == "logs" {
			shown = append(shown, string(content))
		}
		return nil
	}))
	for _, way := range []string{"named", "printed", "failed with", "panicked with", "closed with", "result", "logged"} {
		if all := strings.Join(shown, "\n"); !strings.Contains(all, way+" [secret]") || strings.Contains(all, value[:64]) {
			t.Fatalf("%q is not blanked in %s", way, all)
		}
	}
}
