package mysql

import (
	"context"
	"errors"
	"fmt"

	"github.com/gamelan-dataflow/gamelan/internal/sqlwrite"
	"github.com/gamelan-dataflow/gamelan/table/dialect"
)

func (c *conn) Write(ctx context.Context, w dialect.Write) error {
	if _, engine, err := c.find(ctx, w.Schema, w.Name); err != nil && !errors.Is(err, dialect.ErrNoTable) {
		return err
	} else if engine != "" {
		return fmt.Errorf("its engine %s has no transactions, so a write could stop halfway; convert it to InnoDB", engine)
	}
	return sqlwrite.Do(ctx, c, sqlwrite.Flavor{
		Dialect: mysql{},
		Begin:   "START TRANSACTION",
		Mark:    "INSERT IGNORE INTO %s VALUES (%s)",
		Update:  "UPDATE %[1]s AS t JOIN %[2]s AS s ON %[3]s SET %[4]s",
		Set:     "t.%[1]s = s.%[1]s",
		Options: " ENGINE = InnoDB DEFAULT CHARSET = utf8mb4 COLLATE = " + map[bool]string{false: "utf8mb4_0900_bin", true: "utf8mb4_nopad_bin"}[c.mariaDB],
		Aside: func(sql string) {
			_ = c.session.Close() // Its transaction holds the table.
			c.aside(sql)
		},
	}, w)
}

var typeNames = map[dialect.Kind]string{
	dialect.Bool: "BOOLEAN", dialect.Int16: "SMALLINT", dialect.Int32: "INT", dialect.Int64: "BIGINT", dialect.Float32: "FLOAT",
	dialect.Float64: "DOUBLE", dialect.Text: "LONGTEXT", dialect.Char: "LONGTEXT", dialect.Bytes: "LONGBLOB",
	dialect.Date: "DATE", dialect.Timestamp: "DATETIME(6)", dialect.TimestampTZ: "TIMESTAMP(6) NULL",
}

func (c *conn) TypeName(t dialect.Type, keys int) (string, error) {
	const maxChar, keyCharacters = 255, 750
	switch {
	case t.Kind == dialect.Decimal && has(t):
		return fmt.Sprintf("DECIMAL(%d,%d)", t.Precision, t.Scale), nil
	case t.Kind == dialect.Decimal:
		return fmt.Sprintf("DECIMAL(%d,%d)", maxDigits, maxScale), nil
	case t.Kind == dialect.Char && t.Length > 0 && t.Length <= maxChar:
		return fmt.Sprintf("CHAR(%d)", t.Length), nil
	case t.Kind.Textual() && keys > 0:
		return fmt.Sprintf("VARCHAR(%d)", keyCharacters/keys), nil
	case t.Kind == dialect.Bytes && keys > 0:
		return fmt.Sprintf("VARBINARY(%d)", keyCharacters/keys), nil
	case t.Kind == dialect.TimestampTZ && keys > 0:
		return "TIMESTAMP(6) DEFAULT CURRENT_TIMESTAMP(6)", nil // Without a default it would set itself at each update.
	case t.Kind == dialect.Interval:
		return "", errors.New("MySQL has no type for an interval; cast it to text")
	}
	return typeNames[t.Kind], nil
}

func (c *conn) Count(ctx context.Context, sql string) (n int64, err error) {
	err = c.session.QueryRowContext(ctx, sql).Scan(&n)
	return n, c.fault(ctx, err)
}

func (c *conn) Insert(ctx context.Context, into string, w dialect.Write) error {
	return c.fault(ctx, sqlwrite.Insert(ctx, c.session, into, w, func(_ *dialect.Column, v dialect.Value) (any, error) { return parameter(v) }))
}
