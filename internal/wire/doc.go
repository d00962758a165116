// Package wire owns the messages that a cluster's processes exchange and that
// masters keep on disk, and their conversion to and from package lineage.
//
// It is an engine part, not offered to users: it may change in any release.
package wire

//go:generate protoc --go_out=. --go_opt=paths=source_relative --go-grpc_out=. --go-grpc_opt=paths=source_relative plan.proto live.proto cluster.proto state.proto tunnel.proto jobs.proto admin.proto

import (
	"fmt"
	"regexp"
)

// ExecutorVariable is set in the environment of a process that a worker has
// started. Its value is the number of the worker's protocol, and the process
// inherits a socket as ExecutorDescriptor. A detached job's driver has
// DriverVariable instead. Both have the worker's version in VersionVariable.
const (
	ExecutorVariable   = "GAMELAN_EXECUTOR"
	DriverVariable     = "GAMELAN_DRIVER"
	VersionVariable    = "GAMELAN_WORKER_VERSION"
	ExecutorDescriptor = 3
)

// Cancelled is the failure of a job that was cancelled.
const Cancelled = "it was cancelled"

// MaxName is the length of the longest name of a job or a node.
const MaxName = 128

var validName = regexp.MustCompile(`^[A-Za-z0-9][A-Za-z0-9._-]*$`)

// CheckName refuses the name of a job or a node unless it is safe as the name
// of a file.
func CheckName(what, name string) error {
	if len(name) > MaxName || !validName.MatchString(name) {
		return fmt.Errorf("%s %q is not valid: use up to %d letters, digits, '.', '_' and '-', starting with a letter or digit", what, name, MaxName)
	}
	return nil
}
