package lineage

import "fmt"

// WorkerID names one incarnation of a worker: a restart gives a new one.
type WorkerID string

// Attempt tells a task's attempts apart. No two in a job share one, whichever
// leader started them. Schedulers never hand out zero.
type Attempt uint64

// BlockID names an attempt of a task, and the block that it writes.
type BlockID struct {
	Stage     StageID
	Partition int
	Attempt   Attempt
}

func (id BlockID) String() string {
	return fmt.Sprintf("%d.%d#%d", id.Stage, id.Partition, id.Attempt)
}

// Block describes a task's finished output: rows in numbered segments, such
// as one for each partition after a shuffle.
type Block struct {
	ID BlockID

	// Worker holds the block. It is empty when no worker's loss can take the
	// block: the block is in Inline, or in a checkpoint folder.
	Worker WorkerID
	Inline []byte

	Bytes    int64 // as stored
	RawBytes int64 // before compression
	Digest   Digest

	// Fullest is a few of the segments with the most rows, if the block is of a
	// side of a join.
	Fullest []Segment
}

// Segment is the size of one segment of a block.
type Segment struct {
	Number int
	Rows   int64
}

// Digest tells whether a recomputed block is the one that was lost.
type Digest struct {
	Rows  int64
	Set   uint64 // covers which rows are in which segment
	Order uint64 // covers their order too
}

// SameRows reports whether two blocks hold the same rows, in any order.
func (d Digest) SameRows(other Digest) bool {
	return d.Rows == other.Rows && d.Set == other.Set
}

// Span names the segments of a block from From up to, but not including, To.
type Span struct {
	Block    BlockID
	From, To int
}
