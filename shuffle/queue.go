package shuffle

import (
	"errors"
	"fmt"
	"io"
	"os"
)

// readAhead is how much of a span the kernel is asked to fetch before it is
// needed. It cannot guess that from a file that is opened anew for each frame.
const readAhead = 1 << 20

// frameQueue is the frames of a span that have yet to be read.
type frameQueue struct {
	block   *block
	entries []entry
	asked   int // how many of the first entries are being fetched
}

// pop returns the next frame, read into buf if it is on disk. The file is opened
// for each frame, so that a merge of any width holds no descriptor.
func (q *frameQueue) pop(buf []byte) ([]byte, error) {
	e := q.entries[0]
	q.entries, q.asked = q.entries[1:], max(q.asked-1, 0)
	if q.block.path == "" {
		return e.frame, nil
	}
	f, err := os.Open(q.block.path)
	if err != nil {
		return nil, err
	}
	defer f.Close()
	if q.asked <= 1 {
		q.askAhead(func(offset, size int64) { willRead(f, offset, size) })
	}
	buf = sized(buf, int(e.size))
	if _, err := f.ReadAt(buf, e.offset); errors.Is(err, io.EOF) {
		return nil, fmt.Errorf("%w: its file is cut short", ErrDamaged)
	} else if err != nil {
		return nil, err
	}
	return buf, nil
}

// askAhead names the next stretches of the file, each as long as its frames adjoin.
func (q *frameQueue) askAhead(fetch func(offset, size int64)) {
	for left := int64(readAhead); left > 0 && q.asked < len(q.entries); {
		start, size := q.entries[q.asked].offset, int64(0)
		for ; size < left && q.asked < len(q.entries) && q.entries[q.asked].offset == start+size; q.asked++ {
			size += int64(q.entries[q.asked].size)
		}
		fetch(start, size)
		left -= size
	}
}
