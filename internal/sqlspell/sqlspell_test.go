package sqlspell_test

import (
	"testing"

	"github.com/gamelan-dataflow/gamelan/internal/sqlspell"
	"github.com/gamelan-dataflow/gamelan/table/dialect"
)

func TestPatternsKeepTheirMeaning(t *testing.T) {
	glob := sqlspell.Patterns{Run: "*", One: "?", Special: "*?[", Before: "[", After: "]"}
	like := func(pattern *dialect.Value) dialect.Call {
		return dialect.Call{Func: "like", Args: []dialect.Expr{{SQL: "x"}, {Const: pattern}}}
	}
	for pattern, want := range map[string]string{"": "", "a%_é": "a*?é", `\%\_\a`: "%_a", `\\%`: `\*`, `*\?[]`: "[*][?][[]]"} {
		if got, ok := glob.Of(like(&dialect.Value{Text: pattern})); !ok || got != want {
			t.Errorf("%q gives %q, %v; want %q", pattern, got, ok, want)
		}
	}
	for _, pattern := range []*dialect.Value{nil, {Null: true}, {Text: `a\`}, {Text: `\\\`}} {
		if got, ok := glob.Of(like(pattern)); ok {
			t.Errorf("%v gives %q", pattern, got)
		}
	}
}
