package process

import (
	"errors"
	"fmt"
	"math"
	"os"
	"path/filepath"
	"syscall"
	"time"
)

// LockDir makes a private folder if there is none, and claims it until unlock
// is called or the process ends. The error for one in use names what uses it.
func LockDir(dir, user string) (unlock func(), err error) {
	if err := os.MkdirAll(dir, 0o700); err != nil {
		return nil, err
	}
	f, err := os.OpenFile(filepath.Join(dir, "lock"), os.O_CREATE|os.O_RDWR, 0o600)
	if err != nil {
		return nil, err
	}
	// A holder that was killed may take a moment to be gone.
	if unlock, err = lock(f, 300*time.Millisecond); errors.Is(err, syscall.EWOULDBLOCK) {
		return nil, fmt.Errorf("%s is in use by another %s: stop that, or choose another --dir", dir, user)
	}
	return unlock, err
}

// Forever is a patience that never runs out.
const Forever time.Duration = math.MaxInt64

// AwaitDir waits its turn for a folder, and keeps it until unlock is called, or
// this process ends or execs another program.
func AwaitDir(dir string, patience time.Duration) (unlock func(), err error) {
	f, err := os.Open(dir)
	if err != nil {
		return nil, err
	}
	return lock(f, patience)
}

// lock takes over a file, and closes it on failure or when it is unlocked.
func lock(f *os.File, patience time.Duration) (unlock func(), err error) {
	how := syscall.LOCK_EX
	if patience != Forever {
		how |= syscall.LOCK_NB
	}
	for began := time.Now(); ; time.Sleep(time.Millisecond) {
		if err = syscall.Flock(int(f.Fd()), how); !errors.Is(err, syscall.EWOULDBLOCK) || time.Since(began) > patience {
			break
		}
	}
	if err != nil {
		f.Close()
		return nil, fmt.Errorf("locking %s: %w", f.Name(), err)
	}
	return func() {
		// Closing would not release a lock that a child, about to exec, shares.
		_ = syscall.Flock(int(f.Fd()), syscall.LOCK_UN)
		f.Close()
	}, nil
}
