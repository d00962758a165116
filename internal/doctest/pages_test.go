package doctest_test

import (
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"
)

const root = "../.."

// page is a Markdown file, named from the checkout's root.
type page struct {
	name   string
	prose  string // all but the blocks
	blocks []block
}

// block is a fenced block of code, or one that a comment hides.
type block struct {
	language string
	line     int // of its first line of code
	text     string
	notRun   bool
}

var (
	fenced = regexp.MustCompile("(?ms)(^ *<!-- not run: \\S[^\n]*-->\\s*)?^ *```(\\w*)\n(.*?)^ *```$|^ *<!-- (go|sh):\\s(.*?)-->")
	link   = regexp.MustCompile(`\]\(([^)\s]+)\)`)
	title  = regexp.MustCompile(`(?m)^#+ (.*)`)
)

func readPage(t *testing.T, name string) page {
	data, err := os.ReadFile(filepath.Join(root, name))
	if err != nil {
		t.Fatal(err)
	}
	text := string(data)
	p := page{name: name, prose: fenced.ReplaceAllString(text, "")}
	for _, at := range fenced.FindAllStringSubmatchIndex(text, -1) {
		parts := at[4:8]
		if parts[0] < 0 {
			parts = at[8:12]
		}
		p.blocks = append(p.blocks, block{
			language: text[parts[0]:parts[1]], text: text[parts[2]:parts[3]] + "\n",
			line: 1 + strings.Count(text[:parts[2]], "\n"), notRun: at[2] >= 0,
		})
	}
	return p
}

func readPages(t *testing.T) []page {
	pages := []page{readPage(t, "README.md")}
	entries, err := os.ReadDir(filepath.Join(root, "docs"))
	if err != nil {
		t.Fatal(err)
	}
	for _, entry := range entries {
		if strings.HasSuffix(entry.Name(), ".md") {
			pages = append(pages, readPage(t, "docs/"+entry.Name()))
		}
	}
	return pages
}

var notInAnchor = regexp.MustCompile(`[^\pL\pN _-]`)

func (p page) hasAnchor(anchor string) bool {
	return slices.ContainsFunc(title.FindAllStringSubmatch(p.prose, -1), func(heading []string) bool {
		return strings.ReplaceAll(notInAnchor.ReplaceAllString(strings.ToLower(heading[1]), ""), " ", "-") == anchor
	})
}

var inlineCode = regexp.MustCompile("`[^`\n]*`")

func TestLinksLeadSomewhere(t *testing.T) {
	for _, p := range readPages(t) {
		for _, match := range link.FindAllStringSubmatch(inlineCode.ReplaceAllString(p.prose, ""), -1) {
			if strings.Contains(match[1], "://") {
				continue
			}
			file, anchor, _ := strings.Cut(match[1], "#")
			target := p.name
			if file != "" {
				target = filepath.Join(filepath.Dir(p.name), file)
			}
			if _, err := os.Stat(filepath.Join(root, target)); err != nil || anchor != "" && !readPage(t, target).hasAnchor(anchor) {
				t.Errorf("%s links to %s, which is not there", p.name, match[1])
			}
		}
	}
}

func TestIndexListsEveryPage(t *testing.T) {
	index := readPage(t, "docs/README.md")
	for _, p := range readPages(t) {
		if name := filepath.Base(p.name); name != "README.md" && !strings.Contains(index.prose, "]("+name+")") {
			t.Errorf("%s does not list %s", index.name, name)
		}
	}
}
