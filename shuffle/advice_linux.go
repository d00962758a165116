package shuffle

import (
	"os"
	"unsafe"

	"golang.org/x/sys/unix"
)

// preferHugePages asks for a large table to be mapped in 2 MiB pages: random
// probes otherwise spend much of their time translating addresses.
func preferHugePages[T any](table []T) {
	const page = 2 << 20
	// The kernel wants the table's address range, which is its memory as bytes.
	memory := unsafe.Slice((*byte)(unsafe.Pointer(&table[0])), uintptr(len(table))*unsafe.Sizeof(table[0]))
	skip := int(-uintptr(unsafe.Pointer(&memory[0])) % page)
	if whole := (len(memory) - skip) / page * page; whole > 0 {
		_ = unix.Madvise(memory[skip:skip+whole], unix.MADV_HUGEPAGE) // only advice
	}
}

// willRead has the kernel start to fetch a stretch of a file.
func willRead(f *os.File, offset, size int64) {
	_ = unix.Fadvise(int(f.Fd()), offset, size, unix.FADV_WILLNEED) // only advice
}
