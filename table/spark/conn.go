package spark

import (
	"context"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/gamelan-dataflow/gamelan/internal/sparkconnect"
	"github.com/gamelan-dataflow/gamelan/table/dialect"
)

// settings are those of each session, whatever the server's own.
var settings = map[string]string{
	"spark.sql.ansi.enabled":                         "true",
	"spark.sql.session.timeZone":                     "UTC",
	"spark.sql.timestampType":                        "TIMESTAMP_LTZ",
	"spark.sql.decimalOperations.allowPrecisionLoss": "false",
	"spark.sql.storeAssignmentPolicy":                "ANSI",
	"spark.sql.crossJoin.enabled":                    "true",
	"spark.sql.sources.partitionOverwriteMode":       "STATIC",

	// Names and values stay what they are. In the legacy mode, Spark 4.1 binds no parameter.
	"spark.sql.variable.substitute":                        "false",
	"spark.sql.parser.escapedStringLiterals":               "false",
	"spark.sql.parser.quotedRegexColumnNames":              "false",
	"spark.sql.legacy.parameterSubstitution.constantsOnly": "false",

	// An expression meets no row that its guard keeps from it, and overflows where it was written to.
	"spark.sql.subexpressionElimination.skipForShortcutExpr": "true",
	"spark.sql.optimizer.excludedRules": "org.apache.spark.sql.catalyst.optimizer.ReorderAssociativeOperator," +
		"org.apache.spark.sql.catalyst.optimizer.RemoveRedundantAliases", // In Spark 4.1 it breaks the plans of some nested unions.

	// A file that cannot be read is an error, and no shorter result.
	"spark.sql.files.ignoreCorruptFiles":         "false",
	"spark.sql.files.ignoreMissingFiles":         "false",
	"spark.sql.csv.parser.columnPruning.enabled": "false",

	// Hive's text would lose a value's line ends.
	"spark.sql.legacy.createHiveTableByDefault":   "false",
	"spark.sql.parquet.outputTimestampType":       "TIMESTAMP_MICROS",
	"spark.sql.parquet.datetimeRebaseModeInWrite": "CORRECTED",
	"spark.sql.execution.arrow.useLargeVarTypes":  "false",
	// A top-n would make room for all of a large n at once.
	"spark.sql.execution.topKSortFallbackThreshold": "1000000",
}

type conn struct {
	session *sparkconnect.Session
	listed  bool // the session may have listed the files of a catalog's table
}

func (spark) Connect(ctx context.Context, url, dir string) (dialect.Conn, error) {
	address, err := sparkconnect.Parse(url)
	if err != nil {
		return nil, err
	}
	session, err := sparkconnect.Open(ctx, address, dir, settings)
	if err != nil {
		return nil, err
	}
	return &conn{session: session}, nil
}

func (c *conn) Close() error { return c.session.Close() }

// advice is the end of a message, with settings that the session does not let users change.
var advice = regexp.MustCompile(`( Use .try_\w+.| If necessary set| Correct the value as per| SQLSTATE:).*`)

// fault words an error of the server's as the engine would, and marks one that may pass.
func fault(err error) error {
	refusal, ok := errors.AsType[*sparkconnect.Error](err)
	if !ok {
		return err
	}
	message := advice.ReplaceAllString(refusal.Message, "")
	if refusal.Cause != "" {
		message = strings.TrimSpace(message) + " " + advice.ReplaceAllString(refusal.Cause, "")
	}
	switch {
	case refusal.Lost:
		return dialect.Transient(fmt.Errorf("the connection was lost: %w", err))
	case refusal.State == "22012":
		message = "division by zero: " + message
	case refusal.State == "22003":
		message = "a value is out of range: " + message
	case refusal.State == "22018":
		message = "invalid input syntax, or a value out of range: " + message
	}
	return &sparkconnect.Error{Message: message, Class: refusal.Class, State: refusal.State}
}

// texts returns all of a small result, with NULL as "".
func (c *conn) texts(ctx context.Context, sql string, args ...string) ([][]string, error) {
	found, err := c.session.Texts(ctx, sql, args...)
	rows := make([][]string, len(found))
	for i, row := range found {
		rows[i] = make([]string, len(row))
		for j, field := range row {
			if field != nil {
				rows[i][j] = *field
			}
		}
	}
	return rows, fault(err)
}

// freshen comes before queries, and before the views that they need. A session lists
// a table's files once, and would then miss all that others write. To refresh the
// table instead would empty its cache for all users.
func (c *conn) freshen(ctx context.Context, queries ...dialect.Query) error {
	listed, stale := c.listed, false
	for _, q := range queries {
		// The planner's questions do not name a catalog's tables, and can do with an old list.
		inCatalog := slices.ContainsFunc(q.Uses, func(use dialect.Use) bool { return use.Table.Files == nil })
		c.listed, stale = c.listed || inCatalog || len(q.Uses) == 0, stale || listed && inCatalog
	}
	if !stale {
		return nil
	}
	return fault(c.session.Renew(ctx))
}

// Read has no snapshot: each statement sees what its tables' formats give it.
func (c *conn) Read(ctx context.Context, _ string, queries []dialect.Query) error {
	if err := c.freshen(ctx, queries...); err != nil {
		return err
	}
	for _, q := range queries {
		rows, err := c.prepare(ctx, q)
		if err == nil {
			err = c.session.Query(ctx, rows, func(b arrow.RecordBatch) error { return deliver(b, q) })
		}
		if err != nil {
			return fault(err)
		}
	}
	return nil
}

// prepare names the files that a query reads, and returns its rows.
func (c *conn) prepare(ctx context.Context, q dialect.Query) (*sparkconnect.Relation, error) {
	for _, use := range q.Uses {
		if use.Table.Files != nil {
			if err := c.view(ctx, use.Table); err != nil {
				return nil, err
			}
		}
	}
	args := make([]string, len(q.Args))
	for i, arg := range q.Args {
		args[i] = arg.(string)
	}
	return sparkconnect.SQL(q.SQL, args...), nil
}
