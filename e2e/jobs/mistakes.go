package main

import (
	"context"
	"errors"
	"fmt"
	"log"
	"os"
	"strconv"
	"syscall"

	"github.com/gamelan-dataflow/gamelan/rdd"
)

// A comment "line: NAME" marks the line that an error must name.

// mistake writes the ids, unless its variant names a mistake. A task that makes
// one does so at the last id, so that other parts have been written.
var mistake = define("mistake", func(c *rdd.Context, a args) (rdd.None, error) {
	numbers := ids(c, a)
	switch a.Variant {
	case "input":
		lines := rdd.ReadText(c, a.In) // line: input
		numbers = rdd.Map(lines, func(line string) int64 { return int64(len(line)) })
	case "type":
		type row struct{ Callback func() }
		rows := rdd.Map(numbers, func(int64) row { return row{} }).Repartition(2) // line: type
		numbers = rdd.Map(rows, func(row) int64 { return 0 })
	case "replay":
		numbers = numbers.Repartition(map[bool]int{true: 2, false: 3}[len(os.Args) > 1]) // line: replay
	case "nested":
		all := numbers
		numbers = rdd.TryMap(numbers, func(int64) (int64, error) { return all.Count() }) // line: nested
	}
	lines := rdd.TryMap(numbers, func(n int64) (string, error) { // line: error
		if n == a.Rows-1 {
			return "last", misbehave(a.Variant)
		}
		return strconv.FormatInt(n, 10), nil
	})
	return rdd.None{}, rdd.WriteText(lines, a.Out) // line: write
})

var hoard []byte

func misbehave(how string) error {
	switch how {
	case "error":
		return errors.New("the last id is unlucky")
	case "panic":
		var counts map[string]int
		counts[how]++ //nolint:staticcheck // line: panic
	case "exit":
		fmt.Fprintln(os.Stderr, "giving up")
		os.Exit(7)
	case "memory":
		// The limit has memory run out without the machine's running out.
		if err := syscall.Setrlimit(syscall.RLIMIT_AS, &syscall.Rlimit{Cur: 8 << 30, Max: 8 << 30}); err != nil {
			return err
		}
		hoard = make([]byte, 8<<30) // line: memory
		return fmt.Errorf("got %d bytes", len(hoard))
	}
	return nil
}

func runWithoutInit() {
	if _, err := mistake.Run(context.Background(), args{Rows: 10, Parts: 2, Out: "out"}); err != nil { // line: without-init
		log.Fatal(err)
	}
}
