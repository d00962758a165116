package tpch

import (
	"embed"
	"fmt"
	"strings"
)

//go:embed queries/*.sql
var files embed.FS

// Query is a query in PostgreSQL's dialect, without a final semicolon.
type Query struct {
	Name string // such as "q01", or "q17b" for a variant
	SQL  string
}

// SQL returns query n, from 1 to 22, with the standard's validation parameters.
func SQL(n int) string {
	text, err := files.ReadFile(fmt.Sprintf("queries/%02d.sql", n))
	if err != nil {
		panic(fmt.Sprintf("tpch: no query %d", n))
	}
	return string(text)
}

// Queries returns the 22 queries in order.
func Queries() []Query {
	queries := make([]Query, 22)
	for i := range queries {
		queries[i] = Query{fmt.Sprintf("q%02d", i+1), SQL(i + 1)}
	}
	return queries
}

// Variants returns queries with other parameters, for those whose own leave a
// part of them idle at scale 0.01.
func Variants() []Query {
	variant := func(n int, oldNew ...string) Query {
		return Query{fmt.Sprintf("q%02db", n), strings.NewReplacer(oldNew...).Replace(SQL(n))}
	}
	return []Query{
		variant(8, "BRAZIL", "UNITED STATES"),           // else every share is 0
		variant(16, "%Customer%Complaints%", "%final%"), // else NOT IN has no candidates
		variant(17, "Brand#23", "Brand#13"),             // else the sum is of no rows
		variant(18, "> 300", "> 250"),                   // else two rows
		variant(20, "CANADA", "UNITED STATES"),          // else one row
		variant(21, "SAUDI ARABIA", "UNITED STATES"),    // likewise
	}
}
