package parquetfile

import (
	"encoding/binary"
	"errors"
	"hash/crc32"
	"io"

	"github.com/apache/arrow-go/v18/parquet"
	"github.com/apache/arrow-go/v18/parquet/file"
	"github.com/apache/arrow-go/v18/parquet/metadata"
)

var errChecksum = errors.New("a page does not match its checksum")

// openPages opens a chunk's pages, and checks those that have a checksum.
func (f *File) openPages(group *file.RowGroupReader, chunk *metadata.ColumnChunkMetaData, leaf *Node) (file.PageReader, error) {
	pages, err := group.GetColumnPageReader(leaf.Column)
	if err != nil {
		return nil, err
	}
	start, size := chunk.DataPageOffset(), chunk.TotalCompressedSize()
	if first := chunk.DictionaryPageOffset(); chunk.HasDictionaryPage() && first > 0 {
		start = min(start, first)
	}
	// The oldest writers leave a dictionary's header out of the size.
	if f.reader.MetaData().WriterVersion().LessThan(metadata.Parquet816FixedVersion) {
		const longestHeader = 100
		size = min(size+longestHeader, f.size-start)
	}
	buffered := parquet.ReaderProperties{BufferedStreamEnabled: true, BufferSize: f.ahead}
	stream, err := buffered.GetStream(io.NewSectionReader(f.source, 0, f.size), start, size)
	if err != nil {
		return nil, err
	}
	pages.Reset(&checkedStream{BufferedReader: stream}, chunk.NumValues(), chunk.Compression(), nil)
	return pages, nil
}

// checkedStream verifies checksums, which arrow-go ignores. Its page reader
// discards each header once it has parsed it, and then reads the page as stored.
type checkedStream struct {
	parquet.BufferedReader
	left      int // bytes of a page that has a checksum
	sum, want uint32
}

func (s *checkedStream) Discard(n int) (int, error) {
	header, _ := s.Peek(n)
	s.sum = 0
	s.left, s.want = checksumIn(header)
	return s.BufferedReader.Discard(n)
}

func (s *checkedStream) Read(p []byte) (int, error) {
	n, err := s.BufferedReader.Read(p)
	if checked := min(n, s.left); checked > 0 {
		s.sum, s.left = crc32.Update(s.sum, crc32.IEEETable, p[:checked]), s.left-checked
		if s.left == 0 && s.sum != s.want {
			return 0, errChecksum // io.ReadFull drops an error that comes with the last bytes
		}
	}
	return n, err
}

// checksumIn returns a page's stored size and its checksum, or zeros if it has
// none. They are the third and fourth fields of its header, in Thrift's compact form.
func checksumIn(header []byte) (size int, sum uint32) {
	const nextInt32 = 0x15 // a field whose number is one more than the last's
	var fields [4]int64
	for i := range fields {
		if len(header) == 0 || header[0] != nextInt32 {
			return 0, 0
		}
		value, n := binary.Varint(header[1:])
		if n <= 0 {
			return 0, 0
		}
		fields[i], header = value, header[1+n:]
	}
	return int(fields[2]), uint32(fields[3])
}
