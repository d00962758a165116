package sqltext

import (
	"fmt"
	"slices"
	"strings"

	"github.com/pgplex/pgparser/nodes"
)

// respell returns the text for the parser, with other spellings for what it
// would misread. Bit strings serve as marks, as a query has none of its own.
//
//	$12             B'12'               it loses a parameter's number
//	trim(a from b)  trim(a from B'', b) it gives the same tree as for trim(a, b)
//	char 'abc'      bpchar 'abc'        and as for 'abc'::char, which is cut to 'a'
//	boolean 'yes'   bool 'yes'          it does not accept this
//	a.b.c           a."b<joint>c"       in FROM it takes three parts for a function's
//	count(*) value  count(*) "value"    it takes no keyword for a label without AS
func respell(text string, tokens []token) string {
	var out strings.Builder
	var inTrim []bool // for each open bracket
	var previous token
	for i, t := range tokens[:len(tokens)-1] {
		next := tokens[i+1]
		spelling := text[t.Loc:next.Loc]
		switch {
		case t.is("("):
			inTrim = append(inTrim, previous.is("trim") && !previous.label)
		case t.is(")") && len(inTrim) > 0:
			inTrim = inTrim[:len(inTrim)-1]
		case t.Type == parameterToken:
			spelling = fmt.Sprintf(" B'%d' ", t.Ival)
		case beginsLongName(tokens, i-2):
			spelling = `"` + strings.ReplaceAll(t.Str+joint+tokens[i+2].Str, `"`, `""`) + `" `
		case beginsLongName(tokens, i-3), beginsLongName(tokens, i-4):
			spelling = ""
		case t.bare:
			spelling = ` "` + t.Str + `" `
		case t.label:
		case t.is("from") && len(inTrim) > 0 && inTrim[len(inTrim)-1] && !previous.is("distinct"):
			spelling = " from B'', "
		case t.is("national") && next.is("char", "character") && tokens[i+2].isString():
			spelling = " "
		case t.is("char", "character", "nchar") && next.isString():
			spelling = " bpchar "
		case t.is("boolean") && next.isString():
			spelling = " bool "
		}
		out.WriteString(spelling)
		previous = t
	}
	return out.String()
}

// joint holds two parts of a name together. No query has it, as it is not UTF-8.
const joint = "\xff"

// beginsLongName reports whether a name of three parts, not a function's, begins at a token.
func beginsLongName(tokens []token, i int) bool {
	if i < 0 || i+5 >= len(tokens) || i > 0 && tokens[i-1].is(".") || tokens[i+5].is(".", "(") {
		return false
	}
	return tokens[i+1].is(".") && tokens[i+3].is(".") && tokens[i].isName() && tokens[i+2].isName() && tokens[i+4].isName()
}

// shorten blanks the last dot and part of each name of three, makes a plain name of
// each bare label, and moves no token.
func shorten(text string, tokens []token) string {
	out := []byte(text)
	for i, t := range tokens {
		if t.bare {
			out[t.Loc] = '_'
		}
		if beginsLongName(tokens, i) {
			from, to := tokens[i+3].Loc, tokens[i+5].Loc
			copy(out[from:to], strings.Repeat(" ", to-from))
		}
	}
	return string(out)
}

// trimArguments puts the text to trim first, if a mark says that FROM led it.
func trimArguments(args []nodes.Node) []nodes.Node {
	i := slices.IndexFunc(args, func(n nodes.Node) bool {
		c, ok := n.(*nodes.A_Const)
		if !ok {
			return false
		}
		bits, ok := c.Val.(*nodes.BitString)
		return ok && bits.Bsval == "b"
	})
	if i < 0 {
		return args
	}
	return slices.Concat(args[i+1:], args[:i])
}
