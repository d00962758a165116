package rdd

import (
	"errors"
	"fmt"
	"math"
	"math/bits"
	"slices"

	"github.com/zeebo/xxh3"

	"github.com/gamelan-dataflow/gamelan/internal/graph"
	"github.com/gamelan-dataflow/gamelan/shuffle"
)

// Number is any integer or floating-point type.
type Number interface {
	~int | ~int8 | ~int16 | ~int32 | ~int64 | ~uint | ~uint8 | ~uint16 | ~uint32 | ~uint64 | ~float32 | ~float64
}

// Summary describes some numbers. With none, it is all zeros; a NaN among them
// makes every figure but the count NaN.
type Summary struct {
	Count               int64
	Sum, Mean, Min, Max float64
	Variance            float64 // of the numbers themselves, not as a sample
}

// StdDev returns the standard deviation of the numbers themselves.
func (s Summary) StdDev() float64 { return math.Sqrt(s.Variance) }

// SampleVariance estimates the variance of what the numbers are a sample of.
func (s Summary) SampleVariance() float64 {
	return s.Variance * float64(s.Count) / float64(s.Count-1)
}

// mergeSummaries works from the distance between the means, which stays
// accurate where a sum of squares would cancel.
func mergeSummaries(a, b Summary) Summary {
	if a.Count == 0 {
		return b
	} else if b.Count == 0 {
		return a
	}
	count := a.Count + b.Count
	share, gap := float64(b.Count)/float64(count), b.Mean-a.Mean
	return Summary{
		Count: count, Sum: a.Sum + b.Sum, Mean: a.Mean + gap*share, Min: min(a.Min, b.Min), Max: max(a.Max, b.Max),
		Variance: (1-share)*(a.Variance+gap*gap*share) + share*b.Variance,
	}
}

// Stats summarises the rows in one pass.
func Stats[T Number](d Dataset[T]) (Summary, error) {
	return Aggregate(d, func() Summary { return Summary{} }, func(s Summary, row T) Summary {
		x := float64(row)
		return mergeSummaries(s, Summary{Count: 1, Sum: x, Mean: x, Min: x, Max: x, Variance: 0 * x})
	}, mergeSummaries)
}

// maxBuckets bounds a histogram, of which every task holds a copy.
const maxBuckets = 1 << 20

// Histogram counts the rows in equally wide buckets from the least to the
// greatest, and returns the edges as [HistogramOver] takes them. If all rows are
// equal there is one bucket. It makes two passes, and returns [ErrEmpty] on no rows.
func Histogram[T Number](d Dataset[T], buckets int) (edges []float64, counts []int64, err error) {
	if buckets < 1 || buckets > maxBuckets {
		return nil, nil, misuse(fmt.Errorf("%d buckets is outside the limits of 1 to %d", buckets, maxBuckets))
	}
	s, err := Stats(d)
	switch width := s.Max - s.Min; {
	case err != nil:
		return nil, nil, err
	case s.Count == 0:
		return nil, nil, misuse(ErrEmpty)
	case math.IsNaN(width) || math.IsInf(width, 0):
		return nil, nil, misuse(errors.New("the rows include NaN or span an infinite range; filter them, or give edges to HistogramOver"))
	case width == 0:
		return []float64{s.Min, s.Max}, []int64{s.Count}, nil
	}
	for i := range buckets {
		edges = append(edges, s.Min+(s.Max-s.Min)*float64(i)/float64(buckets))
	}
	edges = slices.Compact(append(edges, s.Max))
	counts, err = HistogramOver(d, edges)
	return edges, counts, err
}

// HistogramOver counts the rows between each two neighbouring edges, which must
// increase. A bucket includes its lower edge, and the last its upper too. Rows
// outside the edges, and NaNs, are not counted.
func HistogramOver[T Number](d Dataset[T], edges []float64) ([]int64, error) {
	last := len(edges) - 1
	increasing := last >= 1 && last <= maxBuckets
	for i := range last {
		increasing = increasing && edges[i] < edges[i+1]
	}
	if !increasing {
		return nil, misuse(fmt.Errorf("there must be 2 to %d edges, in increasing order", maxBuckets+1))
	}
	return Aggregate(d, func() []int64 { return make([]int64, last) }, func(counts []int64, row T) []int64 {
		if x := float64(row); x >= edges[0] && x <= edges[last] {
			above, onEdge := slices.BinarySearch(edges, x)
			if onEdge && above < last {
				above++
			}
			counts[above-1]++
		}
		return counts
	}, func(a, b []int64) []int64 {
		for i, n := range b {
			a[i] += n
		}
		return a
	})
}

// CountApproxDistinct estimates how many different rows there are, with a
// standard error of about 0.8%, and without a shuffle.
func CountApproxDistinct[T comparable](d Dataset[T]) (int64, error) {
	// This is HyperLogLog: each register keeps the longest run of zeros that any
	// hash sent to it has started with.
	const indexBits = 14
	parent, sketches := narrow[[]uint8](d, options{})
	keys := graph.KeyCodecOf[T](sketches.n.Operator)
	sketches.n.Compute = func(t *graph.Task, p int, emit func([]uint8)) {
		registers, encoder := make([]uint8, 1<<indexBits), shuffle.NewKeyEncoder(keys)
		parent.Each(t, p, func(row T) {
			hash := xxh3.Hash(encoder.Encode(row))
			r := &registers[hash>>(64-indexBits)]
			*r = max(*r, uint8(bits.LeadingZeros64(hash<<indexBits)+1))
		})
		emit(registers)
	}
	registers, err := sketches.merge(func(a, b []uint8) []uint8 {
		for i := range a {
			a[i] = max(a[i], b[i])
		}
		return a
	})
	if err != nil {
		return 0, err
	}
	return estimateDistinct(registers), nil
}

// estimateDistinct weighs the empty registers by Ertl's series, which leaves no
// bias between small and large counts.
func estimateDistinct(registers []uint8) int64 {
	m := float64(len(registers))
	var empty, weights float64
	for _, r := range registers {
		if r == 0 {
			empty++
		} else {
			weights += math.Ldexp(1, -int(r))
		}
	}
	if empty == m {
		return 0
	}
	weights += empty
	for x, scale := empty/m, m; x > 0; scale *= 2 {
		x *= x
		weights += x * scale
	}
	return int64(math.Round(m * m / (2 * math.Ln2 * weights)))
}
