package remote

import (
	"context"
	"crypto/sha256"
	"io"
	"os"
	"runtime"
	"sync"
	"time"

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

// DigestSeconds is about how long it takes to read and digest the running program.
// Processors differ several times over in that, so it times a little of the like.
func DigestSeconds() float64 { return float64(BinarySize()) * secondsAByte() }

var secondsAByte = sync.OnceValue(func() float64 {
	const trials, reading = 3, 0.2e-9
	sample, least := make([]byte, 16<<10), time.Hour
	for range trials {
		started := time.Now()
		_ = sha256.Sum256(sample)
		least = min(least, time.Since(started))
	}
	return reading + least.Seconds()/float64(len(sample))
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
