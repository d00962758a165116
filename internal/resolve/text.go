package resolve

import (
	"errors"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/gamelan-dataflow/gamelan/internal/rel"
)

func textRules() map[string]rule {
	const str, num = rel.Text, rel.Int32
	length := form(rel.Length, num, str)
	substring := either(form(rel.Substring, str, str, num), form(rel.Substring, str, str, num, num))
	position := form(rel.Position, num, str, str)
	return map[string]rule{
		"like":      like(rel.Like),
		"not like":  negated(like(rel.Like)),
		"ilike":     like(rel.ILike),
		"not ilike": negated(like(rel.ILike)),
		"~":         match(""),
		"!~":        negated(match("")),
		"~*":        match("(?i)"),
		"!~*":       negated(match("(?i)")),

		"regexp_replace": withDefault(replaceMatches, 4, text("")),

		"||":        either(form(rel.Append, str, str, str), form(rel.Append, rel.Bytes, rel.Bytes, rel.Bytes), appendAny),
		"concat":    concat,
		"concat_ws": concatWith,

		"length":           either(length, form(rel.Length, num, rel.Bytes)),
		"char_length":      length,
		"character_length": length,
		"octet_length":     either(withPadding(form(rel.OctetLength, num, str)), form(rel.OctetLength, num, rel.Bytes)),

		"lower":       form(rel.Lower, str, str),
		"upper":       form(rel.Upper, str, str),
		"initcap":     form(rel.InitCap, str, str),
		"substr":      substring,
		"substring":   orOfPattern(substring),
		"left":        form(rel.LeftText, str, str, num),
		"right":       form(rel.RightText, str, str, num),
		"trim":        withDefault(form(rel.Trim, str, str, str), 2, text(" ")),
		"btrim":       withDefault(form(rel.Trim, str, str, str), 2, text(" ")),
		"ltrim":       withDefault(form(rel.TrimLeft, str, str, str), 2, text(" ")),
		"rtrim":       withDefault(form(rel.TrimRight, str, str, str), 2, text(" ")),
		"lpad":        withDefault(form(rel.PadLeft, str, str, num, str), 3, text(" ")),
		"rpad":        withDefault(form(rel.PadRight, str, str, num, str), 3, text(" ")),
		"replace":     form(rel.Replace, str, str, str, str),
		"translate":   form(rel.Translate, str, str, str, str),
		"strpos":      position,
		"position":    position,
		"starts_with": form(rel.StartsWith, rel.Bool, str, str),
		"split_part":  form(rel.SplitPart, str, str, str, num),
		"reverse":     form(rel.Reverse, str, str),
		"repeat":      form(rel.Repeat, str, str, num),
		"md5":         either(form(rel.MD5, str, str), form(rel.MD5, str, rel.Bytes)),
	}
}

// padded returns a Char as text with its padding, and anything else as it is.
func padded(e rel.Expr) rel.Expr {
	t := e.ResultType()
	if t.Kind != rel.Char || t.Length == 0 {
		return e
	}
	return call(rel.PadRight, rel.Text.Type(), call(rel.Cast, rel.Text.Type(), e), integer(t.Length), text(" "))
}

// withPadding is for the few functions that see their first argument's padding.
func withPadding(r rule) rule {
	return func(args []rel.Expr) (rel.Expr, error) {
		if len(args) == 0 {
			return nil, errNoMatch
		}
		return r(append([]rel.Expr{padded(args[0])}, args[1:]...))
	}
}

// orOfPattern tells what PostgreSQL takes for a search from a position.
func orOfPattern(r rule) rule {
	return func(args []rel.Expr) (rel.Expr, error) {
		switch {
		case len(args) < 2 || slices.ContainsFunc(args[1:], func(e rel.Expr) bool { return !implicit(kind(e), rel.Text) }):
			return r(args)
		case len(args) > 2:
			return nil, errors.New("substring with a pattern and an escape is not supported")
		}
		return withConstant("the pattern of substring", form(rel.FirstMatch, rel.Text, rel.Text, rel.Text))(args)
	}
}

// withConstant requires a rule's second argument to be constant text.
func withConstant(what string, r rule) rule {
	return func(args []rel.Expr) (rel.Expr, error) {
		e, err := r(args)
		if err != nil {
			return nil, err
		} else if _, ok := constantText(args[1]); !ok {
			return nil, errors.New(what + " must be constant text")
		}
		return e, nil
	}
}

func replaceMatches(args []rel.Expr) (rel.Expr, error) {
	args, err := pass(args, rel.Text, rel.Text, rel.Text, rel.Text)
	if err != nil {
		return nil, err
	}
	pattern, fixed := constantText(args[1])
	flags, ok := constantText(args[3])
	if !fixed || !ok || strings.Trim(flags, "gi") != "" {
		return nil, errors.New("the pattern and the flags of regexp_replace must be constant text, and the flags only g and i")
	}
	if strings.Contains(flags, "i") {
		pattern = "(?i)" + strings.TrimPrefix(pattern, "(?i)")
	}
	most := integer(1)
	if strings.Contains(flags, "g") {
		most = integer(-1)
	}
	return call(rel.ReplaceMatches, rel.Text.Type(), args[0], text(pattern), args[2], most), nil
}

func like(f rel.Func) rule {
	return withDefault(func(args []rel.Expr) (rel.Expr, error) {
		texts, err := pass(args, rel.Text, rel.Text, rel.Text)
		if err != nil {
			return nil, err
		}
		if kind(args[0]) == rel.Char {
			texts[0] = args[0]
		}
		pattern, err := withBackslash(texts[1], texts[2])
		if err != nil {
			return nil, err
		}
		return call(f, rel.Bool.Type(), texts[0], pattern), nil
	}, 3, text(`\`))
}

// withBackslash respells a pattern so that its escape is the backslash.
func withBackslash(pattern, escapeArg rel.Expr) (rel.Expr, error) {
	if c, ok := escapeArg.(rel.Const); ok && c.Null {
		return c, nil
	}
	escape, ok := constantText(escapeArg)
	if !ok || utf8.RuneCountInString(escape) > 1 {
		return nil, errors.New("ESCAPE takes a constant of at most one character")
	}
	if escape == `\` {
		return pattern, nil
	}
	source, ok := constantText(pattern)
	if !ok {
		return respelled(pattern, escape), nil
	}
	var out strings.Builder
	escaped := false
	for _, r := range source {
		switch {
		case escaped:
			out.WriteRune(r)
			escaped = false
		case string(r) == escape:
			out.WriteByte('\\')
			escaped = true
		case r == '\\':
			out.WriteString(`\\`)
		default:
			out.WriteRune(r)
		}
	}
	return text(out.String()), nil
}

// respelled is withBackslash for a pattern that is computed. While it is being
// respelled, codes of a backslash and a digit stand for a backslash, for an
// escaped escape and for its end.
func respelled(pattern rel.Expr, escape string) rel.Expr {
	replace := func(old, with string) { pattern = call(rel.Replace, rel.Text.Type(), pattern, text(old), text(with)) }
	if escape == "" {
		replace(`\`, `\\`)
		return pattern
	}
	digits := strings.ReplaceAll("0123", escape, "")
	backslash, doubled, end := `\`+digits[:1], `\`+digits[1:2], `\`+digits[2:3]
	replace(`\`, backslash)
	pattern = call(rel.Append, rel.Text.Type(), pattern, text(end))
	replace(escape+escape, doubled)
	replace(escape+end, `\`) // still a mistake, which LIKE reports
	replace(escape+"%", `\%`)
	replace(escape+"_", `\_`)
	replace(escape, "")
	replace(end, "")
	replace(doubled, `\`+escape)
	replace(backslash, `\\`)
	return pattern
}

func match(flags string) rule {
	return withPadding(func(args []rel.Expr) (rel.Expr, error) {
		args, err := pass(args, rel.Text, rel.Text)
		if err != nil {
			return nil, err
		}
		if pattern, ok := constantText(args[1]); ok {
			args[1] = text(flags + pattern)
		} else if flags != "" {
			args[1] = call(rel.Append, rel.Text.Type(), text(flags), args[1])
		}
		return call(rel.Match, rel.Bool.Type(), args...), nil
	})
}

// appendAny is || between text and a value of another type.
func appendAny(args []rel.Expr) (rel.Expr, error) {
	if len(args) != 2 || !implicit(kind(args[0]), rel.Text) && !implicit(kind(args[1]), rel.Text) {
		return nil, errNoMatch
	}
	for i, arg := range args {
		var err error
		if args[i], err = toKind(arg, rel.Text); err != nil {
			return nil, err
		}
	}
	return call(rel.Append, rel.Text.Type(), args...), nil
}

// printed spells values as psql does, which a cast does not quite: a Char keeps
// its padding, and a boolean is one letter.
func printed(args []rel.Expr) ([]rel.Expr, error) {
	texts := make([]rel.Expr, len(args))
	for i, arg := range args {
		var err error
		if texts[i], err = toKind(padded(arg), rel.Text); err != nil {
			return nil, err
		}
		if kind(arg) == rel.Bool {
			texts[i] = call(rel.LeftText, rel.Text.Type(), texts[i], integer(1))
		}
	}
	return texts, nil
}

func concat(args []rel.Expr) (rel.Expr, error) {
	if len(args) == 0 {
		return nil, errNoMatch
	}
	texts, err := printed(args)
	if err != nil {
		return nil, err
	}
	return call(rel.Concat, rel.Text.Type(), texts...), nil
}

// concatWith puts the separator before each value that is not NULL, and then
// cuts off the first.
func concatWith(args []rel.Expr) (rel.Expr, error) {
	if len(args) < 2 {
		return nil, errNoMatch
	}
	separator, ok := constantText(args[0])
	if !ok {
		return nil, errors.New("concat_ws with a separator that is not constant text is not supported")
	}
	texts, err := printed(args[1:])
	if err != nil {
		return nil, err
	}
	t := rel.Text.Type()
	for i, e := range texts {
		texts[i] = call(rel.Append, t, text(separator), e)
	}
	return call(rel.Substring, t, call(rel.Concat, t, texts...), integer(int32(utf8.RuneCountInString(separator)+1))), nil
}
