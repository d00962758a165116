package trust

import (
	"crypto/sha256"
	"fmt"
	"strconv"
	"strings"
)

// DriverOf names one start of a job's driver.
func DriverOf(job string, start int64) Holder {
	return Holder{Role: Driver, Name: job + "/" + strconv.FormatInt(start, 10)}
}

// Job returns the job of an executor or a driver, and a driver's start.
func (h Holder) Job() (id string, start int64) {
	id, number, _ := strings.Cut(h.Name, "/")
	start, _ = strconv.ParseInt(number, 10, 64) // An executor has none.
	return id, start
}

// MayUse reports whether the holder is tied to no other job than this.
func (h Holder) MayUse(job string) bool {
	id, _ := h.Job()
	return id == job || h.Opened(job) || h.Role != Executor && h.Role != Driver
}

// RunPrefix starts the ids of the jobs that one start of a driver may open: the
// runs of a stream, each with a journal of its own.
func (h Holder) RunPrefix() string {
	const longest = 114 // which leaves room in an id to tell the runs apart
	id, start := h.Job()
	prefix := fmt.Sprint(id, ".run-", start, "-")
	if len(prefix) > longest {
		return fmt.Sprintf("%.32s.run-%x-", id, sha256.Sum256([]byte(prefix)))
	}
	return prefix
}

// Opened reports whether the holder is a driver, and the job one of its runs.
func (h Holder) Opened(job string) bool {
	return h.Role == Driver && strings.HasPrefix(job, h.RunPrefix())
}

// Holder returns whom the credentials name.
func (id *Identity) Holder() Holder { return holder(id.certificate.Load().Leaf) }
