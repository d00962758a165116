package cli

import (
	"context"
	"fmt"
	"iter"
	"os"
	"path/filepath"
	"strings"
	"time"

	"github.com/gamelan-dataflow/gamelan/internal/remote"
)

// jobFlags are a job's own arguments. Only the job knows their grammar, so
// submit takes whatever follows a flag for its value.
type jobFlags []string

// values gives each value after the flag that it follows, if any.
func (f jobFlags) values() iter.Seq2[string, string] {
	return func(yield func(flag, value string) bool) {
		flag := ""
		for _, value := range f {
			if strings.HasPrefix(value, "-") {
				var joined bool
				if flag, value, joined = strings.Cut(value, "="); !joined {
					continue
				}
			}
			if !yield(flag, value) {
				return
			}
			flag = ""
		}
	}
}

func (f jobFlags) secrets() (names []string) {
	for flag, value := range f.values() {
		if flag == "--secret" {
			names = append(names, strings.Split(value, ",")...)
		}
	}
	return names
}

// timeout leaves a value that it cannot read for the job to refuse.
func (f jobFlags) timeout() (timeout time.Duration) {
	for flag, value := range f.values() {
		if flag == "--timeout" {
			timeout, _ = time.ParseDuration(value)
		}
	}
	return timeout
}

func (f jobFlags) nameS3() bool {
	return strings.Contains(strings.Join(f, " "), "s3://")
}

// checkShared refuses a value that is a path here and not on every worker.
func (f jobFlags) checkShared(ctx context.Context, client *remote.Client) error {
	for flag, value := range f.values() {
		if flag == "--secret" || flag == "--cluster" || strings.Contains(value, "://") {
			continue
		}
		paths := strings.Split(value, ",")
		if exists(value) {
			paths = []string{value}
		}
		for _, path := range paths {
			if err := checkPath(ctx, client, path); err != nil {
				return err
			}
		}
	}
	return nil
}

func checkPath(ctx context.Context, client *remote.Client, path string) error {
	probe := path
	if !exists(path) {
		fixed := path
		if glob := strings.IndexAny(path, "*?[{"); glob >= 0 {
			fixed = path[:glob] + "*"
		}
		// A bare word need not be a path, and the driver checks those that are.
		if probe = filepath.Dir(filepath.Clean(fixed)); !strings.Contains(fixed, "/") || probe == "/" || !exists(probe) {
			return nil
		}
		// Every host has a /tmp of its own, so look for a file that is only in ours.
		if fixed == path {
			if marker, err := os.CreateTemp(probe, ".gamelan-probe-*"); err == nil {
				marker.Close()
				probe = marker.Name()
				defer os.Remove(probe)
			}
		}
	}
	probe, err := filepath.Abs(probe)
	if err != nil {
		return err
	}
	without, err := client.Unshared(ctx, probe)
	if err == nil && len(without) > 0 {
		err = fmt.Errorf("worker %s does not see %s; a detached job's paths must be on S3 or on a disk that every worker shares", without[0], path)
	}
	return err
}

func exists(path string) bool {
	_, err := os.Stat(path)
	return err == nil
}
