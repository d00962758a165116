package dbtest

import (
	"context"
	"errors"
	"fmt"
	"net"
	"net/url"
	"os"
	"os/exec"
	"os/user"
	"path/filepath"
	"strconv"
	"strings"
	"sync"
	"syscall"
	"testing"
	"time"
)

var errMissing = errors.New("is not installed")

var servers = map[Kind]func() (string, error){
	Postgres: sync.OnceValues(startPostgres),
	MySQL:    sync.OnceValues(startMariaDB),
	Spark:    sync.OnceValues(func() (string, error) { address, _, err := startSpark(); return address, err }),
}

func serverURL(t testing.TB, kind Kind) *url.URL {
	t.Helper()
	address, err := os.Getenv("GAMELAN_TEST_"+strings.ToUpper(string(kind))), error(nil)
	if address == "" {
		address, err = servers[kind]()
	}
	if errors.Is(err, errMissing) {
		t.Skip(err)
	}
	if err != nil {
		t.Fatal(err)
	}
	u, err := url.Parse(address)
	if err != nil {
		t.Fatal(err)
	}
	return u
}

func startPostgres() (string, error) {
	initdb := find("initdb", "/usr/lib/postgresql/*/bin")
	if initdb == "" {
		return "", fmt.Errorf("PostgreSQL %w: Debian has it as postgresql", errMissing)
	}
	p, err := newPlace("postgres")
	if err != nil {
		return "", err
	}
	if err := os.WriteFile(filepath.Join(p.dir, "password"), []byte(Password), 0o644); err != nil {
		return "", err
	}
	if err := p.run(initdb, "-D", "data", "-U", "gamelan", "--pwfile=password", "-A", "scram-sha-256", "-N", "-E", "UTF8", "--no-locale"); err != nil {
		return "", err
	}
	return p.serve(Postgres, "postgres://gamelan:"+Password+"@127.0.0.1:%s/postgres", "QUIT", func(port string) []string {
		return []string{
			filepath.Join(filepath.Dir(initdb), "postgres"), "-D", "data", "-h", "127.0.0.1", "-p", port, "-k", "", "-F",
			"-c", "autovacuum=off", "-c", "jit=off", "-c", "full_page_writes=off", "-c", "max_connections=200",
		}
	})
}

func startMariaDB() (string, error) {
	install, server := find("mariadb-install-db", "/usr/bin"), find("mariadbd", "/usr/sbin")
	if install == "" || server == "" {
		return "", fmt.Errorf("MariaDB %w: Debian has it as mariadb-server", errMissing)
	}
	p, err := newPlace("mysql")
	if err != nil {
		return "", err
	}
	common := []string{"--no-defaults", "--datadir=" + filepath.Join(p.dir, "data"), "--tmpdir=" + p.dir, "--skip-name-resolve", "--innodb-log-file-size=16M"}
	if err := p.run(install, append(common, "--auth-root-authentication-method=socket", "--skip-test-db")...); err != nil {
		return "", err
	}
	grant := "GRANT ALL ON *.* TO gamelan@'127.0.0.1' IDENTIFIED BY '" + Password + "' WITH GRANT OPTION;\n"
	if err := os.WriteFile(filepath.Join(p.dir, "init.sql"), []byte(grant), 0o644); err != nil {
		return "", err
	}
	return p.serve(MySQL, "mysql://gamelan:"+Password+"@127.0.0.1:%s/", "KILL", func(port string) []string {
		return append(append([]string{server}, common...),
			"--bind-address=127.0.0.1", "--port="+port, "--socket=s", "--init-file="+filepath.Join(p.dir, "init.sql"),
			"--character-set-server=utf8mb4", "--default-time-zone=-08:00", "--innodb-flush-log-at-trx-commit=0")
	})
}

// find looks for a program on PATH, and then in the last folder that matches.
func find(program, folders string) string {
	if path, err := exec.LookPath(program); err == nil {
		if target, err := filepath.EvalSymlinks(path); err == nil {
			return target
		}
	}
	if paths, _ := filepath.Glob(filepath.Join(folders, program)); len(paths) > 0 {
		return paths[len(paths)-1]
	}
	return ""
}

// scratch is a folder that goes when this process does.
var scratch = sync.OnceValues(func() (string, error) {
	dir, err := os.MkdirTemp("", "dbtest")
	if err != nil {
		return "", err
	}
	// A server that is stopping may still add a file.
	_, err = place{dir: dir}.watch(`read -r _; until rm -rf "$1"; do sleep 1; done`, dir)
	return dir, errors.Join(err, os.Chmod(dir, 0o711))
})

// place is a server's folder, and the user to run it as, if not this one.
type place struct {
	dir  string
	user *syscall.Credential
}

func newPlace(account string) (place, error) {
	root, err := scratch()
	if err != nil {
		return place{}, err
	}
	p := place{dir: filepath.Join(root, account)}
	if err := os.Mkdir(p.dir, 0o700); err != nil || os.Geteuid() != 0 {
		return p, err
	}
	u, err := user.Lookup(account)
	if err != nil {
		if u, err = user.Lookup("nobody"); err != nil {
			return p, err
		}
	}
	uid, _ := strconv.Atoi(u.Uid)
	gid, _ := strconv.Atoi(u.Gid)
	p.user = &syscall.Credential{Uid: uint32(uid), Gid: uint32(gid)}
	return p, os.Chown(p.dir, uid, gid)
}

func (p place) command(program string, args ...string) *exec.Cmd {
	cmd := exec.CommandContext(context.Background(), program, args...)
	cmd.Dir, cmd.SysProcAttr = p.dir, &syscall.SysProcAttr{Credential: p.user, Setpgid: true}
	return cmd
}

func (p place) run(program string, args ...string) error {
	if out, err := p.command(program, args...).CombinedOutput(); err != nil {
		return fmt.Errorf("%s: %w\n%s", program, err, out)
	}
	return nil
}

// watch starts a script whose standard input ends when this process does. The
// channel is closed when the script ends.
func (p place) watch(script string, args ...string) (<-chan struct{}, error) {
	cmd := p.command("sh", append([]string{"-c", script, "sh"}, args...)...)
	if _, err := cmd.StdinPipe(); err != nil {
		return nil, err
	}
	if err := cmd.Start(); err != nil {
		return nil, err
	}
	ended := make(chan struct{})
	go func() { _ = cmd.Wait(); close(ended) }()
	return ended, nil
}

// serve starts a server that is sent a signal when this process ends, and
// returns its URL once it answers. Another process may take the port first.
func (p place) serve(kind Kind, pattern, signal string, command func(port string) []string) (string, error) {
	script := `exec 3<&0; "$@" >log 2>&1 3<&- & server=$!
		(read -r _ <&3; kill -` + signal + ` $server) & watcher=$!
		wait $server; kill $watcher`
	for range 3 {
		listener, err := new(net.ListenConfig).Listen(context.Background(), "tcp", "127.0.0.1:0")
		if err != nil {
			return "", err
		}
		_, port, _ := net.SplitHostPort(listener.Addr().String())
		_ = listener.Close()
		ended, err := p.watch(script, command(port)...)
		if err != nil {
			return "", err
		}
		if address := fmt.Sprintf(pattern, port); answers(kind, address, ended) {
			return address, nil
		}
	}
	log, _ := os.ReadFile(filepath.Join(p.dir, "log"))
	return "", fmt.Errorf("%s did not start:\n%s", kind, log)
}

func answers(kind Kind, address string, ended <-chan struct{}) bool {
	for deadline := time.Now().Add(2 * time.Minute); time.Now().Before(deadline); {
		select {
		case <-ended:
			return false
		case <-time.After(100 * time.Millisecond):
		}
		if s, err := dial(kind, address); err == nil {
			s.close()
			return true
		}
	}
	return false
}
