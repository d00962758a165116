package rewrite

import "math/bits"

// maxMembers bounds the inputs that are ordered together. A larger tree of joins
// is ordered in pieces.
const maxMembers = 256

// memberSet is a set of a region's members.
type memberSet [maxMembers / 64]uint64

func only(i int) memberSet {
	var s memberSet
	s[i/64] = 1 << (i % 64)
	return s
}

func (s memberSet) with(other memberSet) memberSet {
	for i := range s {
		s[i] |= other[i]
	}
	return s
}

func (s memberSet) has(i int) bool              { return s[i/64]>>(i%64)&1 != 0 }
func (s memberSet) within(other memberSet) bool { return s.with(other) == other }
func (s memberSet) empty() bool                 { return s == memberSet{} }

// first returns the lowest member of a set that has one.
func (s memberSet) first() int {
	i := 0
	for s[i] == 0 {
		i++
	}
	return 64*i + bits.TrailingZeros64(s[i])
}
