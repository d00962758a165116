package cli

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"strings"

	"github.com/dustin/go-humanize/english"

	"github.com/gamelan-dataflow/gamelan/internal/vet"
)

type vetCommand struct {
	Packages []string `arg:"" optional:"" sep:"none" help:"Packages, as for go build; default the one in this folder."`
}

func (c *vetCommand) Run(ctx context.Context) error {
	breaches, err := vet.Packages(ctx, c.Packages...)
	if err != nil || len(breaches) == 0 {
		return err
	}
	dir, _ := os.Getwd()
	for _, b := range breaches {
		if short, err := filepath.Rel(dir, b.At.Filename); err == nil && filepath.IsLocal(short) {
			b.At.Filename = short
		}
		fmt.Fprintf(os.Stderr, "%v: %s\n", b.At, b.Message)
	}
	return fmt.Errorf("%s of the replay rule", english.Plural(len(breaches), "breach", "breaches"))
}

// calledByGoVet recognises the three ways in which `go vet -vettool` runs a program.
func calledByGoVet(args []string) bool {
	if len(args) == 0 {
		return false
	}
	return args[0] == "-flags" || args[0] == "-V=full" ||
		strings.HasSuffix(args[len(args)-1], ".cfg") && (len(args) == 1 || strings.HasPrefix(args[0], "-"))
}
