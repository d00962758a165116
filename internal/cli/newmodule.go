package cli

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"

	"golang.org/x/mod/modfile"
	"golang.org/x/mod/semver"

	"github.com/gamelan-dataflow/gamelan/internal/release"
)

const enginePath = "github.com/gamelan-dataflow/gamelan"

// engineSource is Gamelan's source as `go mod download` describes it. A checkout has only a Dir.
type engineSource struct{ Dir, Version, Sum, GoModSum, Error string }

// findEngine prefers the checkout that is given, then one that holds this
// program, and then this program's release.
func findEngine(ctx context.Context, checkout string) (engineSource, error) {
	if program, err := os.Executable(); err == nil && checkout == "" {
		if above := filepath.Dir(filepath.Dir(program)); isCheckout(above) {
			checkout = above
		}
	}
	if checkout != "" {
		dir, err := filepath.Abs(checkout)
		if err == nil && !isCheckout(dir) {
			err = fmt.Errorf("--replace %s is not a checkout of Gamelan: it has no go.mod for %s", checkout, enginePath)
		}
		return engineSource{Dir: dir}, err
	}
	const advice = "pass --replace with a checkout of Gamelan"
	version := release.Version()
	if !semver.IsValid(version) || semver.Build(version) != "" {
		return engineSource{}, fmt.Errorf("this tool's version is %s, which Go cannot download: %s", version, advice)
	}
	// In an empty folder, the command changes no other module's go.sum.
	empty, err := os.MkdirTemp("", "gamelan-new-")
	if err != nil {
		return engineSource{}, err
	}
	defer os.RemoveAll(empty)
	cmd := exec.CommandContext(ctx, "go", "mod", "download", "-json", enginePath+"@"+version)
	cmd.Dir, cmd.Stderr = empty, os.Stderr
	out, err := cmd.Output()
	if errors.Is(err, exec.ErrNotFound) {
		return engineSource{}, fmt.Errorf("a job is a Go program, so install Go first: %w", err)
	}
	var source engineSource
	if err = cmp.Or(err, json.Unmarshal(out, &source)); err != nil {
		if json.Unmarshal(out, &source) == nil && source.Error != "" {
			err = errors.New(source.Error)
		}
		return source, fmt.Errorf("downloading Gamelan %s: %w\nCheck GOPROXY and the network, or %s", version, err, advice)
	}
	return source, nil
}

func isCheckout(dir string) bool {
	text, _ := os.ReadFile(filepath.Join(dir, "go.mod"))
	return modfile.ModulePath(text) == enginePath
}

// moduleFiles returns a new module's go.mod and go.sum. They carry all of
// Gamelan's requirements, so that the job can import any of its packages as it is.
func (s engineSource) moduleFiles(path string) (map[string][]byte, error) {
	text, errMod := os.ReadFile(filepath.Join(s.Dir, "go.mod"))
	sums, errSum := os.ReadFile(filepath.Join(s.Dir, "go.sum"))
	if err := errors.Join(errMod, errSum); err != nil {
		return nil, err
	}
	engine, err := modfile.ParseLax(filepath.Join(s.Dir, "go.mod"), text, nil)
	if err != nil {
		return nil, err
	}
	mod := fmt.Appendf(nil, "module %s\n\n", path)
	if engine.Go != nil {
		mod = fmt.Appendf(mod, "go %s\n\n", engine.Go.Version)
	}
	mod = fmt.Appendf(mod, "require %s %s\n\n", enginePath, cmp.Or(s.Version, "v0.0.0"))
	if s.Version == "" {
		mod = fmt.Appendf(mod, "replace %s => %s\n\n", enginePath, modfile.AutoQuote(s.Dir))
	} else {
		sums = fmt.Appendf(sums, "%[1]s %[2]s %[3]s\n%[1]s %[2]s/go.mod %[4]s\n", enginePath, s.Version, s.Sum, s.GoModSum)
	}
	mod = append(mod, "require (\n"...)
	for _, r := range engine.Require {
		mod = fmt.Appendf(mod, "\t%s %s // indirect\n", r.Mod.Path, r.Mod.Version)
	}
	return map[string][]byte{"go.mod": append(mod, ")\n"...), "go.sum": sums}, nil
}
