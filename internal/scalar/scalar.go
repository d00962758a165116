// Package scalar reads, spells, compares and computes with single values, as
// PostgreSQL does in the C collation and UTC. It has no infinite dates, no
// timestamps after 294246, and no zones named for regions. Its decimals have at
// most 38 digits (see [Decimal]) and are always finite.
//
// It is an engine part, not offered to users: it may change in any release.
package scalar

import (
	"cmp"
	"strings"

	"github.com/gamelan-dataflow/gamelan/internal/rel"
)

// Compare orders two values that are alike (see [rel.Func]). NULL equals NULL
// and is larger than any other value.
func Compare(a, b rel.Value) int {
	switch kind := a.Type.Kind; {
	case a.Null && b.Null:
		return 0
	case a.Null:
		return 1
	case b.Null:
		return -1
	case kind.Float():
		return CompareFloats(a.Float, b.Float)
	case kind == rel.Decimal:
		return DecimalOf(a).Compare(DecimalOf(b))
	case kind == rel.Interval:
		return CompareSpans(a.Span, b.Span)
	case kind.Textual() || kind == rel.Bytes || kind == rel.Unknown:
		return strings.Compare(a.Text, b.Text)
	}
	return cmp.Compare(a.Int, b.Int)
}

// CompareFloats orders floats: NaN equals itself and is the largest, and the
// two zeros are equal.
func CompareFloats(a, b float64) int {
	return cmp.Compare(-b, -a) // which puts NaN first
}

// CompareSpans orders intervals by their [SpanLength].
func CompareSpans(a, b rel.Span) int {
	aDays, aMicros := SpanLength(a)
	bDays, bMicros := SpanLength(b)
	return cmp.Or(cmp.Compare(aDays, bDays), cmp.Compare(aMicros, bMicros))
}
