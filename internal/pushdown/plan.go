package pushdown

import (
	"context"
	"fmt"
	"strings"

	"github.com/gamelan-dataflow/gamelan/internal/batch"
	"github.com/gamelan-dataflow/gamelan/internal/bridge"
	"github.com/gamelan-dataflow/gamelan/internal/database"
	"github.com/gamelan-dataflow/gamelan/internal/graph"
	"github.com/gamelan-dataflow/gamelan/internal/rel"
	"github.com/gamelan-dataflow/gamelan/internal/rewrite"
	"github.com/gamelan-dataflow/gamelan/rdd"
)

// Plan is a plan in which scans of statements stand for what databases compute.
type Plan struct {
	Root rel.Node
	by   *splitter
}

// choice is what the driver has decided of one operator, as the journal holds it.
type choice struct {
	Kept  string // why the engine runs it, though a database could
	Keyed bool   // it ends a statement that takes the keys of the join above

	// Of its rows or, if it ends a statement, of that.
	Forecast database.Forecast
}

// Split gives databases their parts of an optimized plan. No statement is sent
// until a task wants rows, though the driver may ask for estimates.
func Split(c *rdd.Context, root rel.Node) (*Plan, error) {
	run, sizes := bridge.Run(c), &rewrite.Estimator{}
	s, nodes := newSplitter(run, sizes), inputsFirst(root)
	if readsDatabase(nodes) {
		found, err := newSurvey(run, root, sizes)
		if err != nil {
			return nil, err
		}
		choices, err := rdd.Once(c, func(ctx context.Context) ([]choice, error) { return found.choose(ctx), nil })
		if err != nil {
			return nil, err
		} else if len(choices) != len(nodes) {
			return nil, fmt.Errorf("the query has %d operators, and had %d on the driver; a job may depend only on its arguments, actions and Once", len(nodes), len(choices))
		}
		s.choices, s.witness = map[rel.Node]*placed{}, found.witness()
		for i, n := range nodes {
			if s.choices[n] = (&placed{choice: choices[i]}); choices[i].Keyed {
				s.choices[n].keys = found.spots[i].keys
			}
		}
	}
	plan, err := s.split(root)
	return &Plan{plan, s}, err
}

// placed is a choice, in the process that follows it.
type placed struct {
	choice
	keys *joinKeys // if it is Keyed
}

// Whole returns a plan as one statement without ranges, whose columns are the
// plan's, if a database may compute all of it.
func Whole(c *rdd.Context, root rel.Node) (*database.Statement, bool) {
	s := newSplitter(bridge.Run(c), &rewrite.Estimator{})
	_, p := s.visit(root, rel.SetOf(root.Columns()))
	if p == nil || len(p.later) > 0 || s.err != nil || s.mode == "never" || len(root.Columns()) == 0 {
		return nil, false
	}
	statement := &database.Statement{Partitions: 1, Estimate: s.sizes.Stats(root, root.Columns())}
	var values []value
	for _, c := range root.Columns() {
		values, statement.Columns = append(values, p.values[c.ID]), append(statement.Columns, database.Column{Field: c.Field})
	}
	statement.Queries = append(statement.Queries, s.spelled(p.query, values))
	p.db.NewReading().Add(statement)
	return statement, true
}

func inputsFirst(n rel.Node) (nodes []rel.Node) {
	var add func(rel.Node)
	add = func(n rel.Node) {
		for _, input := range n.Inputs() {
			add(input)
		}
		nodes = append(nodes, n)
	}
	add(n)
	return nodes
}

func readsDatabase(nodes []rel.Node) bool {
	for _, n := range nodes {
		if tableOf(n) != nil {
			return true
		}
	}
	return false
}

// Lowered is told which node of the graph gives the rows of one of Root's operators.
// It passes the planner's estimate on, and has the real rows remembered.
func (p *Plan) Lowered(n rel.Node, node *graph.Node[batch.Batch]) {
	var forecast database.Forecast
	if statement := statementOf(n); statement != nil {
		forecast = statement.Forecast
	} else if origin := p.by.origins[n]; p.by.choices[origin] != nil {
		if forecast = p.by.choices[origin].Forecast; p.by.witness != nil {
			p.by.witness.watch(origin, node)
		}
	}
	if forecast.Basis != "" && !node.Hinted {
		node.Operator.Rows, node.Basis = int64(min(forecast.Rows, 1<<60)), forecast.Basis
	}
}

func statementOf(n rel.Node) *database.Statement {
	if scan, ok := n.(*rel.Scan); ok {
		statement, _ := scan.Source.(*database.Statement)
		return statement
	}
	return nil
}

// Explain spells the operators, and then the statements.
func (p *Plan) Explain() string {
	var text strings.Builder
	text.WriteString(rel.Explain(p.Root))
	rel.Walk(p.Root, func(n rel.Node) bool {
		if s := statementOf(n); s != nil {
			r := s.Report()
			fmt.Fprintf(&text, "to send to %s:\n%s", r.Database, r.Details())
			if s.Keys != nil {
				fmt.Fprintf(&text, "  to be filtered by the join's keys for %s\n", s.Keys.On)
			}
		}
		return true
	})
	return text.String()
}
