package worker

import (
	"bytes"
	"os"
)

const (
	// traceWindow is how far from the end of an executor's output the start of
	// a trace is looked for. The runtime may print every goroutine after it.
	traceWindow = 4 << 20
	wordsLimit  = 8 << 10

	maxOutput = 64 << 20
)

// boundedFile is an executor's log. When it is full it is cut to its end, and
// it drops what it cannot write, so that a full disk blocks no executor.
type boundedFile struct {
	*os.File
	size int64
}

func (f *boundedFile) Write(p []byte) (int, error) {
	if f.size > maxOutput {
		const note = "gamelan: the start of this log was dropped\n"
		kept := make([]byte, len(note)+traceWindow)
		n, _ := f.ReadAt(kept[copy(kept, note):], f.size-traceWindow)
		n, _ = f.WriteAt(kept[:len(note)+n], 0)
		f.size = int64(n)
		_ = f.Truncate(f.size)
	}
	n, _ := f.WriteAt(p, f.size)
	f.size += int64(n)
	return len(p), nil
}

// lastWords returns the head of the Go trace that ends an executor's output,
// or else the output's tail.
func lastWords(output *os.File) string {
	info, err := output.Stat()
	if err != nil {
		return ""
	}
	text := make([]byte, min(info.Size(), traceWindow))
	n, _ := output.ReadAt(text, info.Size()-int64(len(text))) // Whatever can be read will do.
	text = text[:n]
	start := max(bytes.LastIndex(text, []byte("\npanic: ")), bytes.LastIndex(text, []byte("\nfatal error: ")))
	if start < 0 && !startsTrace(text) {
		start = len(text) - wordsLimit
	}
	text = text[max(start, 0):]
	return string(bytes.TrimSpace(text[:min(len(text), wordsLimit)]))
}

func startsTrace(text []byte) bool {
	return bytes.HasPrefix(text, []byte("panic: ")) || bytes.HasPrefix(text, []byte("fatal error: "))
}

// closeOutput keeps an executor's log only if something was written to it.
func closeOutput(output *os.File) {
	if info, err := output.Stat(); err == nil && info.Size() == 0 {
		os.Remove(output.Name())
	}
	output.Close()
}
