// Package table is datasets with a schema, and relational operators on them.
//
// A job makes a [Table] from files ([Read]), a database ([Open]) or a dataset
// ([FromDataset]), and transforms it with methods or with [SQL]. Both have one
// meaning: PostgreSQL's, in the C collation and UTC. An action plans all the
// transformations together, sends each database what it can compute exactly, and
// runs the rest as ordinary datasets do. [ToDataset] hands rows on to Go functions.
//
// As in package rdd, a transformation computes nothing and returns no error. A
// mistake in one is reported by the next action, as an [*rdd.Error] with the
// line that made it.
package table
