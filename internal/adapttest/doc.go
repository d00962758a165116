// Package adapttest has only tests: of jobs whose stages are fitted to the sizes
// of their shuffles, and of their profiles, locally and on a cluster.
package adapttest
