package sqltext

import (
	"errors"
	"fmt"
	"maps"
	"slices"

	"github.com/gamelan-dataflow/gamelan/internal/rel"
	"github.com/gamelan-dataflow/gamelan/internal/resolve"
)

// doubter is a source that guesses its columns' types.
type doubter interface {
	// Doubt says why the text column of a name may be meant as something else, or returns "".
	Doubt(column string) string
}

// explainMismatch adds to an error about types the reason that one of its columns
// was read as text. The warning that would say so comes only when a query runs.
func (p *planner) explainMismatch(err *error) {
	placed, _ := errors.AsType[*Error](*err)
	mismatch, _ := errors.AsType[*resolve.MismatchError](*err)
	if placed == nil || mismatch == nil {
		return
	}
	for _, name := range slices.Sorted(maps.Keys(p.tables)) {
		scan, ok := p.tables[name].(*rel.Scan)
		if !ok {
			continue
		}
		source, ok := scan.Source.(doubter)
		for _, arg := range mismatch.Args {
			if c, isColumn := arg.(rel.Column); ok && isColumn && c.Type.Kind == rel.Text && source.Doubt(c.Name) != "" {
				placed.Err = fmt.Errorf("%w\n%s", placed.Err, source.Doubt(c.Name))
				return
			}
		}
	}
}
