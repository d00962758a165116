// Package doctest holds the tests of the manual and the README: their Go code
// compiles, their commands run, and their links lead somewhere.
// docs/contributing.md says how to write a block.
//
// It is an engine part, not offered to users: it may change in any release.
package doctest
