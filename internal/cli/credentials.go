package cli

import (
	"errors"
	"fmt"
	"maps"
	"net"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/gamelan-dataflow/gamelan/internal/trust"
	"github.com/gamelan-dataflow/gamelan/internal/wire"
)

const (
	masterFile = "master.json"
	masterPort = "7400"
)

// seat is a master's name and address.
type seat struct{ name, address string }

func (s *seat) UnmarshalText(text []byte) error {
	name, address, _ := strings.Cut(string(text), "=")
	host, port, err := net.SplitHostPort(address)
	if err != nil {
		host, port = strings.Trim(address, "[]"), masterPort
	}
	if n, err := strconv.ParseUint(port, 10, 16); err != nil || n == 0 || host == "" {
		return fmt.Errorf("%q is not NAME=HOST or NAME=HOST:PORT", text)
	}
	s.name, s.address = name, net.JoinHostPort(host, port)
	return wire.CheckName("the master's name", name)
}

// issueFlags are common to the commands that write credentials.
type issueFlags struct {
	Dir      string        `required:"" placeholder:"DIR" help:"Folder of the credentials files."`
	ValidFor time.Duration `default:"17520h" placeholder:"DURATION" help:"How long the certificates last; default two years."`
}

func (f issueFlags) Validate() error {
	if f.ValidFor <= 0 {
		return errors.New("--valid-for must be more than zero")
	}
	return nil
}

// issue writes a file for each role. The masters' comes last, as its presence
// says that the others are there.
func (f issueFlags) issue(secrets trust.File) error {
	for _, file := range []struct {
		name, holder string
		role         trust.Role
	}{
		{"cluster.json", "whoever submits jobs", trust.Client},
		{"admin.json", "whoever changes masters or drains workers", trust.Admin},
		{"worker.json", "each worker", trust.Worker},
		{masterFile, "each master; it holds the authority's key", trust.Master},
	} {
		derived, err := secrets.For(file.role, f.ValidFor)
		if err != nil {
			return err
		}
		path := filepath.Join(f.Dir, file.name)
		if err := derived.Save(path); err != nil {
			return err
		}
		fmt.Printf("%s: for %s\n", path, file.holder)
	}
	return nil
}

type initCommand struct {
	issueFlags
	Master []seat `required:"" placeholder:"NAME=HOST[:PORT]" help:"Each of the 1, 3 or 5 masters, as others dial it; the port is 7400 by default."`
}

func (c *initCommand) Validate() error {
	if n := len(c.Master); n > 5 || n > 0 && n%2 == 0 {
		return fmt.Errorf("give --master 1, 3 or 5 times, not %d", n)
	}
	for i, s := range c.Master {
		if slices.ContainsFunc(c.Master[:i], func(t seat) bool { return t.name == s.name || t.address == s.address }) {
			return fmt.Errorf("--master %s=%s repeats a name or an address", s.name, s.address)
		}
	}
	return c.issueFlags.Validate()
}

func (c *initCommand) Run() error {
	if _, err := os.Stat(filepath.Join(c.Dir, masterFile)); err == nil {
		return fmt.Errorf("%s already holds a cluster: choose another --dir, or run `gamelan cluster renew`", c.Dir)
	}
	secrets, err := trust.NewCluster()
	if err != nil {
		return err
	}
	secrets.Founders = map[string]string{}
	for _, s := range c.Master {
		secrets.Founders[s.name] = s.address
	}
	secrets.Masters = slices.Sorted(maps.Values(secrets.Founders))
	if err := os.MkdirAll(c.Dir, 0o700); err != nil {
		return err
	}
	return c.issue(secrets)
}

type renewCommand struct {
	issueFlags
	Master []seat `placeholder:"NAME=HOST[:PORT]" help:"Each master, if they have changed."`
}

func (c *renewCommand) Run() error {
	secrets, err := trust.Read(filepath.Join(c.Dir, masterFile))
	if err != nil {
		return err
	}
	if len(c.Master) > 0 {
		secrets.Masters = nil
	}
	for _, s := range c.Master {
		secrets.Masters = append(secrets.Masters, s.address)
	}
	if len(secrets.Masters) == 0 {
		return fmt.Errorf("%s lists no master: name each with --master", filepath.Join(c.Dir, masterFile))
	}
	return c.issue(secrets)
}
