package trust

import (
	"crypto/rand"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"time"
)

const fileVersion = 1

// File is a credentials file. A client's is known as cluster.json.
type File struct {
	Version int      `json:"version"`
	Masters []string `json:"masters,omitempty"` // addresses

	// Founders gives masters the addresses of the cluster's first masters, by name.
	Founders map[string]string `json:"founders,omitempty"`

	Credentials
	GossipKey    []byte `json:"gossip_key,omitempty"`    // for masters and workers
	AuthorityKey string `json:"authority_key,omitempty"` // for masters, which issue executors' and drivers' certificates
}

// NewCluster makes an authority and a gossip key, and returns the masters'
// file, from which the others derive.
func NewCluster() (File, error) {
	authority, err := NewAuthority()
	if err != nil {
		return File{}, err
	}
	credentials, err := authority.Issue(Holder{Role: Master, Name: string(Master)}, LongLife)
	key := make([]byte, 32)
	rand.Read(key)
	return File{Credentials: credentials, GossipKey: key, AuthorityKey: authority.Key}, err
}

// Signer is the authority that a master's file holds.
func (f File) Signer() Authority { return Authority{Certificate: f.Authority, Key: f.AuthorityKey} }

// ForWorker derives a worker's file from a master's.
func (f File) ForWorker() (File, error) { return f.For(Worker, LongLife) }

// ForClient derives a client's file from a master's.
func (f File) ForClient(masters []string) (File, error) {
	f.Masters = masters
	return f.For(Client, LongLife)
}

// For derives from a master's file one with a new certificate, and with no
// secret that the role does not need.
func (f File) For(role Role, life time.Duration) (File, error) {
	credentials, err := f.Signer().Issue(Holder{Role: role, Name: string(role)}, life)
	derived := File{Credentials: credentials, Masters: f.Masters}
	switch role {
	case Master:
		derived.Founders, derived.AuthorityKey, derived.GossipKey = f.Founders, f.AuthorityKey, f.GossipKey
	case Worker:
		derived.GossipKey = f.GossipKey
	}
	return derived, err
}

// Read reads a file, whatever its role and even if it has expired.
func Read(path string) (File, error) {
	text, err := os.ReadFile(path)
	if err != nil {
		return File{}, fmt.Errorf("reading the cluster's credentials: %w", err)
	}
	var f File
	if err := json.Unmarshal(text, &f); err != nil {
		return File{}, fmt.Errorf("%s is not a file that `gamelan cluster init` or `up` wrote: %w", path, err)
	}
	if f.Version != fileVersion {
		return File{}, fmt.Errorf("%s has version %d, and this program reads version %d: use a file and a program of the same release", path, f.Version, fileVersion)
	}
	return f, nil
}

// Load reads a file, which must hold all that the given role needs.
func Load(path string, role Role) (File, *Identity, error) {
	f, err := Read(path)
	if err != nil {
		return File{}, nil, err
	}
	id, err := f.Identity(role)
	if err == nil {
		err = f.check(role)
	}
	if err != nil {
		return File{}, nil, fmt.Errorf("%s: %w", path, err)
	}
	return f, id, nil
}

func (f File) check(role Role) error {
	switch {
	case (role == Client || role == Admin) && len(f.Masters) == 0:
		return errors.New(`"masters" lists no address`)
	case (role == Master || role == Worker) && len(f.GossipKey) == 0:
		return errors.New(`"gossip_key" is missing`)
	case role == Master && f.AuthorityKey == "":
		return errors.New(`"authority_key" is missing`)
	}
	return nil
}

// Save writes the file for its owner alone. Nobody sees it half-written.
func (f File) Save(path string) error {
	f.Version = fileVersion
	text, err := json.MarshalIndent(f, "", "  ")
	if err != nil {
		return err
	}
	temp, err := os.CreateTemp(filepath.Dir(path), ".credentials-*")
	if err != nil {
		return err
	}
	defer os.Remove(temp.Name())
	_, err = temp.Write(append(text, '\n'))
	if err := errors.Join(err, temp.Sync(), temp.Close()); err != nil {
		return err
	}
	return os.Rename(temp.Name(), path)
}
