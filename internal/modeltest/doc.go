// Package modeltest holds only tests. They run random pipelines of rdd's
// operators and compare the results with a model made of plain slices.
//
// The seed is fixed. To search further, pass -rapid.seed=0 -rapid.checks=N.
package modeltest
