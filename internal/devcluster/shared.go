package devcluster

import (
	"context"
	"errors"
	"os"
	"sync"
)

// Shared is an in-process cluster of two workers with two slots each, for all the
// tests of a package. The zero value starts one when it is first needed.
type Shared struct {
	start   sync.Once
	dir     string
	cluster *Cluster
	err     error
}

// File is the path of the cluster's cluster.json.
func (s *Shared) File() (string, error) {
	s.start.Do(func() {
		if s.dir, s.err = os.MkdirTemp("", "gamelan-cluster-"); s.err == nil {
			s.cluster, s.err = InProcess(context.Background(), s.dir, 2, 2)
		}
	})
	if s.err != nil {
		return "", s.err
	}
	return s.cluster.File(), nil
}

// Close stops the cluster, if it was started, and deletes its files.
func (s *Shared) Close() (err error) {
	if s.cluster != nil {
		err = s.cluster.Close()
	}
	return errors.Join(err, os.RemoveAll(s.dir))
}
