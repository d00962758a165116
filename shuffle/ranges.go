package shuffle

import (
	"bytes"
	"encoding/binary"
	"math"

	"github.com/gamelan-dataflow/gamelan/lineage"
)

// A sort moves its rows once. Each map task writes its rows as sorted runs,
// cut into small segments, and lists the segments' first keys in segment 0.
// Those lists are the sample from which the bounds between partitions are
// chosen, and they tell each reader which segments overlap its range.

// maxMark bounds a listed key. Cutting keys short is exact, since bounds are
// listed keys too: a key reaches a bound just when its first maxMark bytes do.
const maxMark = 512

// RunWriter writes one map task's part of a sort.
type RunWriter struct {
	w             *Writer
	memory        int64
	maps, readers int64
	buffer        *buffer
	frame         openFrame
	segment       int
	runs          uint64

	previous, unmarked int64 // bytes of the run's latest segment, and of those to come
}

// NewRunWriter starts a block for one of maps tasks, to be read as the given
// number of ranges. It holds up to memory bytes. Close it.
func NewRunWriter(w *Writer, memory int64, maps, ranges int) *RunWriter {
	return &RunWriter{
		w: w, memory: memory, maps: int64(maps), readers: int64(ranges),
		buffer: sortBuffers.Get().(*buffer),
		frame:  openFrame{data: make([]byte, frameHeader)},
	}
}

// Add copies a record in.
func (r *RunWriter) Add(key, value []byte) {
	if len(key)+len(value) > MaxRow {
		r.w.fail(ErrRowTooLarge)
		return
	}
	r.buffer.add(key, value)
	if r.buffer.exceeds(r.memory) {
		r.writeRun()
	}
}

// Close writes the last run.
func (r *RunWriter) Close() {
	r.writeRun()
	r.buffer.release()
}

func (r *RunWriter) writeRun() {
	// A reader wastes about one segment of each run, and each range needs a few
	// dozen samples: segments are small enough for both.
	total := r.buffer.bytes
	size := min(frameSize-frameHeader, max(total/(4*r.readers), 2<<10), total/(32*r.readers/r.maps+1))
	// The first is shorter, so that like runs are not sampled at the same places.
	r.runs++
	phase := float64((uint64(r.w.id.Partition)+r.runs)*golden) / math.MaxUint64
	limit := int64(phase * float64(size))

	r.previous, r.unmarked = 0, total
	records := r.buffer.sorted()
	for key, value, ok := records.Next(); ok; key, value, ok = records.Next() {
		start := len(r.frame.data)
		r.frame.data = appendRecord(r.frame.data, key, value)
		r.frame.rows++
		if r.w.opts.Digest {
			r.w.hash(0, r.frame.data[start:])
		}
		if int64(len(r.frame.data)-frameHeader) >= limit {
			r.endSegment()
			limit = size
		}
	}
	r.endSegment()
	r.buffer.reset()
}

func (r *RunWriter) endSegment() {
	if r.frame.rows == 0 {
		return
	}
	rows := r.frame.data[frameHeader:]
	first, _, _ := cutRecord(rows)
	// A mark weighs as much as the rows that are nearest to it. Weighing it by
	// those that follow it would put every bound too low.
	size := int64(len(rows))
	weight := r.previous + size
	if r.previous, r.unmarked = size, r.unmarked-size; r.unmarked == 0 {
		weight += size
	}
	var about [2 * binary.MaxVarintLen64]byte
	// Marks are not rows: they stay out of the digest and the count.
	digest := r.w.digest
	r.w.AddRecord(0, first[:min(len(first), maxMark)], binary.AppendUvarint(binary.AppendUvarint(about[:0], r.runs), uint64(weight)))
	r.w.digest = digest
	r.w.digest.Rows += int64(r.frame.rows)
	r.segment++
	r.w.cut(r.segment, &r.frame)
}

func cutMark(value []byte) (run, weight uint64) {
	run, n := binary.Uvarint(value)
	weight, _ = binary.Uvarint(value[n:])
	return run, weight
}

// ChooseBounds reads the marks of every map task, which are their segments 0,
// and passes on the keys that divide the rows into n even ranges. There are
// n-1 of them, in order, unless there are no rows. Equal keys share a range.
func ChooseBounds(scratch *Scratch, marks Records, n int, bound func(key []byte)) error {
	sorter := scratch.Sorter(scratch.memory)
	defer sorter.Close()
	var total, before float64
	for key, value, ok := marks.Next(); ok; key, value, ok = marks.Next() {
		_, weight := cutMark(value)
		total += float64(weight)
		sorter.Add(key, value)
	}
	if err := marks.Err(); err != nil {
		return err
	}
	sorted, err := sorter.Sorted()
	if err != nil {
		return err
	}
	chosen := 0
	for key, value, ok := sorted.Next(); ok; key, value, ok = sorted.Next() {
		_, weight := cutMark(value)
		for before += float64(weight); chosen < n-1 && before > total*float64(chosen+1)/float64(n); chosen++ {
			bound(key)
		}
	}
	return sorted.Err()
}

// Range is the keys from Low up to, but not including, High, or with no upper
// end unless Bounded.
type Range struct {
	Low, High []byte
	Bounded   bool
}

// Overlaps reads one map task's marks and returns, for each of its runs that
// may hold keys of the range, the segments to read.
func (r Range) Overlaps(id lineage.BlockID, marks Records) ([]lineage.Span, error) {
	var spans []lineage.Span
	var current uint64
	segment := 0
	for key, value, ok := marks.Next(); ok; key, value, ok = marks.Next() {
		segment++
		if r.Bounded && bytes.Compare(key, r.High) >= 0 {
			continue
		}
		if run, _ := cutMark(value); run != current {
			current = run
			spans = append(spans, lineage.Span{Block: id, From: segment})
		}
		span := &spans[len(spans)-1]
		if span.To = segment + 1; bytes.Compare(key, r.Low) < 0 {
			span.From = segment
		}
	}
	return spans, marks.Err()
}

// Clip leaves out the sorted records that lie outside the range.
func (r Range) Clip(sorted Records) Records {
	return &clipped{Records: sorted, keys: r, high: prefixOf(r.High)}
}

type clipped struct {
	Records
	keys    Range
	high    uint64
	entered bool
}

// Next reads on to the end, past the range, so that the whole span is checked
// and its buffers are given back.
func (c *clipped) Next() (key, value []byte, ok bool) {
	for {
		if key, value, ok = c.Records.Next(); !ok {
			return nil, nil, false
		}
		c.entered = c.entered || bytes.Compare(key, c.keys.Low) >= 0
		if c.entered && (!c.keys.Bounded || prefixOf(key) < c.high || bytes.Compare(key, c.keys.High) < 0) {
			return key, value, true
		}
	}
}
