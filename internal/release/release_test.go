package release

import (
	"runtime/debug"
	"testing"
)

func TestVersionIsGamelansNotTheJobs(t *testing.T) {
	job := debug.Module{Path: "example.com/job", Version: "v9.0.0"}
	for _, c := range []struct {
		want string
		info debug.BuildInfo
	}{
		{"v1.2.3", debug.BuildInfo{Main: debug.Module{Path: module, Version: "v1.2.3"}}},
		{"", debug.BuildInfo{Main: debug.Module{Path: module, Version: "(devel)"}}},
		{"v1.4.0", debug.BuildInfo{Main: job, Deps: []*debug.Module{{Path: "other", Version: "v2.0.0"}, {Path: module, Version: "v1.4.0"}}}},
		{"", debug.BuildInfo{Main: job, Deps: []*debug.Module{{Path: module, Version: "v0.0.0", Replace: &debug.Module{Path: "../gamelan", Version: "(devel)"}}}}},
	} {
		if got := versionIn(&c.info); got != c.want {
			t.Errorf("got %q, want %q, from %+v", got, c.want, c.info)
		}
	}
}

func TestTokens(t *testing.T) {
	for text, want := range map[string]Release{
		"gamelan/7/v2.0.0-rc.1+dirty grpc-go/1.85.0": {"v2.0.0-rc.1+dirty", 7},
		This().Token():   This(),
		"grpc-go/1.85.0": {"of unknown version", 1},
		"gamelan/x/v1":   {"of unknown version", 1},
	} {
		if got := Parse(text); got != want {
			t.Errorf("%q gives %v, want %v", text, got, want)
		}
	}
}
