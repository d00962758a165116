package spark

import (
	"math"
	"slices"
	"strings"

	"github.com/gamelan-dataflow/gamelan/internal/sqlspell"
	"github.com/gamelan-dataflow/gamelan/table/dialect"
)

// The C collation has cases for these alone.
const (
	capitals = "'ABCDEFGHIJKLMNOPQRSTUVWXYZ'"
	smalls   = "'abcdefghijklmnopqrstuvwxyz'"
)

func lower(sql string) string { return "translate(" + sql + ", " + capitals + ", " + smalls + ")" }

// alike has Spark's names for the functions that need nothing else.
var alike = map[string]string{
	"||": "concat", "length": "length", "octet_length": "octet_length", "strpos": "instr", "starts_with": "startswith",
	"replace": "replace", "reverse": "reverse", "md5": "md5",
}

func textual(c dialect.Call) string {
	const maxPadding = 1 << 20
	// Spark gives its own meanings to positions and counts below these.
	between := func(i int, least, most int64) bool { return sqlspell.Between(c, i, least, most) }
	filled := func(i int) bool { v := sqlspell.Constant(c, i); return v != nil && v.Text != "" }
	switch x := c.Args[0]; {
	case alike[c.Func] != "":
		return c.Apply(alike[c.Func])
	case c.Func == "like", c.Func == "ilike":
		return like(c)
	case c.Func == "lower":
		return lower(x.SQL)
	case c.Func == "upper":
		return "translate(" + x.SQL + ", " + smalls + ", " + capitals + ")"
	case c.Func == "concat":
		c.Args = slices.Insert(c.Args, 0, dialect.Expr{SQL: "''"})
		return c.Apply("concat_ws")
	case c.Func == "btrim", c.Func == "ltrim", c.Func == "rtrim":
		side := map[string]string{"btrim": "BOTH", "ltrim": "LEADING", "rtrim": "TRAILING"}[c.Func]
		return "TRIM(" + side + " " + c.Args[1].SQL + " FROM " + x.SQL + ")"
	case c.Func == "substring" && between(1, 1, math.MaxInt32) && between(2, 0, math.MaxInt32),
		(c.Func == "left" || c.Func == "right") && between(1, 0, math.MaxInt32),
		(c.Func == "lpad" || c.Func == "rpad") && between(1, 0, maxPadding) && filled(2),
		c.Func == "split_part" && filled(1) && between(2, 1, math.MaxInt32):
		return c.Apply(c.Func)
	}
	return ""
}

// patterns escape no ordinary character, which Spark would refuse.
var patterns = sqlspell.Patterns{Run: "%", One: "_", Special: `\%_`, Before: `\`}

func like(c dialect.Call) string {
	pattern, ok := patterns.Of(c)
	// Spark would match the halves of a character that has two in UTF-16.
	if !ok || strings.ContainsFunc(pattern, func(r rune) bool { return r > math.MaxUint16 }) {
		return ""
	}
	x := c.Args[0]
	text, bound := x.SQL, c.Bind(pattern)
	if x.Type.Length > 0 {
		text = "rpad(" + text + ", " + number(x.Type.Length) + ", ' ')"
	}
	if c.Func == "ilike" {
		text, bound = lower(text), lower(bound)
	}
	return "(" + text + " LIKE " + bound + ")"
}
