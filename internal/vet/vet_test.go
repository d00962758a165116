package vet_test

import (
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/gamelan-dataflow/gamelan/internal/vet"
)

// Each line of the test data that ends in "// want PATTERN" has one breach, and no other line has any.
func TestBreaches(t *testing.T) {
	files, _ := filepath.Glob("testdata/*/*.go")
	want := map[string]string{}
	for _, file := range files {
		text, err := os.ReadFile(file)
		if err != nil {
			t.Fatal(err)
		}
		for i, line := range strings.Split(string(text), "\n") {
			if _, pattern, ok := strings.Cut(line, "// want "); ok {
				want[fmt.Sprint(filepath.Base(file), ":", i+1)] = pattern
			}
		}
	}
	if len(want) == 0 {
		t.Fatal("the test data marks no breach")
	}
	breaches, err := vet.Packages(t.Context(), "./testdata/breaches", "./testdata/sound")
	if err != nil {
		t.Fatal(err)
	}
	for _, b := range breaches {
		line := fmt.Sprint(filepath.Base(b.At.Filename), ":", b.At.Line)
		if pattern, ok := want[line]; !ok || !regexp.MustCompile(pattern).MatchString(b.Message) {
			t.Errorf("%s: got %q, want %q", line, b.Message, pattern)
		}
		delete(want, line)
	}
	for line, pattern := range want {
		t.Errorf("%s: got nothing, want %q", line, pattern)
	}
}

func TestExamplesAreSound(t *testing.T) {
	breaches, err := vet.Packages(t.Context(), "../../examples/...")
	if err != nil || len(breaches) > 0 {
		t.Errorf("got %v, %v", breaches, err)
	}
}

func TestMissingPackageIsAnError(t *testing.T) {
	if _, err := vet.Packages(t.Context(), "./testdata/none"); err == nil || !strings.Contains(err.Error(), "testdata/none") {
		t.Errorf("got %v", err)
	}
}
