package parquetfile

import (
	"math/bits"
	"sync"
)

// pagePool lends the buffers that pages are read and decompressed into, which
// would otherwise be a scan's largest garbage. They do not come zeroed.
type pagePool struct{}

// pagePools holds buffers by the logarithm of their size, up to 16 MiB.
var pagePools [25]sync.Pool

func (pagePool) Allocate(size int) []byte {
	class := bits.Len(uint(max(size, 1) - 1))
	if class >= len(pagePools) {
		return make([]byte, size)
	} else if b, ok := pagePools[class].Get().(*[]byte); ok {
		return (*b)[:size]
	}
	return make([]byte, size, 1<<class)
}

func (p pagePool) Reallocate(size int, b []byte) []byte {
	if size <= cap(b) {
		return b[:size]
	}
	larger := p.Allocate(size)
	copy(larger, b)
	p.Free(b)
	return larger
}

func (pagePool) Free(b []byte) {
	if class := bits.Len(uint(cap(b) - 1)); class < len(pagePools) && cap(b) == 1<<class {
		pagePools[class].Put(&b)
	}
}
