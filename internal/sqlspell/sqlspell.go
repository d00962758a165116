// Package sqlspell has the pieces of SQL that the project's own dialects spell alike.
//
// It is an engine part, not offered to users: it may change in any release.
package sqlspell

import (
	"math"
	"strings"

	"github.com/gamelan-dataflow/gamelan/table/dialect"
)

// Table spells a table's name, after its schema's unless that is empty.
func Table(d dialect.Dialect, schema, name string) string {
	if schema == "" {
		return d.Quote(name)
	}
	return d.Quote(schema) + "." + d.Quote(name)
}

// Constant returns a call's i'th argument, if it is a constant that is not NULL.
func Constant(c dialect.Call, i int) *dialect.Value {
	if v := c.Args[i].Const; v != nil && !v.Null {
		return v
	}
	return nil
}

// Between reports whether a call's i'th argument is a constant integer in a range, or is left out.
func Between(c dialect.Call, i int, least, most int64) bool {
	if i >= len(c.Args) {
		return true
	}
	v := Constant(c, i)
	return v != nil && v.Int >= least && v.Int <= most
}

// AtLeast is [Between] with no upper end.
func AtLeast(c dialect.Call, i int, least int64) bool { return Between(c, i, least, math.MaxInt64) }

// Patterns is how a database writes what LIKE's patterns say.
type Patterns struct {
	Run, One string // match any text, and any one character
	Special  string // the characters that match themselves only between Before and After

	Before, After string
}

// Of respells the pattern of a "like" or an "ilike". It refuses one that is no
// constant, or that ends in half an escape, which is an error for some rows only.
func (p Patterns) Of(c dialect.Call) (pattern string, ok bool) {
	given := Constant(c, 1)
	if given == nil {
		return "", false
	}
	var out strings.Builder
	escaped := false
	for _, r := range given.Text {
		switch {
		case r == '\\' && !escaped:
		case r == '%' && !escaped:
			out.WriteString(p.Run)
		case r == '_' && !escaped:
			out.WriteString(p.One)
		case strings.ContainsRune(p.Special, r):
			out.WriteString(p.Before + string(r) + p.After)
		default:
			out.WriteRune(r)
		}
		escaped = r == '\\' && !escaped
	}
	return out.String(), !escaped
}
