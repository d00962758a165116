package postgres

import (
	"context"
	"strconv"

	"github.com/gamelan-dataflow/gamelan/internal/sqlspell"
	"github.com/gamelan-dataflow/gamelan/table/dialect"
)

// lastOID stands for every type that has no entry in kinds.
const lastOID = 1701

// kinds maps built-in types by their OIDs.
var kinds = [lastOID + 1]dialect.Kind{
	16: dialect.Bool, 17: dialect.Bytes, 20: dialect.Int64, 21: dialect.Int16, 23: dialect.Int32, 25: dialect.Text,
	700: dialect.Float32, 701: dialect.Float64, 1042: dialect.Char, 1043: dialect.Text, 1082: dialect.Date,
	1114: dialect.Timestamp, 1184: dialect.TimestampTZ, 1186: dialect.Interval, 1700: dialect.Decimal,
}

// describeTable counts in a table's partitions and children. It has pages to cut
// at only if all are heaps, and the user may see more than some columns. Rows are
// guessed from sizes until enough have been analyzed. Statistics are stale once a
// tenth has changed; the server counts changes late, but the pages show them at once.
const describeTable = `WITH RECURSIVE tree(oid) AS (
	SELECT to_regclass($1)::oid UNION SELECT inhrelid FROM pg_catalog.pg_inherits JOIN tree ON inhparent = tree.oid
), parts AS (
	SELECT c.*, pg_relation_size(c.oid) AS bytes, pg_relation_size(c.oid) / current_setting('block_size')::int AS pages
	FROM tree JOIN pg_catalog.pg_class c USING (oid)
)
SELECT c.oid, n.nspname, c.relname,
	(SELECT sum(CASE WHEN reltuples > 0 AND relpages > 0 AND (relpages > 3 OR pages < 2 * relpages) THEN reltuples / relpages * pages ELSE bytes / (28 + 8 * relnatts) END) FROM parts),
	(SELECT CASE WHEN bool_and(relkind = 'p' OR relam = 2) AND has_table_privilege(to_regclass($1), 'SELECT') THEN max(pages) END FROM parts),
	c.relkind IN ('r', 'p', 'm'),
	(SELECT bool_or(pages > 0 AND (reltuples <= 0 OR abs(pages - relpages) > 0.1 * relpages
		OR pg_stat_get_mod_since_analyze(oid) > 0.1 * reltuples)) FROM parts)
FROM pg_catalog.pg_class c JOIN pg_catalog.pg_namespace n ON n.oid = c.relnamespace
WHERE c.oid = to_regclass($1) AND c.relkind IN ('r', 'p', 'm', 'v', 'f')`

// describeColumns sees through domains. NOT NULL is not enforced in every child
// or foreign table.
const describeColumns = `WITH RECURSIVE base(attnum, type, modifier) AS (
	SELECT attnum, atttypid, atttypmod FROM pg_catalog.pg_attribute WHERE attrelid = $1 AND attnum > 0 AND NOT attisdropped
	UNION ALL SELECT attnum, typbasetype, typtypmod FROM base JOIN pg_catalog.pg_type t ON t.oid = type AND typtype = 'd'
)
SELECT a.attname, format_type(a.atttypid, a.atttypmod), b.type, b.modifier,
	a.attnotnull AND (c.relkind = 'p' OR c.relkind = 'r' AND NOT c.relhassubclass),
	t.typtype = 'e' OR t.typname IN ('uuid', 'json', 'jsonb', 'name', 'citext'), a.attcollation NOT IN (0, 100),
	coalesce(s.n_distinct, (SELECT -1 FROM pg_catalog.pg_index WHERE indrelid = $1 AND indisunique AND indkey::text = a.attnum::text LIMIT 1)),
	s.null_frac, s.avg_width,
	c.relkind = 'v' AND (t.typname = 'citext' OR a.attcollation IN (SELECT oid FROM pg_catalog.pg_collation WHERE NOT collisdeterministic)),
	EXISTS (SELECT 1 FROM pg_catalog.pg_index WHERE indrelid = $1 AND indisvalid AND indpred IS NULL AND indkey[0] = a.attnum)
FROM base b JOIN pg_catalog.pg_type t ON t.oid = b.type AND t.typtype <> 'd'
JOIN pg_catalog.pg_attribute a ON a.attrelid = $1 AND a.attnum = b.attnum JOIN pg_catalog.pg_class c ON c.oid = $1
LEFT JOIN pg_catalog.pg_stats s ON s.schemaname = $2 AND s.tablename = $3 AND s.attname = a.attname AND s.inherited = c.relhassubclass
ORDER BY a.attnum`

// number reads a figure of the catalog's, which is 0 if it is NULL.
func number(text string) float64 {
	n, _ := strconv.ParseFloat(text, 64)
	return n
}

func (c *conn) Describe(ctx context.Context, schema, name string) (*dialect.Table, error) {
	found, err := c.texts(ctx, describeTable, []byte(sqlspell.Table(postgres{}, schema, name)))
	if err != nil {
		return nil, err
	} else if len(found) == 0 {
		return nil, dialect.ErrNoTable
	}
	row := found[0]
	t := &dialect.Table{Schema: row[1], Name: row[2], Rows: number(row[3]), Extent: int64(number(row[4]))}
	if row[5] == "t" {
		t.Rows = max(t.Rows, 1)
	}
	stale, analyzed := row[6] == "t", row[5] != "t"
	columns, err := c.texts(ctx, describeColumns, []byte(row[0]), []byte(t.Schema), []byte(t.Name))
	for _, row := range columns {
		column := dialect.Column{
			Name: row[0], Native: row[1], Type: typeOf(int(number(row[2])), int(number(row[3]))), NotNull: row[4] == "t",
			Distinct: number(row[7]), NullShare: number(row[8]), Width: number(row[9]), Indexed: row[11] == "t",
		}
		analyzed = analyzed || row[8] != ""
		if row[5] == "t" {
			column.Type, column.Note = dialect.Type{Kind: dialect.Text}, castToText
		} else if row[6] == "t" {
			column.Note = collated
		}
		if column.Distinct < 0 { // a share of the rows
			column.Distinct *= -t.Rows
		}
		// Text in another encoding has other bytes, and so another order and length.
		// And the planner would move a test of bytes below a view's case-blind grouping.
		column.Opaque = column.Type.Kind.Textual() && c.pg.ParameterStatus("server_encoding") != "UTF8" || row[10] == "t"
		t.Columns = append(t.Columns, column)
	}
	t.Stale = stale || !analyzed
	return t, err
}

func typeOf(oid, modifier int) dialect.Type {
	t := dialect.Type{Kind: kinds[min(oid, lastOID)]}
	if modifier -= 4; modifier >= 0 && t.Kind == dialect.Decimal {
		return dialect.DecimalOf(modifier>>16, modifier&0xffff)
	} else if modifier >= 0 && t.Kind == dialect.Char {
		t.Length = modifier
	}
	return t
}
