package secret_test

import (
	"bytes"
	"maps"
	"strings"
	"testing"

	"github.com/gamelan-dataflow/gamelan/internal/secret"
)

func TestValuesAreBlankedWhereverWritesCutThem(t *testing.T) {
	s := secret.Set{"A": "hunter", "B": "hunter2", "C": "a/b\n<c", "EMPTY": "", "AWS_REGION": "north", "AWS_SESSION_TOKEN": "ttt"}
	const (
		text = "hunhunter2, hunter3, a/b\n<c, a/b\\n<c, a/b\\n\\u003cc, a%2Fb%0A%3Cc, north, tttt, hunte"
		want = "hun[secret], [secret]3, [secret], [secret], [secret], [secret], north, [secret]t, hunte"
	)
	if got := s.Blank(text); got != want {
		t.Errorf("Blank gave %q", got)
	}
	for size := 1; size <= len(text); size++ {
		var got strings.Builder
		w := s.NewWriter(&got)
		for rest := text; rest != ""; rest = rest[min(size, len(rest)):] {
			if _, err := w.Write([]byte(rest[:min(size, len(rest))])); err != nil {
				t.Fatal(err)
			}
		}
		if err := w.Flush(); err != nil || got.String() != want {
			t.Errorf("writes of %d bytes gave %q and %v", size, got.String(), err)
		}
	}
}

func TestValuesAreBlankedInEachPartOfAURL(t *testing.T) {
	const text = "pg://ann:a%20b%40c$d@host/a%20b@c$d?password=a+b%40c%24d"
	if got := (secret.Set{"PASSWORD": "a b@c$d"}).Blank(text); got != "pg://ann:[secret]@host/[secret]?password=[secret]" {
		t.Errorf("Blank gave %q", got)
	}
}

func TestNoPartOfAValueOutlastsACut(t *testing.T) {
	for most, want := range map[int]string{7: "né = […", 12: "né = [secre…", 13: "né = [secret]"} {
		if got := (secret.Set{"A": "a long password"}).Brief("né = a long password", most); got != want {
			t.Errorf("at most %d characters: %q, want %q", most, got, want)
		}
	}
}

func TestOnlyTheSameKeyAndJobUnseal(t *testing.T) {
	s := secret.Set{"PASSWORD": "open=\xffsesame", "EMPTY": ""}
	sealed, err := s.Seal("key", "job")
	if err != nil || bytes.Contains(sealed, []byte("sesame")) {
		t.Fatalf("sealing gave %q and %v", sealed, err)
	}
	if got, err := secret.Unseal(sealed, "key", "job"); err != nil || !maps.Equal(got, s) {
		t.Errorf("unsealing gave %q and %v", got, err)
	}
	for _, other := range [][2]string{{"other", "job"}, {"key", "other"}} {
		if _, err := secret.Unseal(sealed, other[0], other[1]); err == nil {
			t.Errorf("%q unsealed it", other)
		}
	}
}

func TestFromEnvironment(t *testing.T) {
	t.Setenv("SET", "value")
	if got, err := secret.FromEnvironment([]string{"SET"}); err != nil || !maps.Equal(got, secret.Set{"SET": "value"}) {
		t.Errorf("got %q and %v", got, err)
	}
	for name, reason := range map[string]string{"NEVER_SET": "NEVER_SET is not set", "SET=hunter2": "not its value"} {
		if _, err := secret.FromEnvironment([]string{name}); err == nil || !strings.Contains(err.Error(), reason) || strings.Contains(err.Error(), "hunter2") {
			t.Errorf("%s gave %v", name, err)
		}
	}
}
