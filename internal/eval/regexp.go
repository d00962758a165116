package eval

import (
	"fmt"
	"regexp"
	"strings"
	"unicode"
	"unicode/utf8"
)

// PostgreSQL's escapes that Go can express, anywhere and outside brackets.
var (
	escapes = map[rune]string{
		'a': `\a`, 'b': `\x08`, 'B': `\\`, 'e': `\x1b`, 'f': `\f`, 'n': `\n`, 'r': `\r`, 't': `\t`, 'v': `\v`,
		'd': `\d`, 'D': `\D`, 'w': `\w`, 'W': `\W`,
	}
	escapesInside  = map[rune]string{'s': `[:space:]`, 'S': `[:^space:]`}
	escapesOutside = map[rune]string{'s': `[[:space:]]`, 'S': `[^[:space:]]`, 'A': `\A`, 'Z': `\z`, 'y': `\b`, 'Y': `\B`}
)

func compileRegexp(pattern string) (matcher, error) {
	compiled, err := regexpOf(pattern)
	if err != nil {
		return nil, err
	}
	return compiled.MatchString, nil
}

// regexpOf translates one of PostgreSQL's regular expressions to Go's,
// which match in linear time. What they lack, or would read otherwise, is refused.
func regexpOf(pattern string) (*regexp.Regexp, error) {
	translated, unsupported := translateRegexp(pattern)
	if unsupported != "" {
		return nil, fmt.Errorf("regular expression %q: %s is not supported", pattern, unsupported)
	}
	compiled, err := regexp.Compile(translated)
	if err != nil {
		return nil, fmt.Errorf("invalid regular expression %q: %w", pattern, err)
	}
	return compiled, nil
}

func translateRegexp(pattern string) (translated, unsupported string) {
	var out strings.Builder
	out.WriteString("(?s)")
	rest, folded := strings.CutPrefix(pattern, "(?i)")
	if folded {
		out.WriteString("(?i)")
	}
	inside := false // of brackets
	for rest != "" {
		c, width := utf8.DecodeRuneInString(rest)
		text := rest[:width]
		switch {
		case c == '\\' && len(rest) > 1:
			c, width = utf8.DecodeRuneInString(rest[1:])
			width++
			if text = translateEscape(c, inside); text == "" {
				return "", "the escape " + rest[:width]
			}
		case inside && (strings.HasPrefix(rest, "[.") || strings.HasPrefix(rest, "[=")):
			return "", "a collating element"
		case inside && strings.HasPrefix(rest, "[:") && strings.Contains(rest, ":]"):
			width = strings.Index(rest, ":]") + 2
			text = rest[:width]
		case c == '[' && !inside:
			width = len(rest) - len(strings.TrimPrefix(strings.TrimPrefix(rest[1:], "^"), "]"))
			text, inside = rest[:width], true
		case c == ']':
			inside = false
		case !inside && strings.HasPrefix(rest, "(?") && !strings.HasPrefix(rest, "(?:"):
			return "", "a look-around or an option other than a leading (?i)"
		case folded && c >= utf8.RuneSelf && unicode.SimpleFold(c) != c: // the C collation folds only ASCII
			if inside {
				return "", "ignoring case with " + text + " in brackets"
			}
			text = "(?-i:" + text + ")"
		}
		out.WriteString(text)
		rest = rest[width:]
	}
	return out.String(), ""
}

func translateEscape(c rune, inside bool) string {
	switch {
	case c < utf8.RuneSelf && !unicode.IsLetter(c) && !unicode.IsDigit(c):
		return fmt.Sprintf(`\x%02x`, c)
	case inside:
		return escapes[c] + escapesInside[c]
	}
	return escapes[c] + escapesOutside[c]
}
