package cli_test

import (
	"encoding/json"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/gamelan-dataflow/gamelan/internal/clustertest"
	"github.com/gamelan-dataflow/gamelan/internal/remote"
)

// detach submits a shell script, and returns its job's id.
func detach(t *testing.T, env []string, script string, flags ...string) string {
	t.Helper()
	got := gamelan(t, env, append([]string{"submit", "--detach", "/bin/sh", "--", "-c", script, "sh"}, flags...)...)
	if got.status != 0 || got.stderr != "" || strings.Count(got.stdout, "\n") != 1 {
		t.Fatalf("submit gave %+v", got)
	}
	return strings.TrimSpace(got.stdout)
}

func TestDetachedJobs(t *testing.T) {
	t.Setenv("GAMELAN_CLUSTER", clustertest.Start(t, clustertest.Options{Workers: 1}).File)
	folder, err := os.Getwd()
	if err != nil {
		t.Fatal(err)
	}

	done := detach(t, []string{"TOKEN=hunter2"}, `echo "$PWD $GAMELAN_PLATFORM ${#TOKEN} $TOKEN $*"; echo working >&2`, "--secret", "TOKEN", "--out", t.TempDir()+"/new")
	if got := gamelan(t, nil, "wait", done); got.status != 0 || got.stderr != "" || !strings.HasPrefix(got.stdout, folder+" cluster 7 [secret] --secret TOKEN --out") {
		t.Errorf("wait gave %+v", got)
	}
	if got := gamelan(t, nil, "logs", "--follow", done); got != (result{stdout: "working\n"}) {
		t.Errorf("logs gave %+v", got)
	}
	refused(t, 1, "has already succeeded", "cancel", done)
	refused(t, 3, "out of tune\ngamelan: job", "wait", detach(t, nil, "echo out of tune >&2; exit 3"))
	refused(t, 1, "timed out after 1ms", "wait", detach(t, nil, "sleep 600", "--timeout=1ms"))

	stopped := detach(t, nil, "echo begun >&2; sleep 600")
	clustertest.Eventually(t, "a running job has a log", func() bool { return gamelan(t, nil, "logs", stopped).stdout == "begun\n" })
	if got := gamelan(t, nil, "cancel", stopped); got != (result{}) {
		t.Errorf("cancel gave %+v", got)
	}
	refused(t, 1, "was cancelled", "wait", stopped)

	var jobs []remote.JobStatus
	if err := json.Unmarshal([]byte(gamelan(t, nil, "jobs", "--json").stdout), &jobs); err != nil || len(jobs) != 4 {
		t.Fatalf("the jobs are %+v: %v", jobs, err)
	}
	table := strings.Split(gamelan(t, nil, "jobs").stdout, "\n")
	for i, state := range []remote.JobState{"succeeded", "failed", "failed", "cancelled"} {
		if row := strings.Fields(table[i+1]); jobs[i].State != state || row[0] != string(jobs[i].ID) || row[1] != "sh" || row[2] != string(state) {
			t.Errorf("job %d is %+v and %q, want it %s", i, jobs[i], row, state)
		}
	}

	for _, command := range []string{"wait", "logs", "cancel"} {
		refused(t, 1, "does not know that job", command, "none")
	}
	refused(t, 1, "NEVER_SET is not set", "submit", "--detach", "--secret", "NEVER_SET", "/bin/true")
	refused(t, 2, "--id needs --detach", "submit", "--id", "x", "/bin/true")

	credentials := filepath.Join(t.TempDir(), "credentials")
	if err := os.WriteFile(credentials, []byte("[default]\naws_access_key_id = key\naws_secret_access_key = 0123456789\n"), 0o600); err != nil {
		t.Fatal(err)
	}
	aws := []string{
		"AWS_SHARED_CREDENTIALS_FILE=" + credentials, "AWS_CONFIG_FILE=" + os.DevNull, "AWS_REGION=north",
		"AWS_PROFILE=", "AWS_ACCESS_KEY_ID=", "AWS_SECRET_ACCESS_KEY=", "GAMELAN_S3_CREDENTIALS=",
	}
	got := gamelan(t, nil, "wait", detach(t, aws, `echo $AWS_REGION ${#AWS_SECRET_ACCESS_KEY} $AWS_SECRET_ACCESS_KEY`, "--in=s3://bucket/in"))
	if got != (result{stdout: "north 10 [secret]\n"}) {
		t.Errorf("a job on S3 gave %+v", got)
	}
}
