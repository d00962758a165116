// Package lineage describes a run as plain data: its operators, the journal
// that executors replay, the stages that make blocks, and what became of
// their tasks. It does no I/O and knows no row type.
//
// It is an engine part, not offered to users: it may change in any release.
package lineage
