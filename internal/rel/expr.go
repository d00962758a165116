package rel

import "sync/atomic"

// Expr is a typed expression: a Column, a Const, a *Call or a *Subquery.
type Expr interface {
	ResultType() Type
	expr()
}

// ColumnID identifies a column wherever it flows in a plan.
type ColumnID int64

// Column is an output of an operator, and the expression that reads it.
type Column struct {
	ID ColumnID
	Field
}

var columns atomic.Int64

// NewColumn returns a column whose ID no other has. IDs differ between
// processes, though not in order, so nothing may be derived from their values.
func NewColumn(f Field) Column { return Column{ColumnID(columns.Add(1)), f} }

// AsExprs returns the expressions that read some columns.
func AsExprs(columns []Column) []Expr {
	exprs := make([]Expr, len(columns))
	for i, c := range columns {
		exprs[i] = c
	}
	return exprs
}

// FieldsOf returns columns without their IDs.
func FieldsOf(columns []Column) []Field {
	fields := make([]Field, len(columns))
	for i, c := range columns {
		fields[i] = c.Field
	}
	return fields
}

// Const is a constant.
type Const struct{ Value }

// Call applies a function. Its arguments have been cast to the types that the
// function takes, so no conversion is implicit.
type Call struct {
	Func Func
	Args []Expr
	Type Type
}

// SubqueryKind says what a subquery gives.
type SubqueryKind uint8

// The kinds of subquery.
const (
	Scalar SubqueryKind = iota // its one column of at most one row
	Exists                     // whether it has a row
	AnyRow                     // the OR of Test over its rows, as IN is
)

// Subquery is a query within an expression. It may read the columns of the
// operators around it. Rewriting turns each into a join.
type Subquery struct {
	Kind SubqueryKind
	Plan Node
	Test Expr // for AnyRow
}

func (Column) expr()    {}
func (Const) expr()     {}
func (*Call) expr()     {}
func (*Subquery) expr() {}

// ResultType implements [Expr].
func (c Column) ResultType() Type { return c.Type }

// ResultType implements [Expr].
func (c Const) ResultType() Type { return c.Type }

// ResultType implements [Expr].
func (c *Call) ResultType() Type { return c.Type }

// ResultType implements [Expr].
func (s *Subquery) ResultType() Type {
	if s.Kind == Scalar {
		return s.Plan.Columns()[0].Type
	}
	return Bool.Type()
}

// Conjuncts returns the terms of an AND, or else the expression alone. A nil
// condition, which is true, has none.
func Conjuncts(e Expr) []Expr {
	if e == nil {
		return nil
	}
	call, ok := e.(*Call)
	if !ok || call.Func != And {
		return []Expr{e}
	}
	var terms []Expr
	for _, arg := range call.Args {
		terms = append(terms, Conjuncts(arg)...)
	}
	return terms
}

// Conjoin undoes [Conjuncts].
func Conjoin(terms ...Expr) Expr {
	switch len(terms) {
	case 0:
		return nil
	case 1:
		return terms[0]
	}
	return &Call{Func: And, Args: terms, Type: Bool.Type()}
}
