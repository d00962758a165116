// Package rel is a relational query as plain data: types, values, expressions
// and operators. One tree both runs in Go and renders to SQL, with one meaning:
// PostgreSQL's, in the C collation and UTC. Nodes never change once made, and
// the package does no I/O.
//
// It is an engine part, not offered to users: it may change in any release.
package rel
