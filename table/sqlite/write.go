package sqlite

import (
	"context"
	"errors"
	"fmt"
	"math"
	"regexp"
	"strconv"
	"strings"

	"github.com/gamelan-dataflow/gamelan/internal/sqlwrite"
	"github.com/gamelan-dataflow/gamelan/table/dialect"
)

func (c *conn) Write(ctx context.Context, w dialect.Write) error {
	return sqlwrite.Do(ctx, c, sqlwrite.Flavor{
		Dialect: sqlite{},
		Begin:   "BEGIN IMMEDIATE",
		Mark:    "INSERT OR IGNORE INTO %s VALUES (%s)",
		Update:  "UPDATE %[1]s AS t SET %[4]s FROM %[2]s AS s WHERE %[3]s",
		Set:     "%[1]s = s.%[1]s",
		Compared: func(c *dialect.Column, ref string) string {
			kind := c.Type.Kind
			asText := kind == dialect.Interval || kind == dialect.Decimal && (c.Note == anyValue || c.Native == "" && c.Type.Precision == 0)
			if c.Untyped || readers[kind] == "" && !asText {
				return ref
			}
			return fmt.Sprintf("gamelan_key(%s, %d, %s)", ref, kind, literal(c.Name))
		},
	}, w)
}

var typeNames = map[dialect.Kind]string{
	dialect.Bool: "BOOLEAN", dialect.Int16: "INT2", dialect.Int32: "INT4", dialect.Int64: "BIGINT", dialect.Float32: "FLOAT4",
	dialect.Float64: "REAL", dialect.Text: "TEXT", dialect.Char: "TEXT", dialect.Bytes: "BLOB", dialect.Decimal: "DECIMAL TEXT",
	dialect.Date: "DATE", dialect.Timestamp: "TIMESTAMP", dialect.TimestampTZ: "TIMESTAMPTZ", dialect.Interval: "INTERVAL",
}

// floatDigits is how many digits of a decimal a float is sure to keep.
const floatDigits = 15

func (c *conn) TypeName(t dialect.Type, _ int) (string, error) {
	switch {
	case t.Kind == dialect.Decimal && t.Precision > floatDigits:
		return fmt.Sprintf("DECIMAL TEXT(%d,%d)", t.Precision, t.Scale), nil
	case t.Kind == dialect.Decimal && t.Precision > 0:
		return fmt.Sprintf("DECIMAL(%d,%d)", t.Precision, t.Scale), nil
	case t.Kind == dialect.Char && t.Length > 0:
		return fmt.Sprintf("CHAR(%d)", t.Length), nil
	}
	return typeNames[t.Kind], nil
}

func (c *conn) Insert(ctx context.Context, into string, w dialect.Write) error {
	return fault(sqlwrite.Insert(ctx, c.session, into, w, stored))
}

// stored converts a value that is not NULL to what a column holds.
func stored(column *dialect.Column, v dialect.Value) (any, error) {
	switch kind := v.Type.Kind; {
	case kind == dialect.Bool, kind.Integer():
		return v.Int, nil
	case kind.Float() && math.IsNaN(v.Float):
		return nil, errors.New("SQLite would store NaN as NULL")
	case kind.Float():
		return v.Float, nil
	case kind == dialect.Bytes:
		return []byte(v.Text), nil
	case kind == dialect.TimestampTZ:
		return strings.Replace(v.String(), "+00", "+00:00", 1), nil // as SQLite's own functions read it
	case kind == dialect.Decimal && column.Native != "" && column.Note != anyValue:
		if digits := strings.Trim(strings.Replace(v.Text, ".", "", 1), "-0"); len(digits) > floatDigits {
			return nil, fmt.Errorf("SQLite would round %s to a float; declare the column DECIMAL TEXT", v.Text)
		}
	case column.Type.Kind == dialect.Char:
		return strings.TrimRight(v.Text, " "), nil // SQLite would tell apart keys by their padding.
	case kind.Textual() && column.Type.Kind != dialect.Unmapped && !keepsText.MatchString(column.Native) && respelled(v.Text):
		return nil, fmt.Errorf("SQLite would store %.40q as a number in a column of type %s; declare the column TEXT", v.Text, column.Native)
	}
	return v.String(), nil
}

var (
	// keepsText matches the declared types whose affinity leaves text as it is.
	keepsText = regexp.MustCompile(`(?i)^$|CHAR|CLOB|TEXT|BLOB`)
	numeral   = regexp.MustCompile(`^[\s\v]*[+-]?(\d+\.?\d*|\.\d+)([eE][+-]?\d+)?[\s\v]*$`)
)

// respelled reports whether a column of numeric affinity would give back another text.
func respelled(text string) bool {
	if !numeral.MatchString(text) {
		return false
	} else if n, err := strconv.ParseInt(text, 10, 64); err == nil {
		return strconv.FormatInt(n, 10) != text
	}
	f, _ := strconv.ParseFloat(text, 64) // One that is out of range is spelled otherwise.
	return strings.Contains(text, "e") || strconv.FormatFloat(f, 'g', floatDigits, 64) != text
}
