package sqltext

import (
	"fmt"
	"strings"
	"sync"

	"github.com/gamelan-dataflow/gamelan/internal/resolve"
)

var functionNames = sync.OnceValue(resolve.Names)

// suggest returns the end of a message that offers the nearest of some names,
// or nothing if none is near.
func suggest(wrong string, names []string) string {
	typed := []rune(strings.ToLower(wrong))
	if len(typed) > longestName {
		return ""
	}
	best, least := "", min(len(typed)/3, 3)+1
	for _, name := range names {
		if d := distance(typed, []rune(strings.ToLower(name))); d < least {
			best, least = name, d
		}
	}
	if best == "" {
		return ""
	}
	return fmt.Sprintf("; did you mean %q?", best)
}

// distance counts the letters to add, drop, change or swap to make b of a.
func distance(a, b []rune) int {
	older, old, row := make([]int, len(b)+1), make([]int, len(b)+1), make([]int, len(b)+1)
	for j := range row {
		row[j] = j
	}
	for i := range a {
		older, old, row = old, row, older
		row[0] = i + 1
		for j := range b {
			change := old[j]
			if a[i] != b[j] {
				change++
			}
			row[j+1] = min(change, old[j+1]+1, row[j]+1)
			if i > 0 && j > 0 && a[i] == b[j-1] && a[i-1] == b[j] {
				row[j+1] = min(row[j+1], older[j-1]+1)
			}
		}
	}
	return row[len(b)]
}
