package eval

import (
	"errors"
	"fmt"
	"regexp"
	"regexp/syntax"
	"slices"

	"github.com/gamelan-dataflow/gamelan/internal/batch"
)

// search is a regular expression whose matches matter, not only whether it has one.
type search struct {
	*regexp.Regexp
	mayBeEmpty bool
}

// compileSearch takes the longest match, as PostgreSQL does unless a quantifier
// is not greedy. Its rules for those are not Go's, so they are refused.
func compileSearch(pattern string) (search, error) {
	compiled, err := regexpOf(pattern)
	if err != nil {
		return search{}, err
	}
	tree, err := syntax.Parse(compiled.String(), syntax.Perl)
	if err != nil {
		return search{}, err
	} else if isLazy(tree) {
		return search{}, fmt.Errorf("regular expression %q: a quantifier that is not greedy is not supported here", pattern)
	}
	compiled.Longest()
	return search{compiled, !consumes(tree)}, nil
}

func isLazy(r *syntax.Regexp) bool {
	return r.Flags&syntax.NonGreedy != 0 || slices.ContainsFunc(r.Sub, isLazy)
}

// consumes reports whether every match has a character.
func consumes(r *syntax.Regexp) bool {
	switch r.Op {
	case syntax.OpLiteral, syntax.OpCharClass, syntax.OpAnyChar, syntax.OpAnyCharNotNL:
		return true
	case syntax.OpCapture, syntax.OpPlus, syntax.OpConcat:
		return slices.ContainsFunc(r.Sub, consumes)
	case syntax.OpRepeat:
		return r.Min > 0 && consumes(r.Sub[0])
	case syntax.OpAlternate:
		return !slices.ContainsFunc(r.Sub, func(arm *syntax.Regexp) bool { return !consumes(arm) })
	}
	return false
}

// firstMatch gives the first group of the first match, or all of it if there are no groups.
func firstMatch(pattern string) (kernel, error) {
	re, err := compileSearch(pattern)
	if err != nil {
		return nil, err
	}
	group := 2 * min(re.NumSubexp(), 1)
	return func(out *batch.Vector, args []operand) error {
		valid := make([]byte, (out.Len+7)/8)
		err := fillText(out, func(dst []byte, i int) ([]byte, error) {
			s := args[0].text(i)
			if at := re.FindStringSubmatchIndex(s); at != nil && at[group] >= 0 {
				valid[i/8] |= 1 << (i % 8)
				dst = append(dst, s[at[group]:at[group+1]]...)
			}
			return dst, nil
		})
		out.Valid = valid
		return err
	}, nil
}

// After a match, PostgreSQL also takes an empty one at its end, and Go does not.
var errEmptyMatches = errors.New("regexp_replace with the flag g and a pattern that can match no characters is not supported, unless the replacement is empty")

func replaceMatches(pattern string) (kernel, error) {
	re, err := compileSearch(pattern)
	if err != nil {
		return nil, err
	}
	return func(out *batch.Vector, args []operand) error {
		return fillText(out, func(dst []byte, i int) ([]byte, error) {
			s, with, most := args[0].text(i), args[2].text(i), int(args[3].int(i))
			if most < 0 && re.mayBeEmpty && with != "" {
				return nil, errEmptyMatches
			}
			end := 0
			for _, at := range re.FindAllStringSubmatchIndex(s, most) {
				if dst, end = appendReplacement(append(dst, s[end:at[0]]...), with, s, at), at[1]; len(dst) > maxText {
					return nil, errTooLong
				}
			}
			return append(dst, s[end:]...), nil
		})
	}, nil
}

// appendReplacement spells \1 to \9 as the groups of a match, \& as all of it, and \\ as a backslash.
func appendReplacement(dst []byte, with, s string, at []int) []byte {
	for i := 0; i < len(with) && len(dst) <= maxText; i++ {
		group := -1
		if with[i] == '\\' && i+1 < len(with) {
			switch next := with[i+1]; {
			case next == '&':
				group, i = 0, i+1
			case next >= '1' && next <= '9':
				group, i = 2*int(next-'0'), i+1
			case next == '\\':
				i++
			}
		}
		if group < 0 {
			dst = append(dst, with[i])
		} else if group < len(at) && at[group] >= 0 {
			dst = append(dst, s[at[group]:at[group+1]]...)
		}
	}
	return dst
}
