// Gamelan runs SQL queries, runs and inspects clusters, and submits jobs to them.
package main

import (
	"github.com/gamelan-dataflow/gamelan/internal/cli"
	"github.com/gamelan-dataflow/gamelan/internal/cli/sqlcommand"
	"github.com/gamelan-dataflow/gamelan/rdd"
)

func main() {
	rdd.Init() // A query on a cluster has this program as its executors.
	cli.Gamelan(sqlcommand.Run)
}
