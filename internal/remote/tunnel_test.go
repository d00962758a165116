package remote_test

import (
	"bytes"
	"context"
	"errors"
	"io"
	"net"
	"net/http"
	"testing"

	"github.com/gamelan-dataflow/gamelan/internal/clustertest"
)

// call has the driver echo size bytes, twice, and gives the digest of the echoes.
func (r *replay) call(size int) ([]byte, error) {
	client := http.Client{Transport: &http.Transport{
		DialContext: func(ctx context.Context, _, _ string) (net.Conn, error) { return r.DialDriver(ctx) },
	}}
	defer client.CloseIdleConnections()
	var echoes [][]byte
	for seed := range 2 {
		response, err := client.Post("http://driver/", "", bytes.NewReader(noise(seed, size)))
		if err != nil {
			return nil, err
		}
		echo, err := io.ReadAll(response.Body)
		if err := errors.Join(err, response.Body.Close()); err != nil {
			return nil, err
		}
		echoes = append(echoes, echo)
	}
	return []byte(digest(echoes...)), nil
}

// pour writes size bytes to the driver, and closes at once.
func (r *replay) pour(ctx context.Context, size int) error {
	conn, err := r.DialDriver(ctx)
	if err != nil {
		return err
	}
	defer conn.Close()
	for piece := noise(0, 64<<10); size > 0 && err == nil; size -= len(piece) {
		_, err = conn.Write(piece)
	}
	return err
}

func TestExecutorsReachTheirOwnDriver(t *testing.T) {
	t.Parallel()
	file := inProcess(t, 2, 2)
	for _, signature := range []string{"first", "second"} {
		d := open(t, file, nil)
		server := &http.Server{Handler: http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
			must(w.Write(append(must(io.ReadAll(r.Body)), signature...)))
		})}
		go func() { _ = server.Serve(d.Listen()) }()
		defer server.Close()
		echoed := digest(noise(0, 3000000), []byte(signature), noise(1, 3000000), []byte(signature))
		for _, block := range d.blocks(d.stage("call 3000000", 4)) {
			if string(block.Inline) != echoed {
				t.Errorf("task %v of the %s job got other bytes", block.ID, signature)
			}
		}
	}
}

func TestTunnelDeliversAllBeforeACloseAndEndsWithTheJob(t *testing.T) {
	t.Parallel()
	d := open(t, inProcess(t, 1, 1), nil)
	wait := d.start(want(d.stage("pour 8388608", 1)))
	listener := d.Listen()
	defer listener.Close()
	if got := must(io.ReadAll(must(listener.Accept()))); !bytes.Equal(got, bytes.Repeat(noise(0, 64<<10), 128)) {
		t.Errorf("got %d other bytes", len(got))
	}
	d.succeeded(wait())
	must(d, d.Close(""))
	if _, err := listener.Accept(); !errors.Is(err, net.ErrClosed) {
		t.Errorf("after the job, Accept gave %v", err)
	}
}

func BenchmarkTunnel(b *testing.B) {
	d := open(b, clustertest.Start(b, clustertest.Options{Workers: 1}).File, nil)
	listener := d.Listen()
	defer listener.Close()
	b.SetBytes(64 << 20)
	for b.Loop() {
		wait := d.start(want(d.stage("pour 67108864", 1)))
		must(io.Copy(io.Discard, must(listener.Accept())))
		d.succeeded(wait())
	}
}
