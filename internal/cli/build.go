package cli

import (
	"context"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"strings"
	"time"

	"github.com/gamelan-dataflow/gamelan/internal/process"
)

// programLife is how long a program that nobody submits stays in the cache.
const programLife = 14 * 24 * time.Hour

// system is what a program is built for.
type system struct{ os, arch string }

var here = system{runtime.GOOS, runtime.GOARCH}

func (s system) String() string { return s.os + "/" + s.arch }

// program returns the path of a job's program, which it builds unless job is
// one. No other build replaces that until unlock is called, or this process
// ends or becomes the job.
func program(ctx context.Context, job string, target system) (path string, unlock func(), err error) {
	absolute, err := filepath.Abs(job)
	if err != nil {
		return "", nil, err
	}
	if info, err := os.Stat(absolute); err == nil && !info.IsDir() && !strings.HasSuffix(absolute, ".go") {
		return absolute, func() {}, nil
	}
	cache, err := os.UserCacheDir()
	if err != nil {
		return "", nil, fmt.Errorf("finding a folder to build in: %w", err)
	}
	// Each package has one place a system, so an unchanged job is not linked again.
	key := sha256.Sum256([]byte(target.String() + absolute))
	dir := filepath.Join(cache, "gamelan", "programs", hex.EncodeToString(key[:8]))
	if err := errors.Join(os.MkdirAll(dir, 0o700), os.Chtimes(dir, time.Time{}, time.Now())); err != nil {
		return "", nil, err
	}
	prunePrograms(filepath.Dir(dir))
	if unlock, err = process.AwaitDir(dir, process.Forever); err != nil {
		return "", nil, err
	}
	path = filepath.Join(dir, strings.TrimSuffix(filepath.Base(absolute), ".go"))
	if err := build(ctx, job, path, target); err != nil {
		unlock()
		return "", nil, err
	}
	return path, unlock, nil
}

// prunePrograms does what it can: a full cache is no reason to refuse a job.
func prunePrograms(cache string) {
	dirs, _ := os.ReadDir(cache)
	for _, dir := range dirs {
		if info, err := dir.Info(); err == nil && time.Since(info.ModTime()) > programLife {
			os.RemoveAll(filepath.Join(cache, dir.Name()))
		}
	}
}

func build(ctx context.Context, pkg, path string, target system) error {
	cmd := exec.CommandContext(ctx, "go", "build", "-buildmode=exe", "-o", path)
	if info, err := os.Stat(pkg); err == nil && info.IsDir() {
		cmd.Dir = pkg // It may be in another module than we are.
	} else {
		cmd.Args = append(cmd.Args, "--", pkg)
	}
	cmd.Env = append(cmd.Environ(), "GOOS="+target.os, "GOARCH="+target.arch)
	if os.Getenv("CGO_ENABLED") == "" {
		cmd.Env = append(cmd.Env, "CGO_ENABLED=0") // Workers may lack this machine's C libraries.
	}
	cmd.Stdout, cmd.Stderr = os.Stderr, os.Stderr
	if err := cmd.Run(); errors.Is(err, exec.ErrNotFound) {
		return fmt.Errorf("%s is not a program, and building it needs Go: %w", pkg, err)
	} else if err != nil {
		return fmt.Errorf("%s is neither a program nor a main package that builds: %w", pkg, err)
	}
	return nil
}
