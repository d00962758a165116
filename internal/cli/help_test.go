package cli

import (
	"slices"
	"strings"
	"testing"

	"github.com/alecthomas/kong"
)

func TestEveryCommandHasAnExampleThatParses(t *testing.T) {
	for _, fresh := range []func() *kong.Kong{
		func() *kong.Kong { return newParser("gamelan", "", new(commands)) },
		func() *kong.Kong { return newParser("gamelan-master", "", new(masterCommand)) },
		func() *kong.Kong { return newParser("gamelan-worker", "", new(workerCommand)) },
	} {
		model := fresh().Model
		for queue := []*kong.Node{model.Node}; len(queue) > 0; queue = append(queue[1:], queue[0].Children...) {
			path := queue[0].FullPath()
			if path == "gamelan sql" { // It has a help of its own.
				continue
			}
			shown := false
			for _, line := range examples[path] {
				_, command, ok := strings.Cut(line, model.Name+" ")
				if !ok {
					continue
				}
				if end := strings.IndexAny(command, "|)"); end >= 0 {
					command = command[:end]
				}
				if _, err := fresh().Parse(strings.Fields(command)); err != nil {
					t.Errorf("%s: %v", line, err)
				}
				shown = shown || strings.Contains(line, path) && strings.Contains(queue[0].Detail, line)
			}
			if !shown {
				t.Errorf("the help of %s has no example of it: add one in help.go", path)
			}
		}
	}
}

func TestProjectName(t *testing.T) {
	var got []string
	for _, folder := range []string{"daily_sales", "My Job (2)", "-x.test", "v2", "统计", "con", "vendor"} {
		got = append(got, projectName(folder))
	}
	if want := []string{"daily_sales", "my-job-2", "x-test", "job", "job", "job", "job"}; !slices.Equal(got, want) {
		t.Errorf("got %q, want %q", got, want)
	}
}
