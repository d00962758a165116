package shuffle

import (
	"slices"
	"testing"
)

func TestReadingAheadJoinsNeighboursAndStopsAtItsLimit(t *testing.T) {
	const size = readAhead / 4
	q := frameQueue{}
	for _, place := range []int64{0, 1, 5, 6, 7, 9} {
		q.entries = append(q.entries, entry{offset: place * size, size: size})
	}
	for _, want := range [][][2]int64{{{0, 2}, {5, 2}}, {{7, 1}, {9, 1}}, nil} {
		var got [][2]int64
		q.askAhead(func(offset, n int64) { got = append(got, [2]int64{offset / size, n / size}) })
		if !slices.Equal(got, want) {
			t.Errorf("asked for the places and counts %v, want %v", got, want)
		}
	}
}
