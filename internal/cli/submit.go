package cli

import (
	"cmp"
	"context"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"syscall"

	"github.com/gamelan-dataflow/gamelan/internal/process"
	"github.com/gamelan-dataflow/gamelan/internal/remote"
)

type submitCommand struct {
	clusterFlag
	Job   string   `arg:"" name:"package|binary" help:"A main package to build, or a program that is built."`
	Flags []string `arg:"" optional:"" name:"job flags" help:"The job's own flags, after --."`
}

func (c *submitCommand) Run(ctx context.Context) error {
	clusterFile, err := filepath.Abs(c.Cluster)
	if err != nil {
		return err
	}
	platform := cmp.Or(os.Getenv("GAMELAN_PLATFORM"), "cluster")
	if err := errors.Join(os.Setenv("GAMELAN_CLUSTER", clusterFile), os.Setenv("GAMELAN_PLATFORM", platform)); err != nil {
		return err
	}
	if platform == "cluster" && !slices.ContainsFunc(c.Flags, overridesCluster) {
		if err := checkWorkers(ctx, clusterFile); err != nil {
			return err
		}
	}
	program, err := filepath.Abs(c.Job)
	if err != nil {
		return err
	}
	if info, err := os.Stat(program); err != nil || info.IsDir() || strings.HasSuffix(program, ".go") {
		if program, err = build(ctx, c.Job); err != nil {
			return err
		}
	}
	if ctx.Err() != nil {
		return context.Cause(ctx)
	}
	// The job takes over this process, and with it our signals and exit status.
	return fmt.Errorf("running %s: %w", c.Job, syscall.Exec(program, append([]string{program}, c.Flags...), os.Environ()))
}

// overridesCluster reports whether a job with this flag may do without workers.
func overridesCluster(flag string) bool {
	name, _, _ := strings.Cut(flag, "=")
	return name == "--platform" || name == "--help" || name == "-h"
}

func checkWorkers(ctx context.Context, clusterFile string) error {
	client, err := remote.Dial(clusterFile)
	if err != nil {
		return err
	}
	defer client.Close()
	workers, err := client.Workers(ctx)
	for _, w := range workers {
		if w.OS != runtime.GOOS || w.Arch != runtime.GOARCH {
			return fmt.Errorf("worker %s runs %s/%s and this machine %s/%s, but driver and executors must be one program: submit from a %[2]s/%[3]s machine",
				w.ID, w.OS, w.Arch, runtime.GOOS, runtime.GOARCH)
		}
	}
	return err
}

// build builds a main package, and returns the program's path. Each package has
// one place in the user's cache, so an unchanged job is not linked again.
func build(ctx context.Context, pkg string) (string, error) {
	absolute, err := filepath.Abs(pkg)
	if err != nil {
		return "", err
	}
	cache, err := os.UserCacheDir()
	if err != nil {
		return "", fmt.Errorf("finding a folder to build in: %w", err)
	}
	key := sha256.Sum256([]byte(absolute))
	program := filepath.Join(cache, "gamelan", "programs", hex.EncodeToString(key[:8]), strings.TrimSuffix(filepath.Base(absolute), ".go"))
	if err := os.MkdirAll(filepath.Dir(program), 0o700); err != nil {
		return "", err
	}
	// The lock ends when this process does, or becomes the job.
	if err := process.AwaitDir(filepath.Dir(program)); err != nil {
		return "", err
	}

	cmd := exec.CommandContext(ctx, "go", "build", "-buildmode=exe", "-o", program)
	if info, err := os.Stat(pkg); err == nil && info.IsDir() {
		cmd.Dir = pkg // It may be in another module than we are.
	} else {
		cmd.Args = append(cmd.Args, "--", pkg)
	}
	if os.Getenv("CGO_ENABLED") == "" {
		cmd.Env = append(cmd.Environ(), "CGO_ENABLED=0") // Workers may lack this machine's C libraries.
	}
	cmd.Stdout, cmd.Stderr = os.Stderr, os.Stderr
	if err := cmd.Run(); errors.Is(err, exec.ErrNotFound) {
		return "", fmt.Errorf("%s is not a program, and building it needs Go: %w", pkg, err)
	} else if err != nil {
		return "", fmt.Errorf("%s is neither a program nor a main package that builds: %w", pkg, err)
	}
	return program, nil
}
