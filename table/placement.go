package table

import (
	"fmt"

	"github.com/gamelan-dataflow/gamelan/internal/rel"
	"github.com/gamelan-dataflow/gamelan/internal/rewrite"
)

// Pin returns the same rows, computed on the given platform: "sql" for the
// database that holds the tables, and "local" or "cluster" for the engine, to
// which a database then only sends columns. The pin covers every operator behind
// the table, as far back as another pin. If it cannot be met, an action fails and
// says why.
//
// No later filter or join is moved in among the pinned operators.
func (t Table) Pin(platform string) Table {
	return t.then(func(*scope) (rel.Node, []string, error) {
		if platform != "sql" && !rel.InEngine(platform) {
			return nil, nil, fmt.Errorf(`a table is pinned to "sql", "local" or "cluster", not %.40q`, platform)
		}
		return t.view(platform, 0)
	})
}

// ExpectRows returns the same rows, and tells the planner about how many there
// are. That steers the order of joins and what a database is given, and a wrong
// figure costs only time.
//
// Unless the table is a source as it was opened, no later filter or join is moved
// in among its operators.
func (t Table) ExpectRows(n int64) Table {
	return t.then(func(*scope) (rel.Node, []string, error) {
		if n < 0 {
			return nil, nil, fmt.Errorf("a table cannot have %d rows", n)
		}
		rows := float64(max(n, 1))
		if scan, ok := t.plan.(*rel.Scan); ok {
			if _, isView := scan.Source.(*rel.View); !isView {
				return rewrite.Expecting(scan, rows), t.aliases, nil
			}
		}
		return t.view("", rows)
	})
}

func (t Table) view(pin string, rows float64) (rel.Node, []string, error) {
	view, err := rewrite.NewView(t.plan, pin, rows)
	if err != nil {
		return nil, nil, err
	}
	return scanOf(t.c, view).plan, t.aliases, nil
}
