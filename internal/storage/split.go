package storage

import (
	"iter"
	"math"
	"slices"
	"sort"
)

// Piece is the bytes of a file from Start up to End. A row belongs to the
// piece that holds its first byte.
type Piece struct {
	File
	Start, End int64
}

// Splits divides files into partitions of equal weight. Large files are cut
// and small ones packed, as if all lay end to end.
type Splits struct {
	files  []File
	starts []int64 // of each file, and then the end of the last
	size   int64
	count  int

	uncut, withEmpty bool
}

const (
	// openCost is what opening a file weighs, in bytes.
	openCost = 2 << 10
	// expansion is about how many bytes a compressed one stands for.
	expansion = 4

	// By default an input is cut in this many, within these sizes. Larger
	// splits combine better; more of them keep more cores busy.
	defaultSplits = 32
	minSplit      = 2 << 20
	maxSplit      = 64 << 20
)

// DefaultSplit is the bytes a partition of an input of the given size.
func DefaultSplit(total int64) int64 {
	return min(max(ceil(total, defaultSplits), minSplit), maxSplit)
}

func ceil(a, b int64) int64 { return (a + b - 1) / b }

// SplitRule changes how files are divided.
type SplitRule int

const (
	// Uncut keeps every file in one piece, as compressed ones always are.
	Uncut SplitRule = iota
	// WithEmpty gives a piece to a file of no bytes too.
	WithEmpty
)

// Split divides files into count partitions or, if that is zero, into
// partitions of size bytes or, if that is zero too, of the default size.
func Split(files []File, count int, size int64, rules ...SplitRule) *Splits {
	s := &Splits{
		files: files, starts: make([]int64, len(files)+1), size: size, count: count,
		uncut: slices.Contains(rules, Uncut), withEmpty: slices.Contains(rules, WithEmpty),
	}
	gap := int64(openCost)
	if count > 0 {
		gap = 0
	} else if size > 0 {
		gap = min(gap, size>>10)
	}
	total := max(1, s.layOut(gap, math.MaxInt64)-gap)
	if count > 0 {
		s.size = ceil(total, int64(count))
		return s
	}
	if size == 0 {
		s.size = DefaultSplit(total)
	}
	// A file that stays whole fills one partition at most, so that it leaves none empty.
	total = s.layOut(gap, s.size) - gap
	if last := len(files) - 1; last >= 0 && s.whole(files[last]) {
		total = s.starts[last] + 1
	}
	s.count = int(ceil(max(1, total), s.size))
	return s
}

// layOut sets where each file starts, and returns where the last one ends.
func (s *Splits) layOut(gap, mostWhole int64) int64 {
	for i, f := range s.files {
		weight := f.Size + gap
		if f.Compressed() {
			weight = f.Size*expansion + gap
		}
		if s.whole(f) {
			weight = min(max(weight, 1), mostWhole)
		}
		s.starts[i+1] = s.starts[i] + weight
	}
	return s.starts[len(s.files)]
}

// whole reports whether a file is one piece, of the partition where it starts.
func (s *Splits) whole(f File) bool {
	if f.Size == 0 {
		return s.withEmpty
	}
	return s.uncut || f.Compressed()
}

// Len is the number of partitions.
func (s *Splits) Len() int { return s.count }

// Bytes is the size of all the files.
func (s *Splits) Bytes() (total int64) {
	for _, f := range s.files {
		total += f.Size
	}
	return total
}

// Pieces returns a partition's pieces. None is empty, except by [WithEmpty].
func (s *Splits) Pieces(partition int) iter.Seq[Piece] {
	from := int64(partition) * s.size
	return func(yield func(Piece) bool) {
		first := sort.Search(len(s.files), func(i int) bool { return s.starts[i+1] > from })
		for i := first; i < len(s.files) && s.starts[i] < from+s.size; i++ {
			f := s.files[i]
			piece := Piece{f, max(0, from-s.starts[i]), min(f.Size, from+s.size-s.starts[i])}
			mine := piece.Start < piece.End
			if s.whole(f) {
				piece, mine = Piece{f, 0, f.Size}, s.starts[i] >= from
			}
			if mine && !yield(piece) {
				return
			}
		}
	}
}
