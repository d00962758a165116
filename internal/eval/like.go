package eval

import (
	"errors"
	"strings"

	"github.com/gamelan-dataflow/gamelan/internal/rel"
	"github.com/gamelan-dataflow/gamelan/internal/scalar"
)

// matcher is a compiled pattern.
type matcher func(s string) bool

// matchers holds the compilers of patterns.
var matchers = map[rel.Func]func(pattern string) (matcher, error){
	rel.Like: compileLike, rel.ILike: compileILike, rel.Match: compileRegexp,
	rel.StartsWith: func(prefix string) (matcher, error) {
		return func(s string) bool { return strings.HasPrefix(s, prefix) }, nil
	},
}

// keepMatches returns a narrower that compiles its pattern whenever that changes.
func keepMatches(compile func(pattern string) (matcher, error)) narrower {
	var (
		matches matcher
		current string
		padded  []byte
	)
	return func(args []operand, rows []int32, want bool) (_ []int32, err error) {
		texts, patterns, kept := args[0], args[1], 0
		for i, row := range rows {
			if i == 0 || !patterns.single() {
				if pattern := patterns.text(int(row)); matches == nil || pattern != current {
					current = strings.Clone(pattern)
					if matches, err = compile(current); err != nil {
						return nil, err
					}
				}
			}
			s := texts.text(int(row))
			if texts.Type.Kind == rel.Char {
				padded = scalar.AppendPadded(padded[:0], s, texts.Type)
				s = view(padded)
			}
			rows[kept] = row
			kept += one(matches(s) == want)
		}
		return rows[:kept], nil
	}
}

// segment is a part of a LIKE pattern that has no %: literals, of which any may
// be empty, with one character of any kind between each and the next.
type segment []string

func splitPattern(pattern string) ([]segment, error) {
	var (
		segments []segment
		current  segment
		literal  []byte
	)
	for i := 0; i < len(pattern); i++ {
		switch c := pattern[i]; c {
		case '%':
			segments, current, literal = append(segments, append(current, string(literal))), nil, literal[:0]
		case '_':
			current, literal = append(current, string(literal)), literal[:0]
		case '\\':
			if i++; i == len(pattern) {
				return nil, errors.New("LIKE pattern must not end with escape character")
			}
			literal = append(literal, pattern[i])
		default:
			literal = append(literal, c)
		}
	}
	return append(segments, append(current, string(literal))), nil
}

// cutPrefix removes a match from the start of s.
func (g segment) cutPrefix(s string) (rest string, ok bool) {
	s, ok = strings.CutPrefix(s, g[0])
	for _, literal := range g[1:] {
		if !ok || s == "" {
			return "", false
		}
		s, ok = strings.CutPrefix(s[skip(s, 1):], literal)
	}
	return s, ok
}

// cutSuffix removes a match from the end of s.
func (g segment) cutSuffix(s string) (rest string, ok bool) {
	s, ok = strings.CutSuffix(s, g[len(g)-1])
	for i := len(g) - 2; i >= 0; i-- {
		if !ok || s == "" {
			return "", false
		}
		s, ok = strings.CutSuffix(s[:skipBack(s, 1)], g[i])
	}
	return s, ok
}

// cutFirst returns what follows the first match in s.
func (g segment) cutFirst(s string) (rest string, ok bool) {
	for {
		at := strings.Index(s, g[0])
		if at < 0 {
			return "", false
		}
		s = s[at:]
		if rest, ok = g.cutPrefix(s); ok || s == "" {
			return rest, ok
		}
		s = s[skip(s, 1):]
	}
}

// compileLike anchors the first and last segments, and takes the earliest match
// of each between. That leaves the most for the rest, so it never goes back.
func compileLike(pattern string) (matcher, error) {
	segments, err := splitPattern(pattern)
	if err != nil {
		return nil, err
	}
	first, last := segments[0], segments[len(segments)-1]
	if len(segments) == 1 {
		return func(s string) bool {
			rest, ok := first.cutPrefix(s)
			return ok && rest == ""
		}, nil
	}
	middle := segments[1 : len(segments)-1]
	if len(first) == 1 && len(last) == 1 {
		switch prefix, suffix := first[0], last[0]; {
		case len(middle) == 0 && suffix == "":
			return func(s string) bool { return strings.HasPrefix(s, prefix) }, nil
		case len(middle) == 0 && prefix == "":
			return func(s string) bool { return strings.HasSuffix(s, suffix) }, nil
		case len(middle) == 1 && len(middle[0]) == 1 && prefix+suffix == "":
			return func(s string) bool { return strings.Contains(s, middle[0][0]) }, nil
		}
	}
	return func(s string) bool {
		s, ok := first.cutPrefix(s)
		if ok {
			s, ok = last.cutSuffix(s)
		}
		for i := 0; ok && i < len(middle); i++ {
			s, ok = middle[i].cutFirst(s)
		}
		return ok
	}, nil
}

func compileILike(pattern string) (matcher, error) {
	matches, err := compileLike(string(appendLower(nil, pattern)))
	if err != nil {
		return nil, err
	}
	var lower []byte
	return func(s string) bool {
		lower = appendLower(lower[:0], s)
		return matches(view(lower))
	}, nil
}
