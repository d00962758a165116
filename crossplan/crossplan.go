// Package crossplan decides where operators run. It is given a graph with
// estimates, and the platforms on offer with their rates. It prices everything in
// seconds, and returns a platform for each operator with the reason. It does no I/O.
//
// [Search] knows only prices, and also places the parts of a query among
// databases. [Place] prices the local engine and the cluster for it.
//
// It is an engine part, not offered to users: it may change in any release.
package crossplan

// Platform is a place where operators run.
type Platform string

// The platforms.
const (
	Local   Platform = "local"
	Cluster Platform = "cluster"
	SQL     Platform = "sql"   // a database, which is given its work before an action is placed
	Spark   Platform = "spark" // likewise
)

// Engines is the platforms that run tasks.
var Engines = [...]Platform{Local, Cluster}

// Other returns the other of the two engines.
func (p Platform) Other() Platform {
	if p == Local {
		return Cluster
	}
	return Local
}

// Each holds a value for each engine.
type Each[T any] struct{ Local, Cluster T }

// On returns an engine's value.
func (e *Each[T]) On(p Platform) *T {
	if p == Local {
		return &e.Local
	}
	return &e.Cluster
}
