package worker

import (
	"errors"
	"os"
	"path/filepath"
	"slices"
	"testing"
	"time"
)

func TestOldestLogsArePruned(t *testing.T) {
	type log struct {
		name string
		age  time.Duration
		size int64
	}
	for reason, logs := range map[string][]log{
		"age":  {{"a", time.Hour, 1}, {"b", 6 * 24 * time.Hour, 1}, {"c", 8 * 24 * time.Hour, 1}},
		"size": {{"a", time.Hour, 500 << 20}, {"b", 2 * time.Hour, 500 << 20}, {"c", 3 * time.Hour, 500 << 20}},
	} {
		dir := t.TempDir()
		for _, l := range logs {
			path := filepath.Join(dir, l.name)
			if err := errors.Join(os.WriteFile(path, nil, 0o600), os.Truncate(path, l.size), os.Chtimes(path, time.Time{}, time.Now().Add(-l.age))); err != nil {
				t.Fatal(err)
			}
		}
		err := pruneLogs(dir)
		if left, _ := filepath.Glob(filepath.Join(dir, "*")); err != nil || !slices.Equal(left, []string{filepath.Join(dir, "a"), filepath.Join(dir, "b")}) {
			t.Errorf("by %s, it left %q and gave %v", reason, left, err)
		}
	}
}
