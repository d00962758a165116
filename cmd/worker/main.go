// Worker runs one worker of a cluster, as `gamelan worker` does.
package main

import "github.com/gamelan-dataflow/gamelan/internal/cli"

func main() { cli.Worker() }
