// Master runs one master of a cluster, as `gamelan master` does.
package main

import "github.com/gamelan-dataflow/gamelan/internal/cli"

func main() { cli.Master() }
