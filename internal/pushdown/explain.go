package pushdown

import (
	"context"
	"slices"

	"github.com/gamelan-dataflow/gamelan/internal/database"
	"github.com/gamelan-dataflow/gamelan/internal/dbcost"
	"github.com/gamelan-dataflow/gamelan/internal/history"
	"github.com/gamelan-dataflow/gamelan/internal/rel"
)

// explained reports whether a part's database can be believed about its rows.
func (p *part) explained() bool {
	_, ok := p.db.Dialect.(dbcost.Explainer)
	return ok && !slices.ContainsFunc(p.tables, func(t *mention) bool { return t.Table.Stale })
}

// explains asks for the rows of the operators that change them. Planning a large
// join takes a database milliseconds, so it asks about the first few only.
func (v *survey) explains(db *database.DB) (inquiries []*inquiry) {
	const most = 10
	explainer, _ := db.Dialect.(dbcost.Explainer)
	for _, at := range v.spots {
		if !at.in(db) || !at.part.explained() || at.known || len(inquiries) == most {
			continue
		}
		_, filters := at.node.(*rel.Filter)
		t := tableOf(at.node)
		if at.part.loose || !filters && keysOf(at.node) == nil && (t == nil || t.Description.Rows > 0) {
			continue
		}
		pose := func(context.Context) (*database.Question, error) {
			q := v.pass.spelled(at.part.query, at.part.all())
			return &database.Question{SQL: explainer.Explain(q.SQL), Args: q.Args, Types: []rel.Type{rel.Text.Type()}}, nil
		}
		read := func(rows [][]rel.Value) answer {
			var lines []string
			for _, row := range rows {
				lines = append(lines, row[0].Text)
			}
			if n, ok := explainer.ExplainedRows(lines); ok {
				return answer{ofRows: n}
			}
			return answer{ofRows: 0}
		}
		inquiries = append(inquiries, &inquiry{at: at, key: history.KeyOf(byExplain, string(at.key)), basis: byExplain, pose: pose, read: read})
	}
	return inquiries
}
