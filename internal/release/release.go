// Package release says which release of Gamelan a program was built with, and
// which other releases it can work with.
//
// It is an engine part, not offered to users: it may change in any release.
package release

import (
	"cmp"
	"fmt"
	"runtime/debug"
	"strconv"
	"strings"
	"sync"
)

// Protocol numbers what jobs, masters and workers say to each other. Two
// releases work together exactly when it is equal, so it goes up with any
// change that the other side could misread or must not ignore.
const Protocol = 2

// Unknown stands for the version of a program that did not give one.
const Unknown = "of unknown version"

const module = "github.com/gamelan-dataflow/gamelan"

// version is set by the linker in the archives' programs:
//
//	-ldflags "-X github.com/gamelan-dataflow/gamelan/internal/release.version=v1.2.3"
var version string

// Version is that of the Gamelan module, whether it is the program's main module
// or a dependency. It is "devel" for a checkout that Go could give no version.
func Version() string { return builtVersion() }

var builtVersion = sync.OnceValue(func() string {
	info, _ := debug.ReadBuildInfo()
	return cmp.Or(version, versionIn(info), "devel")
})

func versionIn(info *debug.BuildInfo) string {
	if info == nil {
		return ""
	}
	for _, m := range append([]*debug.Module{&info.Main}, info.Deps...) {
		if m.Path != module {
			continue
		}
		if m = cmp.Or(m.Replace, m); m.Version != "(devel)" {
			return m.Version
		}
	}
	return ""
}

// Release is a version and its protocol.
type Release struct {
	Version  string
	Protocol int
}

// This is the release of the running program.
func This() Release { return Release{Version(), Protocol} }

// Unnamed is the release of a program from before they named theirs.
func Unnamed() Release { return Release{Unknown, 1} }

// String is as in "v1.2.3 (protocol 1)".
func (r Release) String() string { return fmt.Sprintf("%s (protocol %d)", r.Version, r.Protocol) }

// Token is the release as one word, which no later release may spell differently.
func (r Release) Token() string { return fmt.Sprintf("gamelan/%d/%s", r.Protocol, r.Version) }

// Parse reads the token that starts a text. Without one, it is [Unnamed].
func Parse(text string) Release {
	word, _, _ := strings.Cut(text, " ")
	if parts := strings.SplitN(word, "/", 3); len(parts) == 3 && parts[0] == "gamelan" {
		if protocol, err := strconv.Atoi(parts[1]); err == nil {
			return Release{parts[2], protocol}
		}
	}
	return Unnamed()
}

// Check fails, naming both releases, unless a program can work with a cluster.
func Check(program, cluster Release) error {
	if program.Protocol == cluster.Protocol {
		return nil
	}
	return fmt.Errorf("this program was built with Gamelan %v, and the cluster runs Gamelan %v: "+
		"build it with the cluster's release, or run the program's release on the cluster", program, cluster)
}
