// Package e2e tests Gamelan as users meet it: built programs, their flags and
// files, and clusters of real processes that are killed, frozen and damaged.
// It holds only tests.
package e2e
