package trust

import (
	"crypto/rand"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"path/filepath"
)

const fileVersion = 1

// File is a credentials file. A client's is known as cluster.json.
type File struct {
	Version int      `json:"version"`
	Masters []string `json:"masters,omitempty"` // addresses, for clients
	Credentials
	GossipKey    []byte `json:"gossip_key,omitempty"`    // for masters and workers
	AuthorityKey string `json:"authority_key,omitempty"` // for masters, which issue executors' certificates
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
func (f File) ForWorker() (File, error) {
	credentials, err := f.Signer().Issue(Holder{Role: Worker, Name: string(Worker)}, LongLife)
	return File{Credentials: credentials, GossipKey: f.GossipKey}, err
}

// ForClient derives a client's file from a master's.
func (f File) ForClient(masters []string) (File, error) {
	credentials, err := f.Signer().Issue(Holder{Role: Client, Name: string(Client)}, LongLife)
	return File{Credentials: credentials, Masters: masters}, err
}

// Load reads a file, which must hold all that the given role needs.
func Load(path string, role Role) (File, *Identity, error) {
	text, err := os.ReadFile(path)
	if err != nil {
		return File{}, nil, fmt.Errorf("reading the cluster's credentials: %w", err)
	}
	var f File
	if err := json.Unmarshal(text, &f); err != nil {
		return File{}, nil, fmt.Errorf("%s is not a file that `gamelan cluster up` wrote: %w", path, err)
	}
	if f.Version != fileVersion {
		return File{}, nil, fmt.Errorf("%s has version %d, and this program reads version %d: use a file and a program of the same release", path, f.Version, fileVersion)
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
	case role == Client && len(f.Masters) == 0:
		return errors.New(`"masters" lists no address`)
	case role != Client && len(f.GossipKey) == 0:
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
