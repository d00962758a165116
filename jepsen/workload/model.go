package workload

import (
	"cmp"
	"fmt"
	"math/rand/v2"
	"slices"
)

// Expect returns the result that a job must give. Where the order of its rows is open, they are sorted.
func (s Spec) Expect() Result {
	var salt uint64
	for i := range uint64(Partitions) {
		salt += Mix(uint64(s.Seed), i)
	}
	input := make([]uint64, Rows)
	sums := map[uint64]uint64{}
	for i := range input {
		input[i] = Mix(salt, uint64(i))
		sums[input[i]%Keys] += input[i]
	}

	var rows []string
	switch s.Kind {
	case Reduce:
		for key, sum := range sums {
			rows = append(rows, Line(key, sum))
		}
	case Sort:
		slices.SortStableFunc(input, func(a, b uint64) int { return cmp.Compare(a%Keys, b%Keys) })
		for _, x := range input {
			rows = append(rows, Line(x%Keys, x))
		}
	case Join:
		for _, x := range input {
			rows = append(rows, Line(x, sums[x%Keys]))
		}
	case Positions:
		rows = positions(input, s.Seed)
	case Loop:
		rows = loop(input, salt)
	case Scatter:
		for _, x := range input {
			rows = append(rows, Line(0, x))
		}
	}
	if !s.ordered() {
		slices.Sort(rows)
	}
	return Result{Rows: rows, Counted: Rows}
}

func (s Spec) ordered() bool { return s.Kind == Sort || s.Kind == Positions }

// positions deals and draws as Repartition and Sample do: the p'th partition deals its first row to the p'th,
// and each has a generator of its own.
func positions(input []uint64, seed int64) (rows []string) {
	var dealt [Partitions][]uint64
	for i, x := range input {
		const size = Rows / Partitions
		to := (i/size + i%size) % Partitions
		dealt[to] = append(dealt[to], x)
	}
	var index uint64
	for p, partition := range dealt {
		scramble := rand.NewPCG(uint64(seed), uint64(p))
		draws := rand.New(rand.NewPCG(scramble.Uint64(), scramble.Uint64()))
		for _, x := range partition {
			if draws.Float64() < Fraction {
				rows = append(rows, Line(index, x))
			}
			index++
		}
	}
	return rows
}

func loop(values []uint64, carry uint64) (rows []string) {
	for range Rounds {
		var sum uint64
		for i, x := range values {
			values[i] = Mix(carry, x)
			sum += values[i]
		}
		carry = sum
	}
	for _, x := range values {
		rows = append(rows, Line(carry, x))
	}
	return rows
}

// CheckRows says how a job's rows differ from the model's, if they do.
func (s Spec) CheckRows(got []string) error {
	if !s.ordered() {
		got = slices.Sorted(slices.Values(got))
	}
	want := s.Expect().Rows
	for i := range min(len(got), len(want)) {
		if got[i] != want[i] {
			return fmt.Errorf("row %d of %d is %q, and the model's row %[1]d of %[4]d is %[5]q", i, len(got), got[i], len(want), want[i])
		}
	}
	if len(got) != len(want) {
		return fmt.Errorf("it has %d rows, and the model has %d", len(got), len(want))
	}
	return nil
}
