package sqltext

import "github.com/pgplex/pgparser/parser"

var (
	// listEnds are the keywords that may follow a SELECT list.
	listEnds = []string{"from", "into", "where", "group", "having", "window", "order", "limit", "offset", "fetch", "for", "union", "intersect", "except"}
	// needAS are the unreserved keywords that PostgreSQL takes for a label only after AS.
	needAS = []string{
		"char", "character", "day", "filter", "hour", "isnull", "minute", "month", "notnull", "over", "overlaps",
		"precision", "second", "varying", "within", "without", "year",
	}
)

// markBareLabels finds the keywords that label a column without AS, as in
// "count(*) value", which the parser would refuse. Such a one is not reserved,
// and stands between the end of a value and the end of a SELECT list's item.
func markBareLabels(tokens []token) {
	type bracket struct{ inList, distinctOn bool }
	open := []bracket{{}}
	afterValue := false
	var previous token
	for i, t := range tokens[:len(tokens)-1] {
		next, here := tokens[i+1], &open[len(open)-1]
		endsValue := t.endsValue()
		switch {
		case t.is("(", "["):
			open = append(open, bracket{distinctOn: previous.is("on") && !previous.label})
		case t.is(")", "]") && len(open) > 1:
			endsValue, open = !here.distinctOn, open[:len(open)-1]
		case t.label:
		case t.is("select"):
			here.inList = true
		case t.is("from") && previous.is("distinct") && !previous.label, t.is("group") && previous.is("within"):
		case t.is(listEnds...), t.is(";"):
			here.inList = false
		case t.is("zone") && previous.is("time") && i > 1 && tokens[i-2].is("with", "without"):
		case here.inList && afterValue && t.mayBeBare() && (next.Type == 0 || next.is(",", ")", ";") || next.is(listEnds...)):
			tokens[i].label, tokens[i].bare = true, true
		}
		previous, afterValue = t, endsValue
	}
}

// keyword returns the keyword that a token is, or nil.
func (t token) keyword() *parser.Keyword {
	if t.written == "" || t.Type == identifierToken {
		return nil
	}
	return parser.LookupKeyword(t.Str)
}

func (t token) mayBeBare() bool {
	k := t.keyword()
	return k != nil && k.Category != parser.ReservedKeyword && !t.is(needAS...)
}

// endsValue reports whether an expression may end with the token.
func (t token) endsValue() bool {
	switch k := t.keyword(); {
	case k == nil:
		return t.isString() || t.Type == identifierToken || t.Type == integerToken || t.Type == fractionToken || t.Type == parameterToken
	case t.label, t.is("end", "null", "true", "false", "isnull", "notnull", "current_date", "current_timestamp", "localtimestamp"):
		return true
	default:
		return (k.Category == parser.UnreservedKeyword || k.Category == parser.ColNameKeyword) && !t.is("over", "escape")
	}
}
