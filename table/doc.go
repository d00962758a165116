// Package table is datasets with a schema, and relational operators on them.
package table
