package parquetfile

import (
	"encoding/binary"
	"errors"
)

var errShortPage = errors.New("a page ends early")

// hybrid decodes the format's mix of repeated and bit-packed runs.
type hybrid struct {
	data  []byte // from the next run's header
	width uint   // of a value, in bits; at most 32

	left   int    // values in the current run
	value  uint32 // of a repeated run
	packed []byte // from the start of a packed run to the end of the page; nil in a repeated one
	bit    uint   // of the next value in packed
}

// load moves to a run that has values left.
func (h *hybrid) load() error {
	for h.left == 0 {
		header, n := binary.Uvarint(h.data)
		if n <= 0 || header>>32 != 0 {
			return errShortPage
		}
		count, rest := int(header>>1), h.data[n:]
		if header&1 == 1 {
			// Some writers leave off the padding of the last run.
			size := min(count*int(h.width), len(rest))
			if h.left = 8 * count; h.width > 0 {
				h.left = 8 * size / int(h.width)
			}
			h.packed, h.bit, h.data = rest, 0, rest[size:]
			continue
		}
		size := int(h.width+7) / 8
		if len(rest) < size {
			return errShortPage
		}
		var value [4]byte
		copy(value[:], rest[:size])
		h.left, h.value, h.packed, h.data = count, binary.LittleEndian.Uint32(value[:]), nil, rest[size:]
	}
	return nil
}

// skipRun passes over n values, if the current run repeats value that often.
func (h *hybrid) skipRun(value uint32, n int) bool {
	if h.load() != nil || h.packed != nil || h.value != value || h.left < n {
		return false
	}
	h.left -= n
	return true
}

// read fills out.
func (h *hybrid) read(out []uint32) error {
	for len(out) > 0 {
		if err := h.load(); err != nil {
			return err
		}
		run := out[:min(len(out), h.left)]
		if h.packed != nil {
			unpack(run, h.packed, h.bit, h.width)
			h.bit += uint(len(run)) * h.width
		} else {
			value := h.value
			for i := range run {
				run[i] = value
			}
		}
		h.left, out = h.left-len(run), out[len(run):]
	}
	return nil
}

// unpack reads values of a width from a bit on, as many as it can from each
// load: that has 57 good bits wherever in a byte it starts.
func unpack(out []uint32, data []byte, bit, width uint) {
	width &= 63 // so that shifts need no check
	le, mask := binary.LittleEndian, uint64(1)<<width-1
	switch {
	case width <= 7:
		for ; len(out) >= 8 && int(bit>>3)+8 <= len(data); out, bit = out[8:], bit+8*width {
			w := le.Uint64(data[bit>>3:]) >> (bit & 7)
			out[0], w = uint32(w&mask), w>>width
			out[1], w = uint32(w&mask), w>>width
			out[2], w = uint32(w&mask), w>>width
			out[3], w = uint32(w&mask), w>>width
			out[4], w = uint32(w&mask), w>>width
			out[5], w = uint32(w&mask), w>>width
			out[6], out[7] = uint32(w&mask), uint32(w>>width&mask)
		}
	case width <= 14:
		for ; len(out) >= 4 && int(bit>>3)+8 <= len(data); out, bit = out[4:], bit+4*width {
			w := le.Uint64(data[bit>>3:]) >> (bit & 7)
			out[0], w = uint32(w&mask), w>>width
			out[1], w = uint32(w&mask), w>>width
			out[2], out[3] = uint32(w&mask), uint32(w>>width&mask)
		}
	case width <= 28:
		for ; len(out) >= 2 && int(bit>>3)+8 <= len(data); out, bit = out[2:], bit+2*width {
			w := le.Uint64(data[bit>>3:]) >> (bit & 7)
			out[0], out[1] = uint32(w&mask), uint32(w>>width&mask)
		}
	}
	for i := range out {
		var word [8]byte
		copy(word[:], data[bit>>3:])
		out[i], bit = uint32(le.Uint64(word[:])>>(bit&7)&mask), bit+width
	}
}
