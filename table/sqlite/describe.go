package sqlite

import (
	"cmp"
	"context"
	"database/sql"
	"errors"
	"regexp"
	"strconv"
	"strings"

	"github.com/gamelan-dataflow/gamelan/internal/sqlspell"
	"github.com/gamelan-dataflow/gamelan/table/dialect"
)

// What a column's Note says of its values.
const (
	anyValue = "any"      // they are read as text, or as bytes, whatever they are
	enforced = "enforced" // SQLite sees to their type
)

func qualified(t *dialect.Table) string { return sqlspell.Table(sqlite{}, t.Schema, t.Name) }

func (c *conn) Describe(ctx context.Context, schema, name string) (*dialect.Table, error) {
	t := &dialect.Table{}
	var isTable, strict, utf8, blindDistinct bool
	err := c.session.QueryRowContext(ctx, `SELECT schema, name, type = 'table', strict, (SELECT encoding = 'UTF-8' FROM pragma_encoding),
		type = 'view' AND (SELECT max(sql LIKE '%collate%') AND max(type = 'view' AND sql LIKE '%distinct%') FROM sqlite_schema)
		FROM pragma_table_list WHERE schema = lower(?) AND name = ? COLLATE NOCASE`, cmp.Or(schema, "main"), name).
		Scan(&t.Schema, &t.Name, &isTable, &strict, &utf8, &blindDistinct)
	if errors.Is(err, sql.ErrNoRows) {
		return nil, dialect.ErrNoTable
	} else if err != nil {
		return nil, fault(err)
	}
	if isTable {
		n, err := c.Count(ctx, "SELECT count(*) FROM "+qualified(t))
		if err != nil {
			return nil, err
		}
		t.Rows = float64(max(n, 1))
	}

	// A key that has no index is the row's own number.
	rows, err := c.session.QueryContext(ctx, `SELECT name, type, "notnull", pk = 1 AND max(pk) OVER () = 1,
		NOT EXISTS (SELECT 1 FROM pragma_index_list(?1) WHERE origin = 'pk'),
		cid IN (SELECT i.cid FROM pragma_index_list(?1) l, pragma_index_info(l.name) i WHERE NOT l.partial AND i.seqno = 0)
		FROM pragma_table_xinfo(?1) WHERE hidden <> 1 ORDER BY cid`, t.Name)
	if err != nil {
		return nil, fault(err)
	}
	defer func() { _ = rows.Close() }() // Err reports a fault.
	for rows.Next() {
		var column dialect.Column
		var key, unindexed bool
		if err := rows.Scan(&column.Name, &column.Native, &column.NotNull, &key, &unindexed, &column.Indexed); err != nil {
			return nil, err
		}
		column.Type, column.Note = typeOf(column.Native)
		rowID := isTable && key && unindexed
		if column.Note == "" && (strict || rowID) {
			column.Note = enforced
		}
		if key {
			column.Distinct = t.Rows
		}
		// No index serves a column that is read through a function.
		column.Indexed = (column.Indexed || rowID) && readers[column.Type.Kind] == "" && column.Note != anyValue && column.Type.Kind != dialect.Char
		column.NotNull = isTable && column.NotNull || rowID
		// UTF-16 has another order and other lengths, and a stored decimal is not a sum's text.
		// SQLite would move a test of bytes below a view's case-blind DISTINCT.
		column.Opaque = (!utf8 || blindDistinct) && column.Type.Kind.Textual() || column.Type == total
		// BLOB is also what a view calls a column of no one type.
		column.Untyped = column.Native == "" || strings.EqualFold(column.Native, "ANY") || !isTable && column.Native == "BLOB"
		if strict && column.Untyped {
			column.Native = "" // Only there does ANY leave text as it is, as no type does.
		}
		t.Columns = append(t.Columns, column)
	}
	if err := rows.Err(); err != nil {
		return nil, fault(err)
	}
	return t, c.infer(ctx, t, isTable, !utf8 || blindDistinct)
}

// infer gives the untyped columns the types of their values. Most computed columns
// of views have none, and as text their numbers would put 9 after 10.
func (c *conn) infer(ctx context.Context, t *dialect.Table, isTable, opaqueText bool) error {
	const viewSample = " LIMIT 1000"
	widening := []dialect.Kind{dialect.Int64, dialect.Float64, dialect.Text, dialect.Bytes}
	var columns []*dialect.Column
	var names, ranks []string
	for i := range t.Columns {
		if column := &t.Columns[i]; column.Untyped {
			name := sqlite{}.Quote(column.Name)
			columns, names = append(columns, column), append(names, name)
			ranks = append(ranks, "max(CASE typeof("+name+") WHEN 'integer' THEN 0 WHEN 'real' THEN 1 WHEN 'text' THEN 2 WHEN 'blob' THEN 3 END)")
		}
	}
	if len(columns) == 0 {
		return nil
	}
	from := "SELECT " + strings.Join(names, ", ") + " FROM " + qualified(t)
	if !isTable {
		from += viewSample
	}
	widest, targets := make([]sql.NullInt64, len(columns)), make([]any, len(columns))
	for i := range widest {
		targets[i] = &widest[i]
	}
	if err := c.session.QueryRowContext(ctx, "SELECT "+strings.Join(ranks, ", ")+" FROM ("+from+")").Scan(targets...); err != nil {
		return fault(err)
	}
	for i, column := range columns {
		if !widest[i].Valid {
			continue
		}
		kind := widening[widest[i].Int64]
		if column.Type.Kind, column.Opaque = kind, opaqueText && kind == dialect.Text; kind.Integer() || kind.Float() {
			column.Note = ""
		}
	}
	return nil
}

// kinds holds the declared types that say more than their affinity does.
var kinds = map[string]dialect.Kind{
	"BOOL": dialect.Bool, "BOOLEAN": dialect.Bool, "INT2": dialect.Int16, "INT4": dialect.Int32, "FLOAT4": dialect.Float32,
	"DATE": dialect.Date, "DATETIME": dialect.Timestamp, "TIMESTAMP": dialect.Timestamp, "TIMESTAMP WITHOUT TIME ZONE": dialect.Timestamp,
	"TIMESTAMPTZ": dialect.TimestampTZ, "TIMESTAMP WITH TIME ZONE": dialect.TimestampTZ, "INTERVAL": dialect.Interval,
	"POINT": dialect.Unmapped,
}

var declaration = regexp.MustCompile(`(?s)^([^(]*)(?:\(\s*(\d+)\s*(?:,\s*(\d+)\s*)?\))?`)

// typeOf maps a declared type, and returns the column's Note.
func typeOf(declared string) (t dialect.Type, note string) {
	parts := declaration.FindStringSubmatch(strings.ToUpper(declared))
	name := strings.Join(strings.Fields(parts[1]), " ")
	size, _ := strconv.Atoi(parts[2]) // 0 if there is none
	scale, _ := strconv.Atoi(parts[3])
	has := func(words ...string) bool {
		for _, word := range words {
			if strings.Contains(name, word) {
				return true
			}
		}
		return false
	}
	kind, known := kinds[name]
	switch {
	case known:
	case name == "DECIMAL", name == "NUMERIC":
		return dialect.DecimalOf(size, scale), ""
	case name == "DECIMAL TEXT":
		return dialect.DecimalOf(size, scale), anyValue
	case (name == "CHAR" || name == "CHARACTER") && size > 0 && size <= 1<<20:
		return dialect.Type{Kind: dialect.Char, Length: size}, ""
	case has("INT"): // From here on it is SQLite's rule for affinity.
		kind = dialect.Int64
	case has("CHAR", "CLOB", "TEXT"):
		kind = dialect.Text
	case has("BLOB"), name == "BYTEA":
		kind, note = dialect.Bytes, anyValue
	case has("REAL", "FLOA", "DOUB"):
		kind = dialect.Float64
	case name == "", name == "ANY", name == "STRING", name == "UUID", name == "JSON", name == "ENUM":
		kind, note = dialect.Text, anyValue
	}
	return dialect.Type{Kind: kind}, note
}
