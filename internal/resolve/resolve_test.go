package resolve_test

import (
	"math"
	"testing"

	"github.com/gamelan-dataflow/gamelan/internal/rel"
	"github.com/gamelan-dataflow/gamelan/internal/resolve"
)

// The tests of package sqltext compare this package's types with PostgreSQL's.
// These cover what only the Go builder reaches: constants that have a type.

func column(t rel.Type) rel.Expr { return rel.NewColumn(rel.Field{Name: "x", Type: t}) }

func whole(n int64) rel.Expr { return rel.Const{Value: rel.IntValue(n)} }

func text(s string) rel.Expr { return rel.Const{Value: rel.TextValue(s)} }

func float(f float64) rel.Expr {
	return rel.Const{Value: rel.Value{Type: rel.Float64.Type(), Float: f}}
}

func TestColumnIsNotCastForAnExactConstant(t *testing.T) {
	for _, c := range []struct {
		column   rel.Type
		constant rel.Expr
		want     [2]rel.Type
	}{
		{rel.Int16.Type(), whole(math.MinInt16), [2]rel.Type{rel.Int16.Type(), rel.Int16.Type()}},
		{rel.Int16.Type(), whole(math.MaxInt16 + 1), [2]rel.Type{rel.Int16.Type(), rel.Int64.Type()}},
		{rel.Int64.Type(), float(1 << 53), [2]rel.Type{rel.Float64.Type(), rel.Float64.Type()}},
		{rel.DecimalType(4, 2), whole(99), [2]rel.Type{rel.DecimalType(4, 2), rel.DecimalType(4, 2)}},
		{rel.DecimalType(4, 2), whole(100), [2]rel.Type{rel.DecimalType(4, 2), rel.DecimalType(3, 0)}},
		{rel.Float32.Type(), float(0.5), [2]rel.Type{rel.Float32.Type(), rel.Float32.Type()}},
		{rel.Float32.Type(), float(0.1), [2]rel.Type{rel.Float64.Type(), rel.Float64.Type()}},
		{rel.CharType(3), text("ab"), [2]rel.Type{rel.CharType(3), rel.CharType(3)}},
		{rel.CharType(3), text("ab "), [2]rel.Type{rel.Text.Type(), rel.Text.Type()}},
	} {
		e, err := resolve.Call("<", column(c.column), c.constant)
		if err != nil {
			t.Fatal(err)
		}
		args := e.(*rel.Call).Args
		if got := [2]rel.Type{args[0].ResultType(), args[1].ResultType()}; got != c.want {
			t.Errorf("%s < %s compares %v, want %v", c.column, rel.Format(c.constant), got, c.want)
		}
	}
}

func TestFormsWithoutSyntax(t *testing.T) {
	x := column(rel.Int32.Type())
	for _, c := range []struct {
		name string
		args []rel.Expr
		want string
	}{
		{"between", []rel.Expr{x, whole(1), whole(2)}, "x >= 1 and x <= 2"},
		{"between", []rel.Expr{x, whole(1), text("a")}, "operator does not exist: integer <= text; a cast may be needed"},
		{"in", []rel.Expr{x}, "x in ()"},
		{"and", nil, "true"},
		{"or", nil, "false"},
		{"+", []rel.Expr{column(rel.Date.Type()), whole(1)}, "x + 1"},
		{"nope", nil, "the function nope is not supported"},
	} {
		e, err := resolve.Call(c.name, c.args...)
		if err != nil && err.Error() != c.want || err == nil && rel.Format(e) != c.want {
			t.Errorf("%s: got %v, %v; want %s", c.name, e, err, c.want)
		}
	}
}

// TestAnyArguments gives each function every list of up to two kinds. It must
// refuse them, or leave no type unknown.
func TestAnyArguments(t *testing.T) {
	values := []rel.Expr{rel.Const{Value: rel.Value{Text: "1"}}, rel.Const{Value: rel.Value{Null: true}}}
	for k := rel.Bool; k <= rel.Interval; k++ {
		values = append(values, column(k.Type()))
	}
	lists := [][]rel.Expr{nil}
	for _, a := range values {
		lists = append(lists, []rel.Expr{a})
		for _, b := range values {
			lists = append(lists, []rel.Expr{a, b})
		}
	}
	for _, name := range append(resolve.Names(), "+", "-", "*", "/", "%", "^", "||", "=", "~*", "is null", "is true") {
		for _, args := range lists {
			e, err := resolve.Call(name, args...)
			if resolve.IsAggregate(name) || resolve.IsWindow(name) {
				var agg rel.Agg
				agg, err = resolve.Agg(name, args...)
				e = &rel.Call{Args: agg.Args, Type: agg.Output.Type}
			}
			if err != nil {
				continue
			}
			rel.WalkExpr(e, func(part rel.Expr) bool {
				if part.ResultType().Kind == rel.Unknown {
					t.Errorf("%s%v leaves a type unknown", name, args)
				}
				return true
			})
		}
	}
}
