package shuffle

import (
	"encoding/binary"
	"errors"
	"fmt"
	"slices"
	"sync"

	"github.com/klauspost/compress/s2"
	"github.com/klauspost/compress/zstd"
	"github.com/zeebo/xxh3"
)

const (
	frameHeader = 21
	// frameSize is the raw size at which a frame is cut: small enough to stay
	// in the processor's cache, and for a merge to hold one of every run.
	frameSize = 64 << 10
	// MaxRow is the most bytes that one encoded row may take.
	MaxRow = 1 << 30
)

// ErrDamaged marks a block whose bytes are not those that were written.
var ErrDamaged = errors.New("the block is damaged")

// Compression is how frames are compressed. The values are stored.
type Compression uint8

// The compressions.
const (
	S2 Compression = iota
	Zstd
	Uncompressed
)

var compressionNames = []string{S2: "s2", Zstd: "zstd", Uncompressed: "none"}

// ParseCompression reads a compression's name.
func ParseCompression(name string) (Compression, error) {
	i := slices.Index(compressionNames, name)
	if i < 0 {
		return 0, fmt.Errorf("unknown compression %q: use s2, zstd or none", name)
	}
	return Compression(i), nil
}

// Each of these keeps state for one caller a core, made on first use.
var (
	zstdEncoder = sync.OnceValue(func() *zstd.Encoder {
		return must(zstd.NewWriter(nil, zstd.WithEncoderLevel(zstd.SpeedFastest), zstd.WithEncoderCRC(false), zstd.WithWindowSize(1<<20)))
	})
	zstdDecoder = sync.OnceValue(func() *zstd.Decoder {
		return must(zstd.NewReader(nil, zstd.WithDecoderConcurrency(0), zstd.WithDecoderMaxMemory(2*MaxRow)))
	})
)

func must[T any](v T, err error) T {
	if err != nil {
		panic(err)
	}
	return v
}

// framer seals frames. It stops trying to compress, for longer each time,
// while compression saves less than an eighth, or half of what is reread.
type framer struct {
	buf         []byte
	skip, pause int
}

// seal makes a frame of raw, whose first frameHeader bytes are spare. The
// frame is raw itself or the framer's buffer.
func (f *framer) seal(raw []byte, rows int, how Compression, reread bool) []byte {
	frame, payload, used := raw, raw[frameHeader:], Uncompressed
	if f.skip > 0 {
		f.skip--
	} else if how != Uncompressed && len(payload) >= 64 {
		packed, worthwhile := f.compress(payload, how), len(payload)/8
		if reread {
			worthwhile = len(payload) / 2
		}
		if len(packed) <= len(raw)-worthwhile {
			frame, used, f.pause = packed, how, 0
		} else if len(payload) >= frameSize/4 {
			f.pause = min(2*f.pause+1, 63)
			f.skip = f.pause
		}
	}
	binary.LittleEndian.PutUint32(frame[8:], uint32(len(frame)-frameHeader))
	binary.LittleEndian.PutUint32(frame[12:], uint32(len(payload)))
	binary.LittleEndian.PutUint32(frame[16:], uint32(rows))
	frame[20] = byte(used)
	binary.LittleEndian.PutUint64(frame, xxh3.Hash(frame[8:]))
	return frame
}

func (f *framer) compress(payload []byte, how Compression) []byte {
	f.buf = sized(f.buf, frameHeader+s2.MaxEncodedLen(len(payload)))
	if how == Zstd {
		f.buf = zstdEncoder().EncodeAll(payload, f.buf[:frameHeader])
		return f.buf
	}
	return f.buf[:frameHeader+len(s2.Encode(f.buf[frameHeader:], payload))]
}

// storedSize reads a whole frame's length from its header.
func storedSize(header []byte) int64 {
	return frameHeader + int64(binary.LittleEndian.Uint32(header[8:]))
}

// verify checks a frame before anything in it is believed.
func verify(frame []byte) error {
	if len(frame) < frameHeader || binary.LittleEndian.Uint64(frame) != xxh3.Hash(frame[8:]) {
		return fmt.Errorf("%w: a frame fails its checksum", ErrDamaged)
	}
	return nil
}

func frameRows(frame []byte) int { return int(binary.LittleEndian.Uint32(frame[16:])) }

func compressed(frame []byte) bool { return Compression(frame[20]) != Uncompressed }

// decompress unpacks a verified frame's payload, into buf if that is large enough.
func decompress(buf, frame []byte) ([]byte, error) {
	size := int(binary.LittleEndian.Uint32(frame[12:]))
	var err error
	if Compression(frame[20]) == Zstd {
		buf, err = zstdDecoder().DecodeAll(frame[frameHeader:], sized(buf, size)[:0])
	} else {
		buf, err = s2.Decode(sized(buf, size), frame[frameHeader:])
	}
	if err != nil || len(buf) != size {
		return nil, fmt.Errorf("%w: a frame does not decompress", ErrDamaged)
	}
	return buf, nil
}

// sized returns n bytes of no particular content, in buf if they fit.
func sized(buf []byte, n int) []byte {
	if cap(buf) >= n {
		return buf[:n]
	}
	return slices.Grow([]byte(nil), n)[:n]
}
