package watch

import (
	"context"
	"errors"
	"os/exec"
	"path/filepath"
	"sync"
	"testing"

	"github.com/chromedp/chromedp"

	"github.com/gamelan-dataflow/gamelan/internal/clustertest"
	"github.com/gamelan-dataflow/gamelan/rdd"
	"github.com/gamelan-dataflow/gamelan/stream"
)

func TestALiveStream(t *testing.T) {
	b := newBrowser(t)
	cluster := clustertest.Start(t, clustertest.Options{Workers: 1, Slots: 1})
	in, dir, gate := t.TempDir(), t.TempDir(), make(chan struct{})
	write(t, filepath.Join(in, "1"), "a\nb\na\n")
	job := stream.Define("words", func(b *stream.Batch, _ rdd.None) error {
		stream.Distinct(b, "seen", stream.Files(b, "lines", in, rdd.ReadText))
		select {
		case <-gate:
		case <-t.Context().Done():
		}
		return nil
	})
	var following sync.WaitGroup
	t.Cleanup(following.Wait)
	following.Go(func() {
		config := stream.Config{State: filepath.Join(dir, "state"), Follow: true}
		_, err := job.Run(t.Context(), rdd.None{}, config, rdd.Cluster(cluster.File), rdd.Platform("local"), rdd.StateDir(dir))
		if !errors.Is(err, context.Canceled) {
			t.Errorf("the follower ended with %v", err)
		}
	})

	b.do(chromedp.Navigate(serve(t, exec.Command(clustertest.Gamelan(t), "ui", "--cluster", cluster.File))))
	b.click("[data-job] a")
	b.see("h1", "words")
	b.see("main", "6 B waiting")
	b.see("main", "No batch has been committed yet")
	close(gate)
	b.see("main", "0 B waiting")
	b.see("main", "Rows of state\n2")
	write(t, filepath.Join(in, "2"), "c\n")
	b.see("#batches tbody tr:first-child td:first-child", "2")
	b.see("main", "Rows of state\n3")
}
