package remote_test

import (
	"errors"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/gamelan-dataflow/gamelan/internal/clustertest"
	"github.com/gamelan-dataflow/gamelan/internal/remote"
	"github.com/gamelan-dataflow/gamelan/internal/transport"
	"github.com/gamelan-dataflow/gamelan/internal/trust"
)

func masterNamed(s remote.Status, name string) remote.MasterStatus {
	return s.Masters[slices.IndexFunc(s.Masters, func(m remote.MasterStatus) bool { return m.ID == name })]
}

func followersOf(s remote.Status) (names []string) {
	for _, m := range s.Masters {
		if !m.Leader {
			names = append(names, m.ID)
		}
	}
	return names
}

// outgrowLog runs a job until the leader has dropped the start of its log.
func outgrowLog(t *testing.T, c *clustertest.Deployment) {
	d := open(t, c.File, nil)
	for range 40 {
		d.blocks(d.stage("empty", 1))
	}
	must(d, d.Close(""))
	c.Await("the log is short", func(s remote.Status) bool { return leaderOf(s).LogEntries <= 16 })
}

// holdsBlob looks for the setup of a halfway job in a master's folder.
func holdsBlob(c *clustertest.Deployment, master string) bool {
	_, err := os.Stat(filepath.Join(c.Dir, master, "blobs", "sha256-"+digest(noise(3, 1<<20))))
	return err == nil
}

func refuses(t *testing.T, c *clustertest.Deployment, reason string, args ...string) {
	t.Helper()
	if out, err := c.Command(args...).CombinedOutput(); err == nil || !strings.Contains(string(out), reason) {
		t.Errorf("%v gave %v and %q, want a failure with %q", args, err, out, reason)
	}
}

func TestEveryMasterIsReplacedUnderAJob(t *testing.T) {
	t.Parallel()
	c := clustertest.Deploy(t, 3, 2)
	outgrowLog(t, c)
	h := startHalfway(t, c.Cluster)
	for _, names := range [][2]string{{"m1", "m4"}, {"m2", "m5"}, {"m3", "m6"}} {
		old, fresh := names[0], names[1]
		c.Run(fresh)
		c.Logged(fresh, "master started")
		c.Do("add-master", c.Seat(fresh))
		if !holdsBlob(c, fresh) {
			t.Errorf("%s was added without the job's blobs", fresh)
		}
		c.Await(fresh+" votes, and has a snapshot", func(s remote.Status) bool {
			return masterNamed(s, fresh).Voter && masterNamed(s, fresh).SnapshotIndex > 0
		})
		c.Do("remove-master", old)
	}
	c.Await("a client with the old addresses finds the new masters", func(s remote.Status) bool {
		return len(s.Masters) == 3 && s.Masters[0].ID == "m4" && clustertest.Agree(s)
	})
	if redone := h.finish(); redone != 0 {
		t.Errorf("%d logged map tasks were redone", redone)
	}

	// The driver and the worker know only what they have learned meanwhile.
	clustertest.Eventually(t, "w1 has heard of a new master", func() bool {
		heard, _ := os.ReadFile(filepath.Join(c.Dir, "w1", "masters"))
		host, _, _ := strings.Cut(c.Address("m4"), ":")
		return strings.Contains(string(heard), host+":")
	})
	c.Kill("m1", "m2", "m3", "w1", "w2")
	c.Run("w1")
	c.Logged("w1", "worker started")
	h.look(h.stage("look", 1))

	c.Do("renew", "--dir", c.Dir, "--master", c.Seat("m4"), "--master", c.Seat("m5"), "--master", c.Seat("m6"))
	c.Kill(leaderOf(c.Await("the renewed file finds the cluster", clustertest.Agree)).ID)
	h.look(h.stage("look", 1))
}

func TestHarmfulChangesOfMastersAreRefused(t *testing.T) {
	t.Parallel()
	c := clustertest.Deploy(t, 3, 0)
	refuses(t, c, "no master answers", "add-master", c.Seat("m4"))
	refuses(t, c, "is named m2, not m4", "add-master", "m4="+c.Address("m2"))
	refuses(t, c, `no master "m9"`, "remove-master", "m9")
	refuses(t, c, `no worker named "w9"`, "drain", "w9")
	refuses(t, c, `for the role "client"`, "remove-master", "m1", "--admin", c.File)
	refuses(t, c, "already holds a cluster", "init", "--dir", c.Dir, "--master", c.Seat("m1"))

	refuses(t, c, "1, 3 or 5 times", "init", "--dir", t.TempDir(), "--master", c.Seat("m1"), "--master", c.Seat("m2"))
	refuses(t, c, "is not NAME=HOST", "init", "--dir", t.TempDir(), "--master", "m1")

	followers := followersOf(c.Await("all agree", clustertest.Agree))
	c.Kill(followers[0])
	refuses(t, c, "only 1 of the 2", "remove-master", followers[1])
	c.Do("remove-master", followers[0])
	c.Do("remove-master", followers[1])
	refuses(t, c, "only 0 of the 0", "remove-master", c.Status().Masters[0].ID)
}

func TestJobWaitsForAQuorum(t *testing.T) {
	t.Parallel()
	c := clustertest.Deploy(t, 3, 2)
	h := startHalfway(t, c.Cluster)
	status := c.Await("all agree", clustertest.Agree)
	leader, follower := leaderOf(status).ID, followersOf(status)[0]
	c.Kill(leader, follower)

	client := must(remote.Dial(c.File))
	defer client.Close()
	opened := make(chan error)
	go func() {
		_, err := client.Open(t.Context(), remote.JobSpec{ID: "late"})
		opened <- err
	}()
	_, err := client.Status(t.Context())
	for _, err := range []error{err, <-opened} {
		if !errors.Is(err, transport.ErrNoQuorum) || !strings.Contains(err.Error(), "no quorum") {
			t.Errorf("with two of three masters dead, a client got %v", err)
		}
	}
	c.Run(follower)
	if redone := h.finish(); redone != 0 {
		t.Errorf("%d logged map tasks were redone", redone)
	}
}

func TestFiveMastersOutliveTwo(t *testing.T) {
	t.Parallel()
	c := clustertest.Deploy(t, 5, 2)
	h := startHalfway(t, c.Cluster)
	status := c.Await("all agree", clustertest.Agree)
	c.Kill(leaderOf(status).ID, followersOf(status)[0])
	if redone := h.finish(); redone != 0 {
		t.Errorf("%d logged map tasks were redone", redone)
	}
}

func TestAbsentMasterIsRepairedAndAllRestartFromDisk(t *testing.T) {
	t.Parallel()
	c := clustertest.Deploy(t, 3, 2)
	absent := followersOf(c.Await("all agree", clustertest.Agree))[0]
	c.Kill(absent)
	outgrowLog(t, c)
	h := startHalfway(t, c.Cluster)
	c.Run(absent)
	c.Await("the absent master has caught up", clustertest.Agree)
	if !holdsBlob(c, absent) {
		t.Errorf("%s reports no missing blob, but lacks one", absent)
	}

	all := []string{"m1", "m2", "m3", "w1", "w2"}
	c.Kill(all...)
	for _, name := range all {
		c.Run(name)
	}
	h.finish()
	c.Await("all agree", clustertest.Agree)
}

func TestCertificatesAreRenewedWithoutARestart(t *testing.T) {
	t.Parallel()
	c := clustertest.Deploy(t, 1, 2)
	h := startHalfway(t, c.Cluster)
	before := c.Status()
	c.Do("renew", "--dir", c.Dir, "--valid-for", "50000h")
	renewed := func(expiry time.Time) bool { return time.Until(expiry) > 49_000*time.Hour }
	after := c.Await("the master has its new certificate", func(s remote.Status) bool { return renewed(s.Masters[0].Expires) })

	_, client, err := trust.Load(c.File, trust.Client)
	must(client, err)
	clustertest.Eventually(t, "a worker serves its new certificate", func() bool {
		conn := must(dialTLS(c.Address("w1"), "", client.ClientTLS(trust.Worker)))
		defer conn.Close()
		return renewed(conn.ConnectionState().PeerCertificates[0].NotAfter)
	})
	if redone := h.finish(); redone != 0 || after.Workers[0].ID != before.Workers[0].ID {
		t.Errorf("%d tasks were redone, and worker %s became %s", redone, before.Workers[0].ID, after.Workers[0].ID)
	}
}
