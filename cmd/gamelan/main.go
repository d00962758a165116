// Gamelan runs and inspects clusters, and submits jobs to them.
package main

import "github.com/gamelan-dataflow/gamelan/internal/cli"

func main() { cli.Gamelan() }
