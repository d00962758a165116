package remote

import (
	"context"
	"crypto/sha256"
	"io"
	"os"
	"runtime"
	"sync"

	"google.golang.org/grpc"

	"github.com/gamelan-dataflow/gamelan/internal/blob"
)

// openBinary opens the running program. On Linux that works even after its
// file was rebuilt or deleted.
func openBinary() (*os.File, error) {
	if runtime.GOOS == "linux" {
		return os.Open("/proc/self/exe")
	}
	path, err := os.Executable()
	if err != nil {
		return nil, err
	}
	return os.Open(path)
}

// BinarySize is the bytes of the running program, or zero if it cannot be read.
func BinarySize() int64 { return binarySize() }

var binarySize = sync.OnceValue(func() int64 {
	binary, err := openBinary()
	if err != nil {
		return 0
	}
	defer binary.Close()
	size, _ := binary.Seek(0, io.SeekEnd) // zero if it fails
	return size
})

// awaitBinarySum does not hold up a run that ends while its program is being digested.
func awaitBinarySum(ctx context.Context) ([]byte, error) {
	done := make(chan struct{})
	go func() {
		defer close(done)
		_, _ = binarySum() // which keeps its results
	}()
	select {
	case <-done:
		return binarySum()
	case <-ctx.Done():
		return nil, context.Cause(ctx)
	}
}

var binarySum = sync.OnceValues(func() ([]byte, error) {
	binary, err := openBinary()
	if err != nil {
		return nil, err
	}
	defer binary.Close()
	hash := sha256.New()
	_, err = io.Copy(hash, binary)
	return hash.Sum(nil), err
})

func uploadBinary(ctx context.Context, leader *grpc.ClientConn, sum []byte) (sent int64, err error) {
	binary, err := openBinary()
	if err != nil {
		return 0, err
	}
	defer binary.Close()
	if err := blob.Upload(ctx, leader, sum, binary); err != nil {
		return 0, err
	}
	return binary.Seek(0, io.SeekCurrent)
}
