package answers

import (
	"bytes"
	"fmt"
	"math"
	"slices"
	"strconv"
	"strings"
)

// tolerance allows for sums of floats taken in another order.
const tolerance = 1e-9

// near is false if either number is NaN or infinite.
func near(got, want float64) bool {
	return !math.IsInf(want, 0) && math.Abs(got-want) <= tolerance*math.Abs(want)
}

func sameRanks(got, want string) error {
	missing := map[string]float64{}
	if err := eachRank(want, func(vertex string, rank float64) error {
		missing[vertex] = rank
		return nil
	}); err != nil {
		return err
	}
	if err := eachRank(got, func(vertex string, rank float64) error {
		wanted, ok := missing[vertex]
		if !ok {
			return fmt.Errorf("vertex %s is repeated or not in the reference", vertex)
		}
		if !near(rank, wanted) {
			return fmt.Errorf("vertex %s has rank %v, but %v in the reference", vertex, rank, wanted)
		}
		delete(missing, vertex)
		return nil
	}); err != nil {
		return err
	}
	return noneMissing(got, missing)
}

func eachRank(output string, fn func(vertex string, rank float64) error) error {
	return eachLine(output, func(line []byte) error {
		vertex, field, _ := strings.Cut(string(line), "\t")
		rank, err := strconv.ParseFloat(field, 64)
		if err != nil {
			return fmt.Errorf("%q is not a vertex, a tab and a rank", line)
		}
		return fn(vertex, rank)
	})
}

func sameCentres(got, want string) error {
	gotCentres, err := readCentres(got)
	if err != nil {
		return err
	}
	wantCentres, err := readCentres(want)
	if err != nil {
		return err
	}
	if len(gotCentres) != len(wantCentres) {
		return fmt.Errorf("%s has %d centres, but the reference has %d", got, len(gotCentres), len(wantCentres))
	}
	for i, centre := range gotCentres {
		if !slices.EqualFunc(centre, wantCentres[i], near) {
			return fmt.Errorf("%s: centre %d is %v, but %v in the reference", got, i+1, centre, wantCentres[i])
		}
	}
	return nil
}

// readCentres reads lines of space-separated floats, or Spark's: "[1.0, 2.0]", and then the job's own timing.
func readCentres(output string) ([][]float64, error) {
	var centres [][]float64
	err := eachLine(output, func(line []byte) error {
		if bytes.HasPrefix(line, []byte("job_seconds ")) {
			return nil
		}
		text, separator := string(line), " "
		if list, ok := strings.CutPrefix(text, "["); ok {
			text, separator = strings.TrimSuffix(list, "]"), ", "
		}
		var centre []float64
		for field := range strings.SplitSeq(text, separator) {
			x, err := strconv.ParseFloat(field, 64)
			if err != nil {
				return fmt.Errorf("%q is not a coordinate", field)
			}
			centre = append(centre, x)
		}
		centres = append(centres, centre)
		return nil
	})
	return centres, err
}
