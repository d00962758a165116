// Package secret owns the environment variables that a job's processes alone
// may see: checking them, encrypting them for the masters' disks, and blanking
// them out of text.
//
// It is an engine part, not offered to users: it may change in any release.
package secret

import (
	"errors"
	"fmt"
	"maps"
	"os"
	"regexp"
	"slices"
	"strings"
)

const (
	maxCount = 64
	maxBytes = 64 << 10
)

// Set holds a job's secrets by the name of their variable.
type Set map[string]string

var validName = regexp.MustCompile(`^[A-Za-z_][A-Za-z0-9_]*$`)

// FromEnvironment reads the named variables of this process.
func FromEnvironment(names []string) (Set, error) {
	s := Set{}
	for _, name := range names {
		if err := checkName(name); err != nil {
			return nil, err
		}
		value, ok := os.LookupEnv(name)
		if !ok {
			return nil, fmt.Errorf("the secret %s is not set: export it before starting the job", name)
		}
		s[name] = value
	}
	return s, nil
}

// checkName does not repeat a bad name, which may well be a value.
func checkName(name string) error {
	switch {
	case !validName.MatchString(name):
		return errors.New("a secret's name may hold only letters, digits and '_': pass the name of an environment variable, not its value")
	case strings.HasPrefix(name, "GAMELAN_"):
		return fmt.Errorf("%s cannot be a secret: names that start with GAMELAN_ are the engine's", name)
	}
	return nil
}

// Check refuses a set that is too large, or that no environment can hold.
func (s Set) Check() error {
	size := 0
	for name, value := range s {
		if err := checkName(name); err != nil {
			return err
		}
		if strings.ContainsRune(value, 0) {
			return fmt.Errorf("the secret %s holds a zero byte, which an environment variable cannot: encode it", name)
		}
		size += len(name) + len(value)
	}
	if len(s) > maxCount || size > maxBytes {
		return fmt.Errorf("a job may have %d secrets of %d KiB together, and this one has %d of %d bytes", maxCount, maxBytes>>10, len(s), size)
	}
	return nil
}

// Environ lists the set as NAME=value.
func (s Set) Environ() (settings []string) {
	for _, name := range slices.Sorted(maps.Keys(s)) {
		settings = append(settings, name+"="+s[name])
	}
	return settings
}

// Bytes converts a set for a message, whose strings must be UTF-8.
func (s Set) Bytes() map[string][]byte {
	values := make(map[string][]byte, len(s))
	for name, value := range s {
		values[name] = []byte(value)
	}
	return values
}

// FromBytes undoes [Set.Bytes].
func FromBytes(values map[string][]byte) Set {
	s := make(Set, len(values))
	for name, value := range values {
		s[name] = string(value)
	}
	return s
}
