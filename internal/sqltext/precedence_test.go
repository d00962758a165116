package sqltext_test

import (
	"flag"
	"math/rand/v2"
	"strings"
	"testing"

	"github.com/gamelan-dataflow/gamelan/internal/dbtest"
	"github.com/gamelan-dataflow/gamelan/internal/eval"
	"github.com/gamelan-dataflow/gamelan/internal/rel"
	"github.com/gamelan-dataflow/gamelan/internal/scalar"
	"github.com/gamelan-dataflow/gamelan/internal/sqltext"
)

var expressions = flag.Int("expressions", 1500, "how many expressions TestPrecedence tries")

// grammar has the forms of a boolean (B), a number (N) and a text (T), without
// the brackets that would keep their parts together. The first is the leaves.
var grammar = map[rune][]string{
	'B': {
		"true,false,null::bool", "B and B", "B or B", "not B", "B = B", "B < B", "N <> N", "N >= N", "T = T", "B is null", "N is not null",
		"B isnull", "N notnull", "B is true", "B is false", "B is not true", "B is unknown", "B is distinct from B", "N is not distinct from N",
		"N between N and N", "B not between B and B", "N between symmetric N and N", "N in (N, N)", "B in (B)", "B not in (B, B)",
		"T like T", "T not ilike T", "T like T escape '!'", "T ~ T", "N::bool", "case when B then B else B end",
	},
	'N': {"1,2,3,7,null::int", "N + N", "N - N", "N * N", "N / N", "N % N", "- N", "+ N", "B::int", "length(T)", "position(T in T)"},
	'T': {"'a'::text,'1'::text,'t'::text", "T || T", "N || T", "T || N", "T || B", "N::text", "trim(T from T)", "substring(T from N for N)"},
}

func derive(random *rand.Rand, symbol rune, depth int) string {
	forms := grammar[symbol]
	if depth == 0 || random.IntN(4) == 0 {
		leaves := strings.Split(forms[0], ",")
		return leaves[random.IntN(len(leaves))]
	}
	var text strings.Builder
	for _, r := range forms[1+random.IntN(len(forms)-1)] {
		if grammar[r] == nil {
			text.WriteRune(r)
		} else {
			text.WriteString(derive(random, r, depth-1))
		}
	}
	return text.String()
}

// TestPrecedence checks that the parser, whose grammar is not PostgreSQL's own,
// groups operators as that does.
func TestPrecedence(t *testing.T) {
	db := dbtest.New(t, dbtest.Postgres)
	random := rand.New(rand.NewPCG(3, 4))
	compared := 0
	for range *expressions {
		query := "select " + derive(random, 'B', 3)
		want, err := db.Query(query)
		if err != nil {
			continue
		}
		plan, err := sqltext.Plan(query, nil, nil)
		if err != nil {
			t.Errorf("%s\n%v", query, err)
			continue
		}
		v, err := eval.Constant(plan.(*rel.Project).Exprs[0])
		if err != nil {
			continue // which operands go unevaluated is not defined
		}
		compared++
		if got, want := string(scalar.Append(nil, v)), want.Rows[0][0]; got != want.String || v.Null == want.Valid {
			t.Errorf("%s\ngot %q, want %q", query, got, want.String)
		}
	}
	if compared < *expressions/3 {
		t.Errorf("only %d expressions were compared", compared)
	}
}
