package sqltext

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/pgplex/pgparser/nodes"
	"github.com/pgplex/pgparser/parser"
)

// The lexer does not export its kinds of token, so samples give them.
var (
	identifierToken = parser.NewLexer("x").NextToken().Type
	stringToken     = parser.NewLexer("''").NextToken().Type
	unicodeToken    = parser.NewLexer("U&''").NextToken().Type
	integerToken    = parser.NewLexer("1").NextToken().Type
	fractionToken   = parser.NewLexer("1.5").NextToken().Type
	parameterToken  = parser.NewLexer("$1").NextToken().Type
	bitsToken       = parser.NewLexer("B''").NextToken().Type
	hexToken        = parser.NewLexer("X''").NextToken().Type
)

const (
	operatorSigns   = "+-*/<>=~!@#%^&|`?"
	longestOperator = 63
	longestName     = 63 // the lexer cuts an unquoted name to this many bytes
)

type token struct {
	parser.Token
	place
	written string // the spelling of a keyword or an unquoted name
	label   bool   // it follows AS or a dot, where any word is a name
	bare    bool   // it is a keyword that labels a column without AS
}

func (t token) isString() bool { return t.Type == stringToken || t.Type == unicodeToken }

func (t token) isName() bool { return t.Type == identifierToken || t.written != "" }

// is reports whether the token is one of some keywords or signs.
func (t token) is(words ...string) bool {
	return !t.isString() && t.Type != identifierToken && slices.Contains(words, t.Str)
}

// advance returns the place that is some text further on.
func (p place) advance(text string) place {
	for _, r := range text {
		if p.column++; r == '\n' {
			p = place{p.line + 1, 1}
		}
	}
	return p
}

var start = place{1, 1}

// checkText refuses text that the lexer would misread or take too long over.
func checkText(text string) {
	if len(text) > maxBytes {
		start.failf("the text has %d bytes, and the limit is %d", len(text), maxBytes)
	}
	run := 0
	for i, r := range text {
		if run++; !strings.ContainsRune(operatorSigns, r) {
			run = 0
		}
		switch {
		case r == 0, r == utf8.RuneError && !strings.HasPrefix(text[i:], string(utf8.RuneError)):
			start.advance(text[:i]).failf("the byte %#02x is not valid in UTF-8 text", text[i])
		case run > maxOperatorRun:
			start.advance(text[:i]).failf("more than %d operator signs in a row", maxOperatorRun)
		}
	}
}

// tokenize returns the text's tokens, and an empty one for its end. The parser
// would take a mistake of the lexer's for the end, and accept what came before.
func tokenize(text string) []token {
	checkText(text)
	var tokens []token
	lexer := parser.NewLexer(text)
	at, offset := start, 0
	for {
		t := token{Token: lexer.NextToken()}
		at, offset = at.advance(text[offset:t.Loc]), t.Loc
		t.place = at
		at.check(lexer.Err)
		rest := text[t.Loc:]
		if t.Type == 0 {
			// Nor does the lexer notice a quote or a comment that opens at the very end.
			if closed := parser.NewLexer(text[lastOffset(tokens):] + "\n"); !lexes(closed) {
				at.check(closed.Err)
			}
			return append(tokens, t)
		}
		signs, _, _ := strings.Cut(rest[:len(rest)-len(strings.TrimLeft(rest, operatorSigns))], "--")
		if len(signs) > longestOperator {
			at.failf("operator too long")
		}
		if strings.HasPrefix(rest, "`") {
			at.failf("syntax error at a backquote; a name is quoted with double quotes")
		}
		if t.Type == bitsToken || t.Type == hexToken {
			at.failf(`a bit string is not supported; write bytes as '\x1f'::bytea`)
		}
		if t.isString() && (!utf8.ValidString(t.Str) || strings.Contains(t.Str, "\x00")) {
			at.failf("the string is not valid UTF-8 text")
		}
		if !t.isString() && (t.Type == identifierToken || parser.LookupKeyword(t.Str) != nil) {
			t.written = word(rest)
		}
		if len(t.written) > longestName {
			at.failf("a name of more than %d bytes must be quoted", longestName)
		}
		t.label = len(tokens) > 0 && tokens[len(tokens)-1].is("as", ".")
		tokens = append(tokens, t)
	}
}

func lastOffset(tokens []token) int {
	if len(tokens) == 0 {
		return 0
	}
	return tokens[len(tokens)-1].Loc
}

// lexes reports whether a lexer reaches its end without a mistake.
func lexes(lexer *parser.Lexer) bool {
	for lexer.Err == nil {
		if lexer.NextToken().Type == 0 {
			break
		}
	}
	return lexer.Err == nil
}

// word returns the unquoted name that begins the text, if there is one.
func word(text string) string {
	end := strings.IndexFunc(text, func(r rune) bool {
		return r < utf8.RuneSelf && r != '_' && r != '$' && (r < '0' || r > '9') && (r|0x20 < 'a' || r|0x20 > 'z')
	})
	switch {
	case end < 0:
		return text
	case strings.HasPrefix(text[end:], `&"`):
		return ""
	}
	return text[:end]
}

// parse returns the parser's statements, and gives a syntax error its place.
func parse(text string, tokens []token) []nodes.Node {
	statements, firstErr := parseSafely(respell(text, tokens))
	if firstErr == nil {
		return items(statements)
	}
	// The place must be one in the text as written. The semicolon tells an error
	// at the end from one at the last token.
	_, err := parseSafely(shorten(text, tokens) + "\n;")
	var syntax *parser.ParseError
	if !errors.As(err, &syntax) {
		start.check(firstErr)
	}
	i, _ := slices.BinarySearchFunc(tokens, syntax.Position, func(t token, offset int) int { return t.Loc - offset })
	t := tokens[max(i-1, 0)]
	if t.Type == 0 && syntax.Position <= len(text)+1 && i > 1 {
		t = tokens[i-2] // a string, after which the lexer looked for another
	}
	switch {
	case !strings.HasPrefix(syntax.Message, "syntax error"):
		t.check(err)
	case t.Type == 0:
		t.failf("syntax error at the end of the query")
	case t.isString():
		t.failf("syntax error at a string")
	case t.Type == parameterToken:
		t.failf("syntax error at $%d", t.Ival)
	case t.written != "" && t.Type != identifierToken:
		t.failf("syntax error at %q; as a name, a keyword needs double quotes, or AS before it", t.written)
	}
	panic(t.errorf("syntax error at %q", t.Str))
}

// parseSafely contains the parser, whose actions assume more than it checks.
func parseSafely(text string) (statements *nodes.List, err error) {
	defer func() {
		if r := recover(); r != nil {
			err = fmt.Errorf("the query cannot be parsed: %v", r)
		}
	}()
	return parser.Parse(text)
}

func items(list *nodes.List) []nodes.Node {
	if list == nil {
		return nil
	}
	return list.Items
}

// strs returns the strings of a list.
func strs(list *nodes.List) []string {
	var all []string
	for _, item := range items(list) {
		if s, ok := item.(*nodes.String); ok {
			all = append(all, strings.Split(s.Str, joint)...)
		}
	}
	return all
}
