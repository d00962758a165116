package rdd_test

import (
	"context"
	"fmt"
	"testing"

	"github.com/gamelan-dataflow/gamelan/rdd"
)

// shelves stands for a service whose items are fetched a shelf at a time.
type shelves struct{ count int }

func (s shelves) Splits(context.Context) (numbers []int, err error) {
	for n := range s.count {
		numbers = append(numbers, n+1)
	}
	return numbers, nil
}

func (shelves) Read(_ *rdd.Task, shelf int, emit func(string)) error {
	for _, side := range "ab" {
		emit(fmt.Sprintf("%d%c", shelf, side))
	}
	return nil
}

var inventory = rdd.Define("inventory", func(c *rdd.Context, count int) ([]string, error) {
	return rdd.ReadSource(c, shelves{count}).Collect()
})

func ExampleReadSource() {
	fmt.Println(inventory.Run(context.Background(), 3))
	// Output: [1a 1b 2a 2b 3a 3b] <nil>
}

func TestSourceSplitsAreReplayed(t *testing.T) {
	wantOnBoth(t, inventory, 2, []string{"1a", "1b", "2a", "2b"})
}

// airportCodes is a format of three capital letters a row, without separators.
type airportCodes struct{}

func (airportCodes) Check() error { return nil }

func (airportCodes) Decode(p *rdd.Piece, emit func(string)) error {
	code := make([]byte, 3)
	for at := (p.Start + 2) / 3 * 3; at < p.End; at += 3 {
		if n, err := p.ReadAt(code, at); n < len(code) {
			return fmt.Errorf("%s: the code at byte %d: %w", p.Path, at, err)
		}
		if min(code[0], code[1], code[2]) >= 'A' && max(code[0], code[1], code[2]) <= 'Z' {
			emit(string(code))
		} else if err := p.Reject(rdd.BadRow{Reason: "not a code", Text: string(code)}); err != nil {
			return err
		}
	}
	return nil
}

func TestOwnFileFormat(t *testing.T) {
	read := fileReader[string](func(c *rdd.Context, path string, opts ...rdd.ReadOption) rdd.Dataset[string] {
		return rdd.ReadFiles(c, path, airportCodes{}, opts...)
	})
	read.wantAtEverySize(t, "CGKDPSYIA", []string{"CGK", "DPS", "YIA"})
	read.wantRefused(t, "CGK???", "in: not a code; fix the row")
	read.wantAtEverySize(t, "???DPS", []string{"DPS"}, rdd.SetAside(new(rdd.Dataset[rdd.BadRow])))
}
