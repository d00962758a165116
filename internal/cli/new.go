package cli

import (
	"bytes"
	"context"
	"embed"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"strings"

	"golang.org/x/mod/module"
)

// starter is a new project's files, in which NAME stands for its name.
//
//go:embed all:starter
var starter embed.FS

type newCommand struct {
	Dir     string `arg:"" help:"The folder to make; it may exist if it is empty."`
	Replace string `placeholder:"CHECKOUT" help:"Build with this checkout of Gamelan; default this tool's release."`
}

func (c *newCommand) Run(ctx context.Context) error {
	dir, err := filepath.Abs(c.Dir)
	if err != nil {
		return err
	}
	entries, err := os.ReadDir(dir)
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	for _, entry := range entries {
		if entry.Name() != ".git" {
			return fmt.Errorf("%s is not empty: choose a new folder", c.Dir)
		}
	}
	engine, err := findEngine(ctx, c.Replace)
	if err != nil {
		return err
	}
	name := projectName(filepath.Base(dir))
	files, err := engine.moduleFiles("example.com/" + name)
	if err != nil {
		return err
	}
	if err := addStarter(files, name); err != nil {
		return err
	}
	for name, content := range files {
		path := filepath.Join(dir, name)
		if err := errors.Join(os.MkdirAll(filepath.Dir(path), 0o777), os.WriteFile(path, content, 0o666)); err != nil {
			return err
		}
	}
	fmt.Fprintf(os.Stderr, "Made %s, with a job in main.go. Next:\n\n  cd %s\n  go test\n  go run .\n", c.Dir, shellWord(c.Dir))
	return nil
}

func addStarter(files map[string][]byte, name string) error {
	return fs.WalkDir(starter, "starter", func(path string, entry fs.DirEntry, err error) error {
		if err != nil || entry.IsDir() {
			return err
		}
		content, err := starter.ReadFile(path)
		files[strings.TrimSuffix(strings.TrimPrefix(path, "starter/"), ".tmpl")] = bytes.ReplaceAll(content, []byte("NAME"), []byte(name))
		return err
	})
}

var (
	notInName = regexp.MustCompile(`[^a-z0-9_]+`)
	plainWord = regexp.MustCompile(`^[\w./-]+$`)
)

// projectName makes of a folder's name one that suits a module, a program and a job.
func projectName(folder string) string {
	const longest = 64
	name := notInName.ReplaceAllString(strings.ToLower(folder), "-")
	name = strings.Trim(name[:min(len(name), longest)], "-_")
	_, major, _ := module.SplitPathVersion("example.com/" + name)
	if module.CheckPath("example.com/"+name) != nil || major != "" || name == "testdata" || name == "vendor" {
		return "job"
	}
	return name
}

func shellWord(text string) string {
	if plainWord.MatchString(text) {
		return text
	}
	return "'" + strings.ReplaceAll(text, "'", `'\''`) + "'"
}
