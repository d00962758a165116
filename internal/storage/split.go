package storage

import (
	"iter"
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
}

const (
	// openCost is what opening a file weighs, in bytes.
	openCost = 2 << 10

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

// Split divides files into count partitions or, if that is zero, into
// partitions of size bytes or, if that is zero too, of the default size.
func Split(files []File, count int, size int64) *Splits {
	gap := int64(openCost)
	if count > 0 {
		gap = 0
	} else if size > 0 {
		gap = min(gap, size>>10)
	}
	s := &Splits{files: files, starts: make([]int64, len(files)+1), size: size, count: count}
	for i, f := range files {
		s.starts[i+1] = s.starts[i] + f.Size + gap
	}
	total := max(1, s.starts[len(files)]-gap)
	if count > 0 {
		s.size = ceil(total, int64(count))
		return s
	}
	if size == 0 {
		s.size = DefaultSplit(total)
	}
	s.count = int(ceil(total, s.size))
	return s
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

// Pieces returns a partition's pieces, none of them empty.
func (s *Splits) Pieces(partition int) iter.Seq[Piece] {
	from := int64(partition) * s.size
	return func(yield func(Piece) bool) {
		first := sort.Search(len(s.files), func(i int) bool { return s.starts[i+1] > from })
		for i := first; i < len(s.files) && s.starts[i] < from+s.size; i++ {
			piece := Piece{s.files[i], max(0, from-s.starts[i]), min(s.files[i].Size, from+s.size-s.starts[i])}
			if piece.Start < piece.End && !yield(piece) {
				return
			}
		}
	}
}
