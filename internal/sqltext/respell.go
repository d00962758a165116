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
