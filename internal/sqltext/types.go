package sqltext

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/pgplex/pgparser/nodes"

	"github.com/gamelan-dataflow/gamelan/internal/rel"
)

const (
	secondPlaces = 6
	longestChar  = 10 << 20 // as in PostgreSQL
)

// typeName is a type as written, which may say more than a [rel.Type] keeps.
type typeName struct {
	rel.Type
	title   string // PostgreSQL's own name for it
	longest int64  // of a varchar(n)
	fields  int64  // of an interval, as the parser's mask
	places  int    // of its seconds
}

var kinds = map[string]rel.Kind{
	"bool": rel.Bool, "int2": rel.Int16, "int4": rel.Int32, "int8": rel.Int64, "float4": rel.Float32, "float8": rel.Float64,
	"numeric": rel.Decimal, "text": rel.Text, "varchar": rel.Text, "bpchar": rel.Char, "bytea": rel.Bytes,
	"date": rel.Date, "timestamp": rel.Timestamp, "timestamptz": rel.TimestampTZ, "interval": rel.Interval,
}

const typeList = "boolean, smallint, integer, bigint, real, double precision, numeric(p,s), text, varchar(n), char(n), " +
	"bytea, date, timestamp, timestamptz and interval"

func readType(at place, n *nodes.TypeName) typeName {
	path := strs(n.Names)
	title := strings.TrimPrefix(strings.Join(path, "."), "pg_catalog.")
	kind, ok := kinds[title]
	switch {
	case n.ArrayBounds != nil:
		at.refuse("an array type")
	case n.Setof, n.PctType:
		at.refuse("SETOF or %TYPE")
	case !ok:
		at.failf("the type %s is not supported; the types are %s", title, typeList)
	}
	t := typeName{Type: kind.Type(), title: title, places: secondPlaces}
	var sizes []int64
	for _, item := range items(n.Typmods) {
		size, ok := integerOf(item)
		if !ok {
			at.failf("the size of a type must be a whole number")
		}
		sizes = append(sizes, size)
	}
	if len(sizes) > 0 {
		t.limit(at, sizes)
	} else if kind == rel.Char && len(path) > 1 { // char, as against bpchar
		t.Length = 1
	}
	return t
}

// limit applies the numbers in a type's brackets.
func (t *typeName) limit(at place, sizes []int64) {
	switch first := sizes[0]; {
	case t.Kind == rel.Decimal && len(sizes) <= 2:
		scale := append(sizes, 0)[1]
		if first < 1 || first > rel.MaxPrecision || scale < 0 || scale > first {
			at.failf("numeric(%d,%d) is not supported: the precision must be from 1 to %d, and the scale from 0 to the precision", first, scale, rel.MaxPrecision)
		}
		t.Type = rel.DecimalType(int(first), int(scale))
	case t.Kind == rel.Interval && len(sizes) <= 2:
		t.fields, t.places = first, int(min(append(sizes, secondPlaces)[1], secondPlaces))
		if t.places < 0 || !slices.ContainsFunc(intervalFields, t.hasField) {
			at.failf("the interval's fields or precision are not valid")
		}
	case len(sizes) > 1:
		at.failf("the type %s does not take %d sizes", t.Kind, len(sizes))
	case t.Kind.Textual() && t.title != "text":
		if first < 1 || first > longestChar {
			at.failf("a length must be from 1 to %d", longestChar)
		}
		if t.Kind == rel.Char {
			t.Length = int32(first)
		} else {
			t.longest = first
		}
	case t.Kind != rel.Timestamp && t.Kind != rel.TimestampTZ:
		at.failf("the type %s takes no size", t.Kind)
	case first < secondPlaces:
		at.refuse("a timestamp of fewer than 6 places")
	}
}

// ParseType reads a type's name, such as "numeric(12,2)". A varchar is a text.
func ParseType(text string) (t rel.Type, err error) {
	defer dropPlace(&err)
	defer catch(&err)
	return parseType(text, tokenize(text)), nil
}

// ParseFields reads columns and their types, as in "id bigint, name text". Any
// word may be a name, and keeps its case; other names need double quotes.
func ParseFields(text string) (fields []rel.Field, err error) {
	defer catch(&err)
	tokens := tokenize(text)
	seen := map[string]bool{}
	for len(tokens) > 0 {
		first := tokens[0]
		if !first.isName() {
			first.failf(`a column's name is missing; write columns as in "id bigint, name text"`)
		}
		field := rel.Field{Name: first.written}
		if field.Name == "" {
			field.Name = first.Str
		}
		if seen[field.Name] {
			first.failf("there are two columns named %q", field.Name)
		}
		seen[field.Name] = true
		end := 1 + typeLength(tokens[1:])
		if end == 1 {
			first.failf("the column %q has no type", field.Name)
		}
		field.Type = parseType(text, tokens[1:end+1])
		fields, tokens = append(fields, field), tokens[end+1:]
		checkWidth(first.place, len(fields))
	}
	return fields, nil
}

// typeLength counts the tokens before the end or a comma outside brackets.
func typeLength(tokens []token) int {
	depth := 0
	return slices.IndexFunc(tokens, func(t token) bool {
		if t.is("(") {
			depth++
		} else if t.is(")") {
			if depth--; depth < 0 {
				t.failf(`syntax error at ")"`)
			}
		}
		return t.Type == 0 || depth == 0 && t.is(",")
	})
}

// parseType reads the type that is all but the last of some tokens of a text.
func parseType(text string, tokens []token) rel.Type {
	at, last := tokens[0].place, len(tokens)-1
	written := strings.TrimSpace(text[tokens[0].Loc:tokens[last].Loc])
	// As no bracket closes early, the statement can be nothing but this cast.
	balanced := typeLength(tokens) == last
	statements, err := parseSafely(fmt.Sprintf("select cast(null as %s\n)", written))
	if err != nil || !balanced {
		at.failf("%q is not a type; the types are %s", written, typeList)
	}
	target := statements.Items[0].(*nodes.SelectStmt).TargetList.Items[0].(*nodes.ResTarget)
	t := readType(at, target.Val.(*nodes.TypeCast).TypeName)
	if t.fields != 0 {
		at.refuse("an interval with fields or a precision")
	}
	return t.Type
}

// dropPlace takes the line and column off an error about a text of a few words.
func dropPlace(err *error) {
	if placed := (*Error)(nil); errors.As(*err, &placed) {
		*err = placed.Err
	}
}
