package spark

import (
	"context"
	"errors"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/dustin/go-humanize"

	"github.com/gamelan-dataflow/gamelan/internal/sparkconnect"
	"github.com/gamelan-dataflow/gamelan/internal/sqlspell"
	"github.com/gamelan-dataflow/gamelan/table/dialect"
)

func qualify(schema, name string) string { return sqlspell.Table(spark{}, schema, name) }

// isPath reports whether a table's name stands for files, as it does in Spark's SQL.
func isPath(schema, name string) bool {
	return (schema == "parquet" || schema == "csv") && strings.Contains(name, "/")
}

func (c *conn) Describe(ctx context.Context, schema, name string) (*dialect.Table, error) {
	t, err := c.find(ctx, schema, name)
	if err != nil || t.Rows > 0 {
		return t, err
	}
	return t, c.estimate(ctx, t)
}

// find is Describe without a guess at the rows.
func (c *conn) find(ctx context.Context, schema, name string) (t *dialect.Table, err error) {
	if isPath(schema, name) {
		t, err = c.describeFiles(ctx, schema, name)
	} else {
		t = &dialect.Table{Schema: schema, Name: name}
		err = c.describeColumns(ctx, t)
	}
	if refusal, ok := errors.AsType[*sparkconnect.Error](err); ok &&
		slices.Contains([]string{"TABLE_OR_VIEW_NOT_FOUND", "SCHEMA_NOT_FOUND", "PATH_NOT_FOUND"}, refusal.Class) {
		return nil, dialect.ErrNoTable
	} else if err != nil {
		return nil, err
	}
	return t, nil
}

// analyzed matches the statistics of a table, which Spark drops when it changes that.
var analyzed = regexp.MustCompile(`^\d+ bytes, (\d+) rows$`)

// describeColumns promises no NOT NULL, which Spark's file formats do not enforce.
func (c *conn) describeColumns(ctx context.Context, t *dialect.Table) error {
	rows, err := c.texts(ctx, "DESCRIBE TABLE EXTENDED "+qualify(t.Schema, t.Name))
	if err != nil {
		return err
	}
	// A line without a type ends the columns.
	end := slices.IndexFunc(rows, func(row []string) bool { return row[1] == "" })
	if end < 0 {
		end = len(rows)
	}
	view := false
	for _, row := range rows[end:] {
		view = view || row[0] == "Type" && row[1] == "VIEW"
		if match := analyzed.FindStringSubmatch(row[1]); row[0] == "Statistics" && match != nil {
			n, _ := strconv.ParseFloat(match[1], 64) // It is digits.
			t.Rows = max(n, 1)
		}
	}
	for _, row := range rows[:end] {
		native, collation, _ := strings.Cut(row[1], " collate ")
		column := dialect.Column{Name: row[0], Native: row[1], Type: typeOf(native)}
		if column.Type.Kind.Textual() && collation != "" {
			// The planner would move a test of bytes below a view's case-blind grouping.
			column.Note, column.Opaque = collated, view
		}
		t.Columns = append(t.Columns, column)
	}
	return nil
}

var sizedType = regexp.MustCompile(`^(decimal|char|varchar)\((\d+)(?:,(\d+))?\)$`)

func typeOf(native string) dialect.Type {
	if match := sizedType.FindStringSubmatch(native); match != nil {
		size, _ := strconv.Atoi(match[2])
		scale, _ := strconv.Atoi(match[3]) // Only a decimal has one.
		return map[string]dialect.Type{
			"decimal": dialect.DecimalOf(size, scale), "char": {Kind: dialect.Char, Length: size}, "varchar": {Kind: dialect.Text},
		}[match[1]]
	}
	for kind, name := range typeNames {
		if strings.EqualFold(name, native) {
			return dialect.Type{Kind: kind}
		}
	}
	return dialect.Type{Kind: map[string]dialect.Kind{"string": dialect.Text, "tinyint": dialect.Int16}[native]}
}

var statistics = regexp.MustCompile(`Statistics\(sizeInBytes=([\d.]+ [KMGTP]?i?B)(?:, rowCount=([\d.E+]+))?|Statistics\(`)

// estimate asks Spark's planner for a table's rows, and otherwise guesses them from its bytes.
func (c *conn) estimate(ctx context.Context, t *dialect.Table) error {
	const bytesAValue = 5 // about what Parquet stores
	c.listed = c.listed || t.Files == nil
	plan, err := c.texts(ctx, "EXPLAIN COST SELECT * FROM "+qualify(t.Schema, t.Name))
	if err != nil || len(plan) == 0 {
		return err
	}
	// A size that Spark does not know is given in exbibytes, and leaves the rows unknown.
	if match := statistics.FindStringSubmatch(plan[0][0]); match != nil {
		if rows, err := strconv.ParseFloat(match[2], 64); err == nil {
			t.Rows = max(rows, 1)
		} else if bytes, err := humanize.ParseBytes(match[1]); err == nil {
			t.Rows = max(float64(bytes)/float64(bytesAValue*max(len(t.Columns), 1)), 1)
		}
	}
	return nil
}

var splits = regexp.MustCompile(`splits=(\d+)`)

// Cores tells the planner the size of the cluster. Spark cuts a range into a part for each.
func (c *conn) Cores(ctx context.Context) (int, error) {
	plan, err := c.texts(ctx, "EXPLAIN SELECT * FROM range(1)")
	if err != nil || len(plan) == 0 {
		return 0, err
	} else if match := splits.FindStringSubmatch(plan[0][0]); match != nil {
		return strconv.Atoi(match[1])
	}
	return 0, nil
}
