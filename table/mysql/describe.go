package mysql

import (
	"context"
	"database/sql"
	"errors"
	"slices"
	"strings"

	"github.com/gamelan-dataflow/gamelan/table/dialect"
)

const describeTable = `SELECT t.table_schema, t.table_name, IF(t.table_type = 'VIEW', 0, GREATEST(COALESCE(t.table_rows, 0), 1)),
	COALESCE(t.engine, ''), COALESCE(e.transactions, 'YES') = 'YES'
FROM information_schema.tables t LEFT JOIN information_schema.engines e ON e.engine = t.engine
WHERE t.table_schema = IF(? = '', DATABASE(), ?) AND t.table_name = ? ORDER BY CAST(t.table_name AS BINARY) = ? DESC`

const describeColumns = `SELECT column_name, data_type, column_type, is_nullable = 'NO', COALESCE(character_maximum_length, 0),
	COALESCE(numeric_precision, 0), COALESCE(numeric_scale, 0), COALESCE(collation_name, ''), column_key,
	(SELECT COALESCE(MAX(s.cardinality), 0) FROM information_schema.statistics s
		WHERE s.table_schema = ? AND s.table_name = ? AND s.seq_in_index = 1 AND s.column_name = c.column_name)
FROM information_schema.columns c WHERE table_schema = ? AND table_name = ? ORDER BY ordinal_position`

// find also returns the table's engine, if that has no transactions.
func (c *conn) find(ctx context.Context, schema, name string) (t *dialect.Table, unsafeEngine string, err error) {
	t = &dialect.Table{}
	var transactions bool
	err = c.session.QueryRowContext(ctx, describeTable, schema, schema, name, name).Scan(&t.Schema, &t.Name, &t.Rows, &unsafeEngine, &transactions)
	if errors.Is(err, sql.ErrNoRows) {
		return nil, "", dialect.ErrNoTable
	} else if transactions {
		unsafeEngine = ""
	}
	return t, unsafeEngine, c.fault(ctx, err)
}

func (c *conn) Describe(ctx context.Context, schema, name string) (*dialect.Table, error) {
	t, _, err := c.find(ctx, schema, name)
	if err != nil {
		return nil, err
	}
	t.Stale = t.Rows > 0 // It has statistics only of indexes, and does not say how old.
	rows, err := c.session.QueryContext(ctx, describeColumns, t.Schema, t.Name, t.Schema, t.Name)
	if err != nil {
		return nil, c.fault(ctx, err)
	}
	defer func() { _ = rows.Close() }() // Err reports a fault.
	for rows.Next() {
		var column dialect.Column
		var family, collation, key string
		var length int64
		var precision, scale int
		if err := rows.Scan(&column.Name, &family, &column.Native, &column.NotNull, &length, &precision, &scale, &collation, &key, &column.Distinct); err != nil {
			return nil, err
		}
		column.Type = typeOf(family, column.Native, int(length), precision, scale)
		// A character takes up to four bytes, but TEXT's length is in bytes, and is mostly UTF-8's.
		column.Long = family == "json" || 4*length > sortLength && (family != "text" || !strings.HasPrefix(collation, "utf8"))
		if (family == "char" || family == "varchar") && (strings.HasPrefix(collation, "utf8") || strings.HasPrefix(collation, "latin1")) {
			column.Note = collation // in which an index can be asked for equal values
		}
		column.Indexed = key != ""
		column.Width = float64(min(length, 64)) / 2
		t.Columns = append(t.Columns, column)
	}
	return t, c.fault(ctx, rows.Err())
}

var kinds = map[string]dialect.Kind{
	"tinyint": dialect.Int16, "smallint": dialect.Int16, "mediumint": dialect.Int32, "int": dialect.Int32, "bigint": dialect.Int64,
	"year": dialect.Int16, "float": dialect.Float32, "double": dialect.Float64,
	"date": dialect.Date, "datetime": dialect.Timestamp, "timestamp": dialect.TimestampTZ,
}

func typeOf(family, native string, length, precision, scale int) dialect.Type {
	unsigned := strings.Contains(native, "unsigned")
	switch {
	case native == "tinyint(1)", native == "bit(1)":
		return dialect.Type{Kind: dialect.Bool}
	case unsigned && family == "bigint":
		return dialect.DecimalOf(20, 0)
	case unsigned && (family == "smallint" || family == "int"):
		return dialect.Type{Kind: kinds[family] + 1}
	case family == "decimal":
		return dialect.DecimalOf(precision, scale)
	case family == "char":
		return dialect.Type{Kind: dialect.Char, Length: length}
	case strings.HasSuffix(family, "text"), slices.Contains([]string{"varchar", "enum", "set", "json", "uuid"}, family):
		return dialect.Type{Kind: dialect.Text}
	case strings.HasSuffix(family, "blob"), strings.HasSuffix(family, "binary"):
		return dialect.Type{Kind: dialect.Bytes}
	}
	return dialect.Type{Kind: kinds[family]}
}
