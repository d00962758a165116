package postgres

import (
	"context"
	"fmt"
	"regexp"
	"strings"
	"unicode/utf8"

	"github.com/gamelan-dataflow/gamelan/internal/dbcost"
	"github.com/gamelan-dataflow/gamelan/internal/sqlspell"
	"github.com/gamelan-dataflow/gamelan/table/dialect"
)

// Speeds allows for the two parallel workers that a server has by default.
func (postgres) Speeds() dbcost.Speeds {
	speeds := dbcost.Usual
	speeds.Cores = 1.7
	return speeds
}

func (postgres) Explain(sql string) string { return "EXPLAIN " + sql }

var explainedRows = regexp.MustCompile(` rows=(\d+) width=\d+\)$`)

func (postgres) ExplainedRows(lines []string) (float64, bool) {
	if len(lines) == 0 {
		return 0, false
	}
	found := explainedRows.FindStringSubmatch(lines[0])
	if found == nil {
		return 0, false
	}
	return max(number(found[1]), 1), true
}

func (postgres) Padding(bytes int) string {
	return fmt.Sprintf("SELECT repeat(repeat('x', %d), %d)", min(bytes, 1024), max(bytes/1024, 1))
}

// Sample counts the rows of a few pages, and then picks places on all of them.
// TABLESAMPLE alone either reads every page or gives rows that are neighbours.
func (c *conn) Sample(ctx context.Context, t *dialect.Table, alias string, n int) (dbcost.Sample, error) {
	const pages = 24
	if t.Extent == 0 {
		return dbcost.Sample{}, nil
	}
	share := min(1, pages/float64(t.Extent))
	found, err := c.texts(ctx, fmt.Sprintf(`SELECT sum(n), count(*), max(last) FROM (
		SELECT count(*) AS n, (max(ctid)::text::point)[1] AS last FROM %s TABLESAMPLE SYSTEM (%g) REPEATABLE (1)
		GROUP BY tableoid, substr(tidsend(ctid), 1, 4)) pages`, sqlspell.Table(postgres{}, t.Schema, t.Name), 100*share))
	if err != nil {
		return dbcost.Sample{}, err
	}
	seen, filled, slots := number(found[0][0]), number(found[0][1]), int64(number(found[0][2]))
	if seen == 0 {
		return dbcost.Sample{}, nil
	}
	// How many pages are picked varies, so count them unless many are empty, or of other partitions.
	sample := dbcost.Sample{Rows: seen / share}
	if picked := share * float64(t.Extent); filled > 0.7*picked && filled < 1.5*picked {
		sample.Rows = seen / filled * float64(t.Extent)
	}
	places := dbcost.Scatter(0, t.Extent*slots-1, sample.Rows, n, func(i int64) string { return fmt.Sprintf(`"(%d,%d)"`, i/slots, i%slots+1) })
	if places != "" {
		// The planner would scan a small table for a long list, but cannot see into a subquery.
		sample.Where = "(" + alias + ".ctid = ANY (ARRAY(SELECT unnest(CAST('{" + places + "}' AS tid[])))))"
	}
	return sample, nil
}

var inArray = strings.NewReplacer(`\`, `\\`, `"`, `\"`)

// Among gives an array to a subquery, which the planner can hash or look up in an index.
func (postgres) Among(x dialect.Expr, values []dialect.Value, bind dialect.Bind) string {
	kind, isUUID := x.Type.Kind, x.Column != nil && x.Column.Native == "uuid"
	if kind.Integer() {
		kind = dialect.Int64
	}
	element := typeName(dialect.Type{Kind: kind})
	if isUUID {
		x.SQL, element = x.Ref, "uuid"
	}
	var list []string
	for _, v := range values {
		// What the column cannot hold matches nothing.
		if kind.Textual() && (!utf8.ValidString(v.Text) || strings.ContainsRune(v.Text, 0)) || isUUID && !uuidText.MatchString(v.Text) {
			continue
		}
		list = append(list, `"`+inArray.Replace(v.String())+`"`)
	}
	return "(" + x.SQL + " IN (SELECT unnest(CAST(" + bind("{"+strings.Join(list, ",")+"}") + " AS " + element + "[]))))"
}
