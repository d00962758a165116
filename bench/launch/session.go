package launch

import (
	"context"
	"errors"
	"net"
	"os"
	"os/signal"
	"path/filepath"
	"runtime"
	"slices"
	"strconv"
	"strings"
	"syscall"
)

// Run calls a benchmark with a Launcher whose scratch folder is removed afterwards. Its processes get none of the
// caller's settings for the engines, and keep their temporary files in that folder.
func Run(benchmark func(context.Context, Launcher) error) (err error) {
	if runtime.GOOS != "linux" {
		return errors.New("processes are watched through /proc; run the benchmarks on Linux")
	}
	// Children have process groups of their own, so every signal that would end this process must lead to their stop.
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM, syscall.SIGHUP)
	defer stop()
	// A closed output must not end it. Nor is that signal a reason to stop: any closed socket raises it too.
	signal.Notify(make(chan os.Signal, 1), syscall.SIGPIPE)
	scratch, err := os.MkdirTemp("", "bench")
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, os.RemoveAll(scratch)) }()

	env := slices.DeleteFunc(os.Environ(), func(entry string) bool {
		name, _, _ := strings.Cut(entry, "=")
		return strings.HasPrefix(name, "GAMELAN_") || strings.HasPrefix(name, "SPARK_") ||
			slices.Contains([]string{"MEM_GB", "PARTS", "REPEAT"}, name)
	})
	env = append(env, "TMPDIR="+scratch, "SPARK_LOCAL_DIRS="+scratch, "GAMELAN_STATE_DIR="+filepath.Join(scratch, "state"))
	return benchmark(ctx, Launcher{Scratch: scratch, Env: env})
}

// Cache is the default folder for what the benchmarks keep.
func Cache() string {
	cache, err := os.UserCacheDir()
	if err != nil {
		cache = os.TempDir()
	}
	return filepath.Join(cache, "gamelan-bench")
}

// Temp names a file in the scratch folder.
func (l Launcher) Temp(name string) string { return filepath.Join(l.Scratch, name) }

// FreePort returns a port of loopback on which nothing listens.
func FreePort() (string, error) {
	l, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		return "", err
	}
	return strconv.Itoa(l.Addr().(*net.TCPAddr).Port), l.Close()
}

// Exists reports whether there is a file or folder at a path.
func Exists(path string) bool {
	_, err := os.Stat(path)
	return err == nil
}

// PostgresBin returns the folder of PostgreSQL's programs, or "" if its server is not installed.
func (l Launcher) PostgresBin(ctx context.Context) string {
	bin, err := l.Output(ctx, "pg_config", "--bindir")
	if err != nil || !Exists(filepath.Join(bin, "initdb")) {
		return ""
	}
	return bin
}

// Postgres starts an empty PostgreSQL with the script peers/postgres.sh, and returns its address.
func (l Launcher) Postgres(ctx context.Context, script string) (*Process, string, error) {
	port, err := FreePort()
	if err != nil {
		return nil, "", err
	}
	if err := os.Chmod(l.Scratch, 0o711); err != nil { // the server may run as another user
		return nil, "", err
	}
	server, err := l.Serve(ctx, script, l.Temp("postgres"), port)
	return server, "127.0.0.1:" + port, err
}

// PostgresURL is the URL of such a server.
func PostgresURL(address string) string {
	return "postgres://bench@" + address + "/postgres?sslmode=disable"
}
