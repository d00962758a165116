// Pruning writes a Parquet file of 16 columns into a new folder, sums 2 of them in a local job, and prints the share of
// the file's bytes that the job read, as Linux counted them. It fails if that is a quarter or more.
//
//	pruning ROWS DIR
package main

import (
	"context"
	"errors"
	"fmt"
	"log"
	"os"
	"path/filepath"
	"strconv"

	"github.com/dustin/go-humanize"

	"github.com/gamelan-dataflow/gamelan/rdd"
	"github.com/gamelan-dataflow/gamelan/rdd/parquet"
)

type wide struct{ A, B, C, D, E, F, G, H, I, J, K, L, M, N, O, P uint64 }

type narrow struct{ C, N uint64 }

// rowAt makes columns that compress equally badly, so that each is a sixteenth of the file.
func rowAt(i int64) wide {
	x := uint64(i)
	next := func() uint64 {
		x = (x ^ x>>31 + 1) * 0x9e3779b97f4a7c15
		return x
	}
	return wide{next(), next(), next(), next(), next(), next(), next(), next(), next(), next(), next(), next(), next(), next(), next(), next()}
}

type table struct {
	Rows int64
	Dir  string
}

var write = rdd.Define("write", func(c *rdd.Context, t table) (rdd.None, error) {
	return rdd.None{}, parquet.Write(rdd.Map(rdd.Range(c, t.Rows, rdd.Partitions(1)), rowAt), t.Dir)
})

var sum = rdd.Define("sum", func(c *rdd.Context, file string) (uint64, error) {
	sums := rdd.Map(parquet.Read[narrow](c, file), func(r narrow) uint64 { return r.C + r.N })
	return sums.Reduce(func(a, b uint64) uint64 { return a + b })
})

func main() {
	rdd.Init()
	log.SetFlags(0)
	if len(os.Args) != 3 {
		log.Fatal("usage: pruning ROWS DIR")
	}
	rows, err := strconv.ParseInt(os.Args[1], 10, 64)
	if err == nil {
		err = measure(context.Background(), table{rows, os.Args[2]})
	}
	if err != nil {
		log.Fatal("pruning: ", err)
	}
}

func measure(ctx context.Context, t table) error {
	if _, err := write.Run(ctx, t, rdd.Platform("local")); err != nil {
		return err
	}
	file := filepath.Join(t.Dir, "part-00000.parquet")
	info, statErr := os.Stat(file)
	before, beforeErr := bytesRead()
	got, sumErr := sum.Run(ctx, file, rdd.Platform("local"))
	after, afterErr := bytesRead()
	if err := errors.Join(statErr, beforeErr, sumErr, afterErr); err != nil {
		return err
	}
	var want uint64
	for i := range t.Rows {
		row := rowAt(i)
		want += row.C + row.N
	}
	if got != want {
		return fmt.Errorf("the sum is %d, and should be %d", got, want)
	}
	share := 100 * float64(after-before) / float64(info.Size())
	if share >= 25 {
		return fmt.Errorf("2 of 16 columns took %.1f%% of the file's bytes, and should take under a quarter", share)
	}
	fmt.Printf("Parquet: a job that needs 2 of 16 columns read %s of %s, or %.1f%%.\n", humanize.Bytes(after-before), humanize.Bytes(uint64(info.Size())), share)
	return nil
}

// bytesRead returns what this process's calls have read so far, from the page cache too.
func bytesRead() (n uint64, err error) {
	figures, err := os.ReadFile("/proc/self/io")
	if err == nil {
		_, err = fmt.Sscanf(string(figures), "rchar: %d", &n)
	}
	return n, err
}
