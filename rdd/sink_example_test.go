package rdd_test

import (
	"context"
	"errors"
	"fmt"
	"iter"
	"os"
	"path/filepath"

	"github.com/gamelan-dataflow/gamelan/rdd"
)

// oneFile is a sink that joins all partitions in a single file, on a disk that
// the driver and the workers share.
type oneFile struct{ path string }

func (f oneFile) staging(id string) string { return f.path + "." + id }

func (f oneFile) Begin(_ context.Context, id string) error { return os.MkdirAll(f.staging(id), 0o777) }

// Write's receipt is the name of a file that no other attempt has.
func (f oneFile) Write(_ *rdd.Task, id string, rows iter.Seq[int64]) (string, error) {
	file, err := os.CreateTemp(f.staging(id), "")
	if err != nil {
		return "", err
	}
	for row := range rows {
		if _, err = fmt.Fprintln(file, row); err != nil {
			break
		}
	}
	return file.Name(), errors.Join(err, file.Close())
}

// Commit may run twice, since the second time leaves the same file.
func (f oneFile) Commit(ctx context.Context, id string, receipts []string) error {
	var all []byte
	for _, name := range receipts {
		data, err := os.ReadFile(name)
		if err != nil {
			return err
		}
		all = append(all, data...)
	}
	joined := filepath.Join(f.staging(id), "joined")
	if err := os.WriteFile(joined, all, 0o666); err != nil {
		return err
	}
	return errors.Join(os.Rename(joined, f.path), f.Abort(ctx, id))
}

func (f oneFile) Abort(_ context.Context, id string) error { return os.RemoveAll(f.staging(id)) }

var squaresToOneFile = rdd.Define("squares-to-one-file", func(c *rdd.Context, path string) (rdd.None, error) {
	squares := rdd.Map(rdd.Range(c, 4, rdd.Partitions(2)), func(n int64) int64 { return n * n })
	return rdd.None{}, rdd.WriteTo(squares, oneFile{path})
})

func ExampleSink() {
	dir, _ := os.MkdirTemp("", "example")
	defer os.RemoveAll(dir)
	path := filepath.Join(dir, "squares.txt")
	if _, err := squaresToOneFile.Run(context.Background(), path); err != nil {
		fmt.Println(err)
	}
	text, _ := os.ReadFile(path)
	fmt.Print(string(text))
	// Output:
	// 0
	// 1
	// 4
	// 9
}
