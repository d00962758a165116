package sqlgen_test

import (
	"math/rand/v2"
	"strconv"
	"strings"
	"testing"

	"github.com/gamelan-dataflow/gamelan/internal/dbtest"
	"github.com/gamelan-dataflow/gamelan/internal/sqlgen"
	"github.com/gamelan-dataflow/gamelan/rdd"
	"github.com/gamelan-dataflow/gamelan/table"
)

// scattered is some seeds, and two databases that have the same tables.
type scattered struct {
	First, End uint64
	URLs       [2]string
}

type placedAnswer struct {
	Answer answer
	Plan   string
}

// answerScattered takes each table from either database or from the engine, and lies
// about its size, so that operators and key filters fall anywhere.
var answerScattered = rdd.Define("scattered", func(c *rdd.Context, w scattered) (answers []placedAnswer, _ error) {
	homes := map[string][]table.Table{}
	for _, each := range sqlgen.Tables(0) {
		first := table.Open(c, w.URLs[0]).Table(each.Name)
		homes[each.Name] = []table.Table{first, first, first, table.Open(c, w.URLs[1]).Table(each.Name), first.Cache(), first.Pin("local")}
	}
	for seed := w.First; seed < w.End; seed++ {
		random, tables := rand.New(rand.NewPCG(seed, 7)), table.Tables{}
		for _, each := range sqlgen.Tables(0) {
			home := homes[each.Name]
			tables[each.Name] = home[random.IntN(len(home))].ExpectRows([]int64{1, 1000, 100_000}[random.IntN(3)])
		}
		result := table.SQL(c, sqlgen.NewQuery(seed).SQL, tables)
		plan, _ := result.Explain() // Print reports the same mistakes.
		var text strings.Builder
		if err := result.Print(&text, table.CSV); err != nil {
			answers = append(answers, placedAnswer{answer{Err: err.Error()}, plan})
			continue
		}
		schema, err := result.Schema()
		if err != nil {
			return nil, err
		}
		answers = append(answers, placedAnswer{answer{CSV: text.String(), Schema: schema}, plan})
	}
	return answers, nil
})

func TestRandomPlacementsChangeNoAnswer(t *testing.T) {
	for i, kind := range dbtest.Kinds {
		t.Run(string(kind), func(t *testing.T) {
			reference, dbs := dbtest.New(t, dbtest.Postgres), []*dbtest.DB{dbtest.New(t, kind), dbtest.New(t, kind)}
			reference.Exec(t, "SET jit = off")
			count, kept, keyed := *queryCount/2, 0, 0
			first := *firstSeed + uint64(i)*count
			for seed := first; seed < first+count; {
				for _, each := range sqlgen.Tables(seed / perTables) {
					each = each.Within(sqlgen.Dialect(kind))
					reference.Exec(t, each.Script(sqlgen.Postgres))
					for _, db := range dbs {
						db.Exec(t, each.Script(sqlgen.Dialect(kind)))
					}
				}
				answers, err := answerScattered.Run(t.Context(), scattered{seed, min(first+count, (seed/perTables+1)*perTables), [2]string{dbs[0].URL, dbs[1].URL}})
				if err != nil {
					t.Fatal(err)
				}
				for _, got := range answers {
					query := sqlgen.NewQuery(seed)
					if _, err := judge(reference, query, got.Answer); err != nil {
						t.Errorf("seed %d: %v\n%s\n%s", seed, err, query.SQL, got.Plan)
					}
					seed, kept, keyed = seed+1, kept+strings.Count(got.Plan, "with it here"), keyed+strings.Count(got.Plan, "by the join's keys")
				}
			}
			t.Logf("%d operators were kept for their price, and %d statements took keys", kept, keyed)
			if *queryCount >= enough && (kept == 0 || keyed == 0) {
				t.Error("the placements vary too little")
			}
		})
	}
}

type keyedCount struct {
	Condition string
	Count     int64
	Keyed     bool
}

// countByKeys joins a table to a copy in the engine, by each of its columns in turn.
var countByKeys = rdd.Define("keys", func(c *rdd.Context, url string) (counts []keyedCount, _ error) {
	whole := table.Open(c, url).Table(sqlgen.Tables(0)[0].Name)
	copied := whole.Cache()
	schema, err := whole.Schema()
	if err != nil {
		return nil, err
	}
	for _, name := range schema.Names() {
		for _, equals := range []string{"=", "is not distinct from"} {
			condition := "a." + name + " " + equals + " b." + name
			joined := table.SQL(c, "select 1 from a join b on "+condition, table.Tables{"a": copied.ExpectRows(1), "b": whole.ExpectRows(200_000)})
			plan, _ := joined.Explain() // Count reports the same mistakes.
			count, err := joined.Count()
			if err != nil {
				return nil, err
			}
			counts = append(counts, keyedCount{condition, count, strings.Contains(plan, "by the join's keys")})
		}
	}
	return counts, nil
})

func TestKeysOfEveryTypeFindTheirRows(t *testing.T) {
	for _, kind := range dbtest.Kinds {
		t.Run(string(kind), func(t *testing.T) {
			reference, db := dbtest.New(t, dbtest.Postgres), dbtest.New(t, kind)
			var keyed []string
			for seed := range uint64(2) {
				each := sqlgen.Tables(seed)[0].Within(sqlgen.Dialect(kind))
				reference.Exec(t, each.Script(sqlgen.Postgres))
				db.Exec(t, each.Script(sqlgen.Dialect(kind)))
				counts, err := countByKeys.Run(t.Context(), db.URL)
				if err != nil {
					t.Fatal(err)
				}
				for _, got := range counts {
					want := reference.Rows(t, "select count(*) from "+each.Name+" a join "+each.Name+" b on "+got.Condition)[0]
					if strconv.FormatInt(got.Count, 10) != want {
						t.Errorf("seed %d, %s: %d rows, want %s", seed, got.Condition, got.Count, want)
					}
					if got.Keyed && seed == 0 {
						keyed = append(keyed, got.Condition)
					}
				}
			}
			if t.Log(keyed); len(keyed) < 10 {
				t.Error("too few joins sent their keys")
			}
		})
	}
}
