package remote_test

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"reflect"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"

	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"

	"github.com/gamelan-dataflow/gamelan/internal/clustertest"
	"github.com/gamelan-dataflow/gamelan/internal/remote"
	"github.com/gamelan-dataflow/gamelan/internal/transport"
	"github.com/gamelan-dataflow/gamelan/internal/trust"
	"github.com/gamelan-dataflow/gamelan/internal/wire"
	"github.com/gamelan-dataflow/gamelan/lineage"
)

// resumption is what the second driver of a job finds.
type resumption struct {
	Calls          []string
	Steps, Stages  int
	Setup, Journal string // as an executor has them
	Rows           string
	Rewritten      bool
}

func entry(call string, size int) lineage.Entry {
	return lineage.Entry{Call: call, Value: noise(len(call), size)}
}

// driveDetached is the test binary as a detached driver. The first one writes
// blocks, and then stays in a step or, if told to, closes the job and stays.
// The second cuts the last entry, and reads those blocks.
func driveDetached(d *remote.DetachedDriver) {
	ctx := context.Background()
	written := lineage.Stage{ID: 1, Name: "write 5000", Action: 1, Partitions: 2}
	if len(d.Journal) == 0 {
		job := must(d.Open(ctx, remote.JobSpec{Setup: []byte("first")}, 0))
		run := func(seq int, stage lineage.Stage, entries ...lineage.Entry) {
			step := want(stage)
			step.Seq, step.Action = seq, stage.Action
			must(job.Run(ctx, entries, step, nil))
		}
		run(1, written, entry("a", 10))
		must(job, job.Record(ctx, []lineage.Entry{entry("bb", 300000)}))
		gate := lineage.Stage{ID: 2, Name: "gate", Action: 4, Partitions: 1}
		run(2, gate, entry("ccc", 10), entry("dddd", 10))
		must(job, job.Close(""))
		must(job, os.WriteFile("closed", nil, 0o600))
		must(job, awaitFile(ctx, "never"))
	}
	found := resumption{Steps: d.Steps, Stages: int(d.Stages)}
	for _, e := range d.Journal {
		found.Calls = append(found.Calls, e.Call)
	}
	job := must(d.Open(ctx, remote.JobSpec{Setup: []byte("second")}, 3))
	look := lineage.Stage{ID: d.Stages, Name: "look", Action: 4, Partitions: 1}
	read := lineage.Stage{ID: d.Stages + 1, Name: "read", Action: 4, Partitions: 1, Inputs: []lineage.Input{{Stage: written.ID}}}
	result := must(job.Run(ctx, []lineage.Entry{entry("eeeee", 10)}, lineage.Step{
		Seq: d.Steps + 1, Action: 4, Stages: []lineage.Stage{look, read}, Want: []lineage.Want{{Stage: look.ID}, {Stage: read.ID}},
	}, nil))
	var seen sight
	must(job, json.Unmarshal(result.Blocks[0][0].Inline, &seen))
	found.Setup, found.Journal, found.Rows = seen.Setup, seen.Journal, string(result.Blocks[1][0].Inline)
	found.Rewritten = usageOf(result, written).Tasks > 0
	must(job, errors.Join(job.Close(""), json.NewEncoder(os.Stdout).Encode(found)))
	os.Exit(0)
}

// submitter plays whoever submits a detached job. Its driver gives it the
// helpers for the job's folder.
type submitter struct {
	*driver
	remote.Submission
}

func submit(t *testing.T, clusterFile string, s remote.Submission) submitter {
	d := &driver{t: t, client: must(remote.Dial(clusterFile)), dir: t.TempDir()}
	t.Cleanup(func() { d.client.Close() })
	s.ID, s.Dir = lineage.JobID("job-"+digest([]byte(d.dir))[:8]), d.dir
	must(s, d.client.Submit(t.Context(), s))
	return submitter{d, s}
}

func shell(script string) remote.Submission {
	return remote.Submission{Binary: "/bin/sh", Args: []string{"-c", script}}
}

func (s submitter) running() (job remote.JobStatus) {
	clustertest.Eventually(s.t, "the driver runs", func() bool {
		job, _ = s.client.Job(s.t.Context(), s.ID)
		return job.PID != 0
	})
	return job
}

func (s submitter) wait() (job remote.JobStatus, result, log string) {
	job, printed, err := s.client.Wait(s.t.Context(), s.ID)
	var text bytes.Buffer
	must(job, errors.Join(err, s.client.Log(s.t.Context(), s.ID, false, &text)))
	return job, string(printed), text.String()
}

func (s submitter) awaitFile(name string) {
	must(s, awaitFile(s.t.Context(), filepath.Join(s.dir, name)))
}

// resumed checks the second driver's account, and says whether blocks were lost.
func (s submitter) resumed() (rewritten bool) {
	s.t.Helper()
	job, result, log := s.wait()
	var found resumption
	if job.State != remote.Succeeded || job.Starts != 2 || json.Unmarshal([]byte(result), &found) != nil {
		s.t.Fatalf("the job ended as %+v with the result %q and the log %q", job, result, log)
	}
	journal := digest()
	for _, e := range []lineage.Entry{entry("a", 10), entry("bb", 300000), entry("ccc", 10), entry("eeeee", 10)} {
		journal = digest([]byte(journal), e.Value)
	}
	expected := resumption{
		Calls: []string{"a", "bb", "ccc", "dddd"}, Steps: 2, Stages: 3,
		Setup: digest([]byte("second")), Journal: journal, Rows: noiseDigest(2, 5000), Rewritten: found.Rewritten,
	}
	if !reflect.DeepEqual(found, expected) {
		s.t.Errorf("got  %+v\nwant %+v", found, expected)
	}
	return found.Rewritten
}

func self() remote.Submission { return remote.Submission{Binary: must(os.Executable())} }

func TestNextDriverTakesOverBlocksAndJournal(t *testing.T) {
	t.Parallel()
	s := submit(t, inProcess(t, 2, 1), self())
	executor := s.started(0)
	must(s, syscall.Kill(s.running().PID, syscall.SIGKILL))
	if s.resumed() || !clustertest.Gone(executor) {
		t.Error("blocks were written again, or the first driver's executor lives")
	}
}

func TestDriverThatIsLostAfterCloseIsReplaced(t *testing.T) {
	t.Parallel()
	s := submit(t, inProcess(t, 1, 1), self())
	executor := s.started(0)
	s.touch("gate")
	s.awaitFile("closed")
	if !clustertest.Gone(executor) {
		t.Error("an executor outlived Close")
	}
	must(s, syscall.Kill(s.running().PID, syscall.SIGKILL))
	if !s.resumed() {
		t.Error("blocks outlived Close")
	}
}

func TestDriverOutlivesItsLeaderButNotItsWorker(t *testing.T) {
	t.Parallel()
	c := clustertest.Start(t, clustertest.Options{Masters: 3, Slots: 1})
	s := submit(t, c.File, self())
	s.started(0)
	first, nodes := s.running(), c.Status()
	c.Signal(nodes.Masters[slices.IndexFunc(nodes.Masters, func(m remote.MasterStatus) bool { return m.Leader })].PID, syscall.SIGKILL)
	s.touch("gate")
	s.awaitFile("closed")
	if now := s.running(); now.PID != first.PID {
		t.Fatalf("the driver was %+v, and under the next leader is %+v", first, now)
	}
	c.Signal(nodes.Workers[slices.IndexFunc(nodes.Workers, func(w remote.WorkerStatus) bool { return w.ID == first.Worker })].PID, syscall.SIGKILL)
	s.resumed()
	clustertest.Eventually(t, "the first driver has ended", func() bool { return clustertest.Gone(first.PID) })
}

func TestDriversCredentialsAreGoodForOneStartOfOneJob(t *testing.T) {
	t.Parallel()
	file := inProcess(t, 1, 1)
	s, other := submit(t, file, shell("test -e again || { touch again; kill -9 $$; }; touch second; sleep 600")), open(t, file, nil)
	s.awaitFile("second")
	authority := must(trust.Read(filepath.Join(filepath.Dir(file), "master.json"))).Signer()
	address := must(s.client.Status(t.Context())).Masters[0].Address
	calls := func(start int64, job lineage.JobID) (got []codes.Code) {
		id := must(must(authority.Issue(trust.DriverOf(string(s.ID), start), time.Hour)).Identity(trust.Driver))
		conn := must(transport.Dial(address, id, trust.Master))
		defer conn.Close()
		ctx, jobs, master := t.Context(), wire.NewJobsClient(conn), wire.NewMasterClient(conn)
		note := func(_ any, err error) { got = append(got, status.Code(err)) }
		note(must(jobs.Recall(ctx, &wire.JobRef{Job: string(job)})).Recv())
		note(jobs.TakeOver(ctx, &wire.Takeover{Job: string(job)}))
		note(jobs.Record(ctx, &wire.Recording{Job: string(job), Journal: &wire.JournalPart{}}))
		note(master.CloseJob(ctx, &wire.JobEnd{Job: string(job)}))
		_, openErr := master.OpenJob(ctx, &wire.Job{Id: "more"})
		_, cancelErr := jobs.Cancel(ctx, &wire.JobRef{Job: string(job)})
		_, blobErr := must(wire.NewBlobsClient(conn).Get(ctx, &wire.BlobRef{Sha256: []byte("another's")})).Recv()
		if status.Code(openErr) != codes.PermissionDenied || status.Code(cancelErr) != codes.PermissionDenied || status.Code(blobErr) == codes.NotFound {
			t.Errorf("a driver may do too much: %v; %v; %v", openErr, cancelErr, blobErr)
		}
		return slices.Compact(got)
	}
	got := slices.Concat(calls(2, s.ID), calls(1, s.ID), calls(2, other.id))
	if !slices.Equal(got, []codes.Code{codes.OK, codes.Aborted, codes.PermissionDenied}) {
		t.Errorf("the last start, an earlier one and another job's driver got %v", got)
	}
}

func TestHowDetachedJobsEnd(t *testing.T) {
	t.Parallel()
	file := inProcess(t, 1, 1)
	late := shell("sleep 600")
	late.Timeout = 300 * time.Millisecond
	for name, c := range map[string]struct {
		remote.Submission
		code, starts         int
		failure, result, log string
	}{
		"success":     {shell("echo 42; echo working >&2"), 0, 1, "", "42\n", "working\n"},
		"exit status": {shell("echo half; echo oops >&2; exit 3"), 3, 1, "exit status 3", "half\n", "oops\n"},
		"one crash":   {shell("test -e again || { touch again; echo lost; kill -9 $$; }; echo kept"), 0, 2, "", "kept\n", "died (signal: killed)"},
		"crashes":     {shell("kill -9 $$"), 1, 5, "crashed 5 times", "", "again"},
		"time-out":    {late, 1, 1, "timed out after 300ms", "", ""},
		"long result": {shell("head -c 200000 /dev/zero"), 0, 1, "", strings.Repeat("\x00", 200000), ""},
		"huge result": {shell("head -c 17000000 /dev/zero"), 1, 1, "the limit is 16 MiB", "", ""},
		"long log":    {shell("seq 300000 >&2"), 0, 1, "", "", "299999\n300000\n"},
		"no program":  {remote.Submission{Binary: file}, 1, 1, "build it for linux/", "", ""},
	} {
		job, result, log := submit(t, file, c.Submission).wait()
		if *job.ExitCode != c.code || job.Starts != c.starts || !strings.Contains(job.Failure, c.failure) || (job.State == remote.Succeeded) != (c.code == 0) {
			t.Errorf("%s: ended with status %d as %+v", name, *job.ExitCode, job)
		}
		if result != c.result || !strings.Contains(log, c.log) || len(log) > 257<<10 {
			t.Errorf("%s: the result is %.100q and the log of %d bytes %.200q", name, result, len(log), log)
		}
	}
}

func TestSubmittingAgainRunsNothing(t *testing.T) {
	t.Parallel()
	s := submit(t, inProcess(t, 1, 1), shell("echo ran >>runs; until test -e gate; do sleep 0.02; done"))
	must(s, s.client.Submit(t.Context(), s.Submission))
	s.touch("gate")
	s.wait()
	must(s, s.client.Submit(t.Context(), s.Submission))
	s.Args = nil
	if err := s.client.Submit(t.Context(), s.Submission); err == nil || !strings.Contains(err.Error(), "another job has the id") || errors.Is(err, remote.ErrUncertain) {
		t.Errorf("another job with the same id gave %v", err)
	}
	jobs := must(s.client.Jobs(t.Context()))
	if runs := must(os.ReadFile(filepath.Join(s.dir, "runs"))); string(runs) != "ran\n" || len(jobs) != 1 || jobs[0].State != remote.Succeeded {
		t.Errorf("the jobs %+v wrote %q", jobs, runs)
	}
}

func TestCancel(t *testing.T) {
	t.Parallel()
	file := inProcess(t, 1, 1)
	s := submit(t, file, shell("trap 'touch tidied; exit' TERM; touch ready; sleep 600 & wait"))
	s.awaitFile("ready")
	d := open(t, file, nil)
	wait := d.start(want(d.stage("gate", 1)))
	executor := d.started(0)
	for _, id := range []lineage.JobID{s.ID, d.id, s.ID} {
		if job := must(s.client.Cancel(t.Context(), id)); job.State != remote.Cancelled || job.Detached != (id == s.ID) {
			t.Errorf("cancelling gave %+v", job)
		}
	}
	s.awaitFile("tidied")
	<-d.Context().Done()
	_, err := wait()
	if both := fmt.Sprint(err, context.Cause(d.Context())); strings.Count(both, "was cancelled") != 2 {
		t.Errorf("the attached driver learnt %s", both)
	}
	clustertest.Eventually(t, "the executor has ended", func() bool { return clustertest.Gone(executor) })
	if _, err := s.client.Cancel(t.Context(), "none"); !errors.Is(err, remote.ErrUnknownJob) {
		t.Errorf("an unknown job gave %v", err)
	}
}

func TestOversizedSubmissionsAreRefused(t *testing.T) {
	t.Parallel()
	client := must(remote.Dial(inProcess(t, 1, 1)))
	defer client.Close()
	long := strings.Repeat("x", 100<<10)
	for reason, s := range map[string]remote.Submission{
		"flags may have 96 KiB":  {Args: []string{long}},
		"zero byte":              {Args: []string{"\x00"}},
		"name and folder may":    {Name: long},
		"64 secrets of 64 KiB":   {Secrets: map[string]string{"A": long}},
		"start with GAMELAN_":    {Secrets: map[string]string{"GAMELAN_DRIVER": "1"}},
		"variable, not its valu": {Secrets: map[string]string{"A=b": ""}},
	} {
		s.ID, s.Binary = "job", "/bin/sh"
		if err := client.Submit(t.Context(), s); err == nil || !strings.Contains(err.Error(), reason) {
			t.Errorf("got %v, want %q", err, reason)
		}
	}
}
