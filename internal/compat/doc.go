// Package compat holds the tests of what a release promises to keep: the
// record of all that is offered to users, and a sample of each stored format.
//
// It is an engine part, not offered to users: it may change in any release.
package compat
