package table

import (
	"fmt"
	"math"
	"slices"
	"strings"

	"github.com/gamelan-dataflow/gamelan/internal/rel"
	"github.com/gamelan-dataflow/gamelan/internal/resolve"
	"github.com/gamelan-dataflow/gamelan/internal/tablerow"
)

// Expr is an expression, with the meaning that it has in SQL. It belongs to no
// table: the transformation that is given it finds its columns and checks its
// types. It never changes, so it may be kept in a package-level variable.
//
// An operand of type any is an Expr, or a Go value that stands for [Lit] of it.
type Expr struct {
	name   string // of the column that it makes, or ""
	column string // if it has no name, the column after which it is named
	bind   func(*scope) (rel.Expr, error)

	size, depth int
	aggregate   *aggregate // if it is a call of one
	using       []string   // if it is a result of Using
}

// Limits on an expression, which doubles whenever it is combined with itself.
const (
	maxExprSize  = 1 << 20
	maxExprDepth = 1000
)

// composite returns an expression that is made of others.
func composite(name string, parts []Expr, bind func(*scope) (rel.Expr, error)) Expr {
	e := Expr{name: name, bind: bind}
	for _, part := range parts {
		e.size, e.depth = e.size+part.size+1, max(e.depth, part.depth+1)
	}
	if e.size > maxExprSize || e.depth > maxExprDepth {
		tooLarge := failed(fmt.Errorf("an expression may have %d parts, nested %d deep; And, Or and In take lists", maxExprSize, maxExprDepth))
		e.size, e.bind = min(e.size, maxExprSize+1), tooLarge.bind
	}
	return e
}

func failed(err error) Expr {
	return Expr{bind: func(*scope) (rel.Expr, error) { return nil, err }}
}

// Col is the column of exactly this name. If there is none, "alias.name" is the
// column of the table to which [Table.As] gave that alias.
func Col(name string) Expr {
	return Expr{column: name, bind: func(s *scope) (rel.Expr, error) { return s.column(name) }}
}

// Lit is a constant: nil for NULL, or a value of any type that a struct's field
// may have (see [FromDataset]). As in SQL, a string takes its type from its
// context, so that "2024-01-31" can be compared with a date, and an int is an
// integer if it fits one.
func Lit(value any) Expr {
	if e, ok := value.(Expr); ok {
		return e
	}
	v, err := valueOf(value)
	if err != nil {
		return failed(err)
	}
	return Expr{bind: func(*scope) (rel.Expr, error) { return resolve.Constant(v), nil }}
}

func valueOf(value any) (rel.Value, error) {
	if value == nil {
		return rel.Value{Null: true}, nil
	}
	v, err := tablerow.Value(value)
	if n, ok := value.(int); ok && n >= math.MinInt32 && n <= math.MaxInt32 {
		v.Type = rel.Int32.Type()
	} else if v.Type.Kind == rel.Text {
		v.Type = rel.Unknown.Type()
	}
	return v, err
}

func operands(values []any) []Expr {
	exprs := make([]Expr, len(values))
	for i, value := range values {
		exprs[i] = Lit(value)
	}
	return exprs
}

// Call applies any function or operator that SQL text has, by its name:
// Call("lower", Col("name")), Call("extract", "year", Col("day")) or
// Call("stddev", Col("price")).
func Call(name string, args ...any) Expr {
	name = strings.ToLower(name)
	if resolve.IsAggregate(name) || resolve.IsWindow(name) {
		return aggregate{name: name, args: operands(args)}.expr()
	}
	return apply(name, operands(args)...).As(name)
}

func apply(name string, args ...Expr) Expr {
	return composite("", args, func(s *scope) (rel.Expr, error) {
		bound, err := s.bindAll(args)
		if err != nil {
			return nil, err
		}
		return resolve.Call(name, bound...)
	})
}

// As names the column that the expression makes. Without it, that is named
// after the column or the function, or else "?column?".
func (e Expr) As(name string) Expr {
	if e.name = name; name == "" {
		return failed(errEmptyName)
	}
	return e
}

// Cast converts to another type, as SQL's CAST does.
func (e Expr) Cast(to Type) Expr {
	cast := composite(e.name, []Expr{e}, func(s *scope) (rel.Expr, error) {
		t, err := to.parse()
		if err != nil {
			return nil, err
		}
		bound, err := s.bind(e)
		if err != nil {
			return nil, err
		}
		return resolve.Cast(bound, t)
	})
	cast.column = e.column
	return cast
}

// Eq is e = other. Like every comparison, it is NULL if either side is.
func (e Expr) Eq(other any) Expr { return apply("=", e, Lit(other)) }

// Ne is e <> other.
func (e Expr) Ne(other any) Expr { return apply("<>", e, Lit(other)) }

// Lt is e < other.
func (e Expr) Lt(other any) Expr { return apply("<", e, Lit(other)) }

// Le is e <= other.
func (e Expr) Le(other any) Expr { return apply("<=", e, Lit(other)) }

// Gt is e > other.
func (e Expr) Gt(other any) Expr { return apply(">", e, Lit(other)) }

// Ge is e >= other.
func (e Expr) Ge(other any) Expr { return apply(">=", e, Lit(other)) }

// Is is e IS NOT DISTINCT FROM other: equality in which NULL equals NULL.
func (e Expr) Is(other any) Expr { return apply("is not distinct from", e, Lit(other)) }

// IsNull is e IS NULL.
func (e Expr) IsNull() Expr { return apply("is null", e) }

// IsNotNull is e IS NOT NULL.
func (e Expr) IsNotNull() Expr { return apply("is not null", e) }

// Between is low <= e AND e <= high.
func (e Expr) Between(low, high any) Expr { return apply("between", e, Lit(low), Lit(high)) }

// In is whether e equals one of the candidates. Without any, it is false.
func (e Expr) In(candidates ...any) Expr {
	return apply("in", append([]Expr{e}, operands(candidates)...)...)
}

// Like matches a pattern in which % is any text, _ is any character, and a
// backslash escapes.
func (e Expr) Like(pattern any) Expr { return apply("like", e, Lit(pattern)) }

// Add is e + other.
func (e Expr) Add(other any) Expr { return apply("+", e, Lit(other)) }

// Sub is e - other.
func (e Expr) Sub(other any) Expr { return apply("-", e, Lit(other)) }

// Mul is e * other.
func (e Expr) Mul(other any) Expr { return apply("*", e, Lit(other)) }

// Div is e / other. Integers divide to an integer.
func (e Expr) Div(other any) Expr { return apply("/", e, Lit(other)) }

// Mod is e % other.
func (e Expr) Mod(other any) Expr { return apply("%", e, Lit(other)) }

// Neg is -e.
func (e Expr) Neg() Expr { return apply("-", e) }

// And is true if all the conditions are, and so if there are none.
func And(conditions ...Expr) Expr { return connect("and", true, conditions) }

// Or is true if any of the conditions is.
func Or(conditions ...Expr) Expr { return connect("or", false, conditions) }

func connect(name string, neutral bool, conditions []Expr) Expr {
	terms := slices.Clone(conditions)
	for len(terms) < 2 {
		terms = append(terms, Lit(neutral))
	}
	return apply(name, terms...)
}

// Not is true if a condition is false. It is NULL if that is.
func Not(condition Expr) Expr { return apply("not", condition) }

// Coalesce is the first of the values that is not NULL.
func Coalesce(values ...any) Expr { return Call("coalesce", values...) }

// Case is a CASE expression that still lacks its [Case.Else].
type Case struct{ arms []any }

// When starts a CASE expression: its value is then, if the condition is true.
func When(condition Expr, then any) Case { return Case{}.When(condition, then) }

// When adds an arm, which is tried if none before it was taken.
func (c Case) When(condition Expr, then any) Case {
	return Case{append(slices.Clip(c.arms), condition, Lit(then))}
}

// Else ends the expression with its value when no arm is taken, which may be nil.
func (c Case) Else(otherwise any) Expr {
	return Call("case", append(slices.Clip(c.arms), otherwise)...)
}

// SortKey is one term of an order.
type SortKey struct {
	by                     Expr
	descending, nullsFirst bool
}

// Asc orders by e from the smallest up, with NULLs last.
func (e Expr) Asc() SortKey { return SortKey{by: e} }

// Desc orders by e from the largest down, with NULLs first.
func (e Expr) Desc() SortKey { return SortKey{e, true, true} }

// NullsFirst puts NULLs before all other values.
func (k SortKey) NullsFirst() SortKey { return SortKey{k.by, k.descending, true} }

// NullsLast puts NULLs after all other values.
func (k SortKey) NullsLast() SortKey { return SortKey{k.by, k.descending, false} }
