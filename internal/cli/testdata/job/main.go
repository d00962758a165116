// Job shows how it was submitted, and exits with status 7.
package main

import (
	"fmt"
	"os"
)

func main() {
	fmt.Println(os.Getenv("GAMELAN_CLUSTER"), os.Getenv("GAMELAN_PLATFORM"), os.Args[1:])
	os.Exit(7)
}
