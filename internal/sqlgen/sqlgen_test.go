package sqlgen_test

import (
	"errors"
	"flag"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/jackc/pgx/v5/pgconn"

	"github.com/gamelan-dataflow/gamelan/internal/dbtest"
	"github.com/gamelan-dataflow/gamelan/internal/sqlgen"
	"github.com/gamelan-dataflow/gamelan/rdd"
	"github.com/gamelan-dataflow/gamelan/table"
	_ "github.com/gamelan-dataflow/gamelan/table/mysql"
	_ "github.com/gamelan-dataflow/gamelan/table/postgres"
	_ "github.com/gamelan-dataflow/gamelan/table/sqlite"
)

var (
	queryCount = flag.Uint64("queries", 300, "how many queries to compare")
	firstSeed  = flag.Uint64("seed", 0, "the seed of the first query")
)

const (
	perTables = 50  // seeds in a row that share their tables
	enough    = 300 // queries for their shares to mean something
)

func TestMain(m *testing.M) {
	rdd.Init()
	for _, name := range []string{"GAMELAN_CLUSTER", "GAMELAN_PLATFORM", "GAMELAN_PUSHDOWN", "GAMELAN_SLOTS", "GAMELAN_MEMORY"} {
		os.Unsetenv(name)
	}
	m.Run()
}

func TestSeedsRepeat(t *testing.T) {
	distinct := map[string]bool{}
	for seed := range uint64(200) {
		sql := sqlgen.NewQuery(seed).SQL
		if distinct[sql] = true; sqlgen.NewQuery(seed).SQL != sql {
			t.Fatalf("seed %d gives two queries", seed)
		}
	}
	if len(distinct) < 195 {
		t.Errorf("200 seeds give %d queries", len(distinct))
	}
}

// TestEngine reads the tables from files: in turn CSV, CSV in several partitions,
// and Parquet, whose statistics let the scan pass over rows.
func TestEngine(t *testing.T) {
	compareAll(t, sqlgen.Postgres, func(tables []sqlgen.Table, seed uint64) work {
		w := work{Dir: t.TempDir(), Split: seed%3 == 1, Parquet: seed%3 == 2}
		for _, each := range tables {
			if err := os.WriteFile(filepath.Join(w.Dir, each.Name+".csv"), asCSV(each), 0o600); err != nil {
				t.Fatal(err)
			}
		}
		return w
	})
}

func TestPushdown(t *testing.T) {
	for _, kind := range dbtest.Kinds {
		t.Run(string(kind), func(t *testing.T) {
			db, dialect := dbtest.Foreign(t, kind), sqlgen.Dialect(kind)
			if kind == dbtest.Postgres {
				db.Exec(t, "SET timezone = 'UTC'; SET standard_conforming_strings = on") // only for loading
			}
			pushed := compareAll(t, dialect, func(tables []sqlgen.Table, _ uint64) work {
				for _, each := range tables {
					db.Exec(t, each.Script(dialect))
				}
				return work{URL: db.URL}
			})
			t.Logf("%6d ran wholly in the database", pushed)
			if *queryCount >= enough && pushed < *queryCount/10 {
				t.Error("too few queries reach the dialect")
			}
		})
	}
}

// Outcomes of a query, other than a difference.
const (
	sameRows   = "same rows"
	noRows     = "no rows on both sides"
	bothFail   = "both fail"
	eitherWay  = "one fails, as the order of evaluation allows"
	notPlanned = "refused by name"
)

// compareAll runs the queries on PostgreSQL and on the tables that load makes. It
// returns how many were pushed down whole.
func compareAll(t *testing.T, values sqlgen.Dialect, load func(tables []sqlgen.Table, seed uint64) work) (pushed uint64) {
	reference := dbtest.New(t, dbtest.Postgres)
	reference.Exec(t, "SET jit = off")
	outcomes, differences := map[string]uint64{}, 0
	for seed, end := *firstSeed, *firstSeed+*queryCount; seed < end; {
		tables := sqlgen.Tables(seed / perTables)
		for i := range tables {
			tables[i] = tables[i].Within(values)
			reference.Exec(t, tables[i].Script(sqlgen.Postgres))
		}
		w := load(tables, seed/perTables)
		w.First, w.End = seed, min(end, (seed/perTables+1)*perTables)
		answers, err := answerAll.Run(t.Context(), w, rdd.Pushdown("always"))
		if err != nil {
			t.Fatalf("seeds %d to %d: %v", w.First, w.End-1, err)
		}
		for _, got := range answers {
			query := sqlgen.NewQuery(seed)
			outcome, err := judge(reference, query, got)
			if err != nil {
				t.Errorf("-seed %d -queries 1: %v\n%s", seed, err, query.SQL)
				if differences++; differences == 25 {
					t.FailNow()
				}
			} else {
				outcomes[outcome]++
			}
			if seed++; got.Pushed {
				pushed++
			}
		}
	}
	for _, outcome := range slices.Sorted(maps.Keys(outcomes)) {
		t.Logf("%6d %s", outcomes[outcome], outcome)
	}
	for outcome, percent := range map[string]uint64{noRows: 40, bothFail: 8, eitherWay: 2, notPlanned: 2} {
		if *queryCount >= enough && outcomes[outcome]*100 > percent**queryCount {
			t.Errorf("over %d%% of the queries test little: %s", percent, outcome)
		}
	}
	return pushed
}

// judge returns the outcome of a query, or how the answer differs from PostgreSQL's.
func judge(reference *dbtest.DB, query sqlgen.Query, got answer) (string, error) {
	fails := func(statement string) bool {
		_, err := reference.Query(statement)
		return isDataError(err)
	}
	want, err := reference.Query(query.SQL)
	switch {
	case err != nil && !isDataError(err):
		return "", fmt.Errorf("the query is not valid: %w", err)
	case strings.HasSuffix(got.Err, "is not supported; write it as a join"):
		return notPlanned, nil
	case got.Err != "" && !dataErrors.MatchString(got.Err):
		return "", fmt.Errorf("got the error %s", got.Err)
	case err != nil && got.Err != "":
		return bothFail, nil
	case err == nil && got.Err == "" && len(want.Rows) == 0:
		return noRows, difference(query, want, got)
	case err == nil && got.Err == "":
		return sameRows, difference(query, want, got)
	case slices.ContainsFunc(query.Witnesses, fails):
		return eitherWay, nil
	case err != nil && fails("EXPLAIN "+query.SQL):
		return eitherWay, nil // PostgreSQL folds a constant even if no row needs it
	case err != nil:
		return "", fmt.Errorf("got rows, but PostgreSQL fails: %w", err)
	}
	return "", fmt.Errorf("PostgreSQL has %d rows, but got the error %s", len(want.Rows), got.Err)
}

// isDataError reports whether PostgreSQL failed for a value or for a subquery's rows.
func isDataError(err error) bool {
	var failure *pgconn.PgError
	return errors.As(err, &failure) && (strings.HasPrefix(failure.Code, "22") || failure.Code == "21000")
}

// work is some seeds, and where their tables are.
type work struct {
	First, End     uint64
	URL, Dir       string
	Split, Parquet bool
}

// answer is a query's rows as CSV, or its error.
type answer struct {
	CSV, Err string
	Schema   table.Schema
	Pushed   bool // the whole query is one statement
}

var answerAll = rdd.Define("sqlgen", func(c *rdd.Context, w work) ([]answer, error) {
	tables := table.Tables{}
	for _, each := range sqlgen.Tables(0) {
		t, err := w.open(c, each.Name)
		if err != nil {
			return nil, err
		}
		tables[each.Name] = t
	}
	var answers []answer
	for seed := w.First; seed < w.End; seed++ {
		result := table.SQL(c, sqlgen.NewQuery(seed).SQL, tables)
		var text strings.Builder
		if err := result.Print(&text, table.CSV); err != nil {
			answers = append(answers, answer{Err: err.Error()})
			continue
		}
		schema, err := result.Schema()
		if err != nil {
			return nil, err
		}
		plan, err := result.Explain()
		if err != nil {
			return nil, err
		}
		answers = append(answers, answer{CSV: text.String(), Schema: schema, Pushed: w.URL != "" && strings.HasPrefix(plan, "scan ")})
	}
	return answers, nil
})

func (w work) open(c *rdd.Context, name string) (table.Table, error) {
	if w.URL != "" {
		return table.Open(c, w.URL).Table(name), nil
	}
	schema, err := table.ParseSchema(strings.ReplaceAll(sqlgen.Schema(sqlgen.Postgres), " NOT NULL", ""))
	if err != nil {
		return table.Table{}, err
	}
	options := []rdd.ReadOption{table.WithSchema(schema), rdd.NoHeader()}
	if w.Split {
		options = append(options, rdd.SplitSize(700))
	}
	path := filepath.Join(w.Dir, name)
	t := table.ReadCSV(c, path+".csv", options...)
	if !w.Parquet {
		return t, nil
	}
	if err := t.WriteParquet(path); err != nil {
		return t, err
	}
	return table.ReadParquet(c, path, table.WithSchema(schema)), nil
}

func asCSV(t sqlgen.Table) []byte {
	var text []byte
	for _, row := range t.Rows {
		for _, value := range row {
			if value != sqlgen.Null {
				text = fmt.Appendf(text, `"%s"`, strings.ReplaceAll(value, `"`, `""`))
			}
			text = append(text, ',')
		}
		text[len(text)-1] = '\n'
	}
	return text
}
