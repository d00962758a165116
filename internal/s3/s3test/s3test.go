// Package s3test gives tests a real S3 server: SeaweedFS, whose program weed
// must be on PATH. The tests of a package share one, which ends with them.
//
// It is an engine part, not offered to users: it may change in any release.
package s3test

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"io"
	"log"
	mathrand "math/rand/v2"
	"net"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync"
	"syscall"
	"testing"
	"time"

	"github.com/minio/minio-go/v7"
	"github.com/minio/minio-go/v7/pkg/credentials"

	"github.com/gamelan-dataflow/gamelan/internal/process"
)

// The server's keys, and its one bucket.
const (
	KeyID  = "test"
	Secret = "not-a-real-secret"
	bucket = "tests"
)

// Server is a running S3 server.
type Server struct {
	Endpoint string // a URL

	dir    string
	ports  [4]int // master, volume, filer and S3
	child  *process.Child
	client *minio.Client
}

var (
	shared *Server
	start  = sync.OnceValue(func() (err error) {
		shared, err = newServer()
		return err
	})
)

// Use returns the package's server, and points the AWS variables at it for the
// length of the test, which cannot be parallel. TestMain must call [Stop].
func Use(t *testing.T) *Server {
	t.Helper()
	if _, err := exec.LookPath("weed"); err != nil {
		t.Skip("this test needs SeaweedFS's weed on PATH")
	}
	if err := start(); err != nil {
		t.Fatalf("starting an S3 server: %v", err)
	}
	ClearEnvironment(t)
	t.Setenv("AWS_ENDPOINT_URL", shared.Endpoint)
	t.Setenv("AWS_REGION", "us-east-1")
	t.Setenv("AWS_ACCESS_KEY_ID", KeyID)
	t.Setenv("AWS_SECRET_ACCESS_KEY", Secret)
	return shared
}

// ClearEnvironment hides the user's own AWS variables and files from a test.
func ClearEnvironment(t *testing.T) {
	t.Helper()
	for _, entry := range os.Environ() {
		if name, _, _ := strings.Cut(entry, "="); strings.HasPrefix(name, "AWS_") || strings.HasPrefix(name, "GAMELAN_S3_") {
			t.Setenv(name, "")
		}
	}
	t.Setenv("AWS_CONFIG_FILE", os.DevNull)
	t.Setenv("AWS_SHARED_CREDENTIALS_FILE", os.DevNull)
}

// Stop ends the package's server, if a test has started it, and removes its data.
func Stop() {
	if shared != nil {
		shared.Kill()
		os.RemoveAll(shared.dir)
		for i, part := range []string{"master", "volume", "filer", "s3"} {
			os.Remove(fmt.Sprintf("/tmp/seaweedfs-%s-grpc-%d.sock", part, shared.ports[i]+10_000))
		}
		os.Remove(fmt.Sprintf("/tmp/seaweedfs-filer-%d.sock", shared.ports[2]))
		os.Remove(fmt.Sprintf("/tmp/seaweedfs-s3-%d.sock", shared.ports[3]))
	}
}

func newServer() (s *Server, err error) {
	s = new(Server)
	if s.dir, err = os.MkdirTemp("", "s3test-"); err != nil {
		return nil, err
	}
	s.choosePorts()
	host := fmt.Sprint("127.0.0.1:", s.ports[3])
	s.Endpoint = "http://" + host
	if s.client, err = minio.New(host, &minio.Options{Creds: credentials.NewStaticV4(KeyID, Secret, ""), Region: "us-east-1"}); err != nil {
		return s, err
	}
	return s, s.Start()
}

// choosePorts stays below the ports of clusters in tests. The server also takes
// each port's number plus 10,000.
func (s *Server) choosePorts() {
	free := func(port int) bool {
		l, err := net.Listen("tcp", fmt.Sprint("127.0.0.1:", port))
		return err == nil && l.Close() == nil
	}
	for i, port := 0, 1100+mathrand.IntN(800); i < len(s.ports); port++ {
		if free(port) && free(port+10_000) {
			s.ports[i] = port
			i++
		}
	}
}

// Start starts a server that was killed, with its data, and waits until it takes an object.
func (s *Server) Start() error {
	logs, err := os.Create(filepath.Join(s.dir, "log"))
	if err != nil {
		return err
	}
	defer logs.Close()
	cmd := exec.Command("weed", "server", "-dir="+s.dir, "-ip=127.0.0.1", "-master.telemetry=false", "-master.peers=none",
		fmt.Sprint("-master.port=", s.ports[0]), fmt.Sprint("-volume.port=", s.ports[1]), fmt.Sprint("-filer.port=", s.ports[2]),
		"-s3", fmt.Sprint("-s3.port=", s.ports[3]), "-s3.port.iceberg=0", "-volume.max=1000", "-master.volumeSizeLimitMB=1024")
	cmd.Env = []string{"AWS_ACCESS_KEY_ID=" + KeyID, "AWS_SECRET_ACCESS_KEY=" + Secret, "HOME=" + s.dir, "WEED_MASTER_VOLUME_GROWTH_COPY_1=1"}
	cmd.Dir, cmd.Stdout, cmd.Stderr = s.dir, logs, logs
	if s.child, err = process.Start(cmd, syscall.SIGKILL); err != nil {
		return err
	}
	ctx, cancel := context.WithTimeout(context.Background(), 3*time.Minute)
	defer cancel()
	for {
		_ = s.client.MakeBucket(ctx, bucket, minio.MakeBucketOptions{}) // it may be there already
		if err = s.put(ctx, s.Folder(), "ready"); err == nil {
			return nil
		}
		select {
		case <-time.After(100 * time.Millisecond):
			continue
		case <-s.child.Done():
		case <-ctx.Done():
		}
		text, readErr := os.ReadFile(logs.Name())
		return fmt.Errorf("%w\n%s", errors.Join(err, readErr), text[max(0, len(text)-4096):])
	}
}

// Kill ends the server at once.
func (s *Server) Kill() {
	if s.child != nil {
		s.child.Signal(syscall.SIGKILL)
		<-s.child.Done()
	}
}

// Folder returns the s3:// URL of a folder that nothing has used.
func (s *Server) Folder() string { return "s3://" + bucket + "/" + rand.Text() }

func key(url string) string { return strings.TrimPrefix(url, "s3://"+bucket+"/") }

func (s *Server) put(ctx context.Context, url, content string) error {
	_, err := s.client.PutObject(ctx, bucket, key(url), strings.NewReader(content), int64(len(content)), minio.PutObjectOptions{DisableContentSha256: true})
	return err
}

// Put writes an object. Any goroutine may call it.
func (s *Server) Put(t *testing.T, url, content string) {
	t.Helper()
	if err := s.put(t.Context(), url, content); err != nil {
		t.Errorf("writing %s: %v", url, err)
	}
}

// Objects returns the content of every object under a folder, by its name from there.
func (s *Server) Objects(t *testing.T, folder string) map[string]string {
	t.Helper()
	objects, prefix := map[string]string{}, key(folder)+"/"
	for info := range s.client.ListObjectsIter(t.Context(), bucket, minio.ListObjectsOptions{Prefix: prefix, Recursive: true}) {
		if info.Err != nil {
			t.Fatal(info.Err)
		}
		object, err := s.client.GetObject(t.Context(), bucket, info.Key, minio.GetObjectOptions{})
		if err != nil {
			t.Fatal(err)
		}
		data, err := io.ReadAll(object)
		if object.Close(); err != nil {
			t.Fatalf("reading %s: %v", info.Key, err)
		}
		objects[strings.TrimPrefix(info.Key, prefix)] = string(data)
	}
	return objects
}

// Uploads returns the keys of the unfinished uploads under a folder.
func (s *Server) Uploads(t *testing.T, folder string) (keys []string) {
	t.Helper()
	page, err := minio.Core{Client: s.client}.ListMultipartUploads(t.Context(), bucket, key(folder)+"/", "", "", "", 1000)
	if err != nil {
		t.Fatal(err)
	}
	for _, upload := range page.Uploads {
		keys = append(keys, upload.Key)
	}
	return keys
}

// Intercept sends the requests of the test's jobs to handle, which may pass
// them on to the server. Where the server is down, their connections break.
func (s *Server) Intercept(t *testing.T, handle func(w http.ResponseWriter, r *http.Request, server http.Handler)) {
	t.Helper()
	target, _ := url.Parse(s.Endpoint) // made in newServer
	server := httputil.NewSingleHostReverseProxy(target)
	server.ErrorLog = log.New(io.Discard, "", 0)
	server.ErrorHandler = func(http.ResponseWriter, *http.Request, error) { panic(http.ErrAbortHandler) }
	proxy := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) { handle(w, r, server) }))
	t.Cleanup(proxy.Close)
	t.Setenv("AWS_ENDPOINT_URL", proxy.URL)
}
