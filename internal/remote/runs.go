package remote

import "sync/atomic"

// ownCluster stands for a cluster's file in a driver that has delegated.
const ownCluster = "(the cluster of this detached job)"

var delegated atomic.Bool

// Delegate is for a detached program that does its work in many runs, and keeps
// its own record of how far it has come. From now on [Detached] finds no job, so
// each run is an attached one: of the returned cluster, with an id that must
// start with the returned prefix.
func (d *DetachedDriver) Delegate() (clusterFile, idPrefix string) {
	delegated.Store(true)
	return ownCluster, d.holder.RunPrefix()
}
