package worker

import (
	"slices"
	"strings"
)

// harmless are the variables that jobs inherit from a worker. Any other might
// hold a secret of the worker's.
var harmless = []string{
	"PATH", "PWD", "HOME", "USER", "LOGNAME", "TMPDIR", "TZ", "ZONEINFO", "LANG", "LC_ALL",
	"LD_LIBRARY_PATH", "SSL_CERT_FILE", "SSL_CERT_DIR",
	"GOCOVERDIR", "GODEBUG", "GOGC", "GOMAXPROCS", "GOMEMLIMIT", "GORACE", "GOTRACEBACK",
}

// inheritable keeps the NAME=value settings that are harmless or named in passed.
func inheritable(settings, passed []string) []string {
	return slices.DeleteFunc(settings, func(setting string) bool {
		name, _, _ := strings.Cut(setting, "=")
		return !slices.Contains(harmless, name) && !slices.Contains(passed, name)
	})
}
