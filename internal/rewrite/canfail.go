package rewrite

import "github.com/gamelan-dataflow/gamelan/internal/rel"

// CanFail reports whether an expression is an error for some values.
func CanFail(e rel.Expr) bool { return !isSafe(e) }
