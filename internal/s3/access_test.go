package s3_test

import (
	"context"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/gamelan-dataflow/gamelan/internal/s3"
	"github.com/gamelan-dataflow/gamelan/internal/s3/s3test"
)

func setFile(t *testing.T, variable, content string) {
	path := filepath.Join(t.TempDir(), "file")
	if err := os.WriteFile(path, []byte(content), 0o600); err != nil {
		t.Fatal(err)
	}
	t.Setenv(variable, path)
}

func TestVariablesOverruleProfiles(t *testing.T) {
	s3test.ClearEnvironment(t)
	setFile(t, "AWS_CONFIG_FILE", "[default]\nregion = r0\n[profile work]\nregion = r1\nendpoint_url = http://e1\ns3 =\n  addressing_style = path\n")
	setFile(t, "AWS_SHARED_CREDENTIALS_FILE",
		"[default]\naws_access_key_id = k0\naws_secret_access_key = s0\n[work]\naws_access_key_id = k1\naws_secret_access_key = s1\naws_session_token = t1\n")
	for _, step := range [][2]string{
		{"", " r0 k0 s0 "},
		{"AWS_PROFILE=work", "http://e1 r1 k1 s1 t1"},
		{"AWS_DEFAULT_REGION=r2 AWS_ENDPOINT_URL=http://e2", "http://e2 r2 k1 s1 t1"},
		{"AWS_REGION=r3 AWS_ENDPOINT_URL_S3=http://e3 AWS_ACCESS_KEY_ID=k3 AWS_SECRET_ACCESS_KEY=s3", "http://e3 r3 k3 s3 "},
		{"GAMELAN_S3_CREDENTIALS=anonymous", "http://e3 r3   "},
	} {
		for setting := range strings.FieldsSeq(step[0]) {
			name, value, _ := strings.Cut(setting, "=")
			t.Setenv(name, value)
		}
		a, err := s3.FromEnvironment(t.Context())
		if got := strings.Join([]string{a.Endpoint, a.Region, a.KeyID, a.Secret, a.Token}, " "); err != nil || got != step[1] {
			t.Errorf("after %s: %q (%v), want %q", step[0], got, err, step[1])
		}
	}
}

func TestWithoutKeysNothingIsAsked(t *testing.T) {
	s3test.ClearEnvironment(t)
	// It stands for the store, and for whatever would hand out a role's keys.
	server := httptest.NewServer(http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) { t.Errorf("%s was asked for", r.URL) }))
	defer server.Close()
	t.Setenv("AWS_ENDPOINT_URL", server.URL)
	t.Setenv("AWS_CONTAINER_CREDENTIALS_FULL_URI", server.URL)
	for _, file := range []string{"", "[other]\n", "[default]\naws_access_key_id = k\n", "[default]\naws_secret_access_key hush\n"} {
		setFile(t, "AWS_SHARED_CREDENTIALS_FILE", file)
		_, err := s3.NewClient(s3.FromEnvironment, false).Stat(t.Context(), "s3://bucket/key")
		if text := fmt.Sprint(err); !strings.Contains(text, "set AWS_ACCESS_KEY_ID") || strings.Contains(text, "hush") {
			t.Errorf("with the file %q: %v", file, err)
		}
	}
}

func TestKeysAreRenewedAsTheyExpire(t *testing.T) {
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		w.Header().Set("Last-Modified", time.Now().UTC().Format(http.TimeFormat))
		_, _ = io.WriteString(w, r.Header.Get("X-Amz-Security-Token"))
	}))
	defer server.Close()
	var asked atomic.Int64
	client := s3.NewClient(func(context.Context) (s3.Access, error) {
		n := asked.Add(1)
		expires := time.Now().Add(time.Duration(n-1) * 24 * time.Hour)
		return s3.Access{Endpoint: server.URL, Region: "r", KeyID: "k", Secret: "s", Token: fmt.Sprint(n), Expires: expires}, nil
	}, false)
	defer client.Close()
	for _, want := range []string{"1", "2", "2"} {
		if got, _, err := client.Get(t.Context(), "s3://bucket/key"); err != nil || string(got) != want {
			t.Errorf("signed with token %s (%v), want %s", got, err, want)
		}
	}
}

func TestAMalformedFileIsNotQuoted(t *testing.T) {
	for _, variable := range []string{"AWS_CONFIG_FILE", "AWS_SHARED_CREDENTIALS_FILE"} {
		for _, file := range []string{
			"[default aws_secret_access_key = hush\n",
			"[default]\n\"aws_secret_access_key = hush\n",
			"[default]\naws_access_key_id = `k\naws_secret_access_key = hush",
		} {
			s3test.ClearEnvironment(t)
			setFile(t, variable, file)
			if _, err := s3.FromEnvironment(t.Context()); err == nil || strings.Contains(err.Error(), "hush") {
				t.Errorf("with %q as %s: %v", file, variable, err)
			}
		}
	}
}
