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
)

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
	if start < 0 && !bytes.HasPrefix(text, []byte("panic: ")) && !bytes.HasPrefix(text, []byte("fatal error: ")) {
		start = len(text) - wordsLimit
	}
	text = text[max(start, 0):]
	return string(bytes.TrimSpace(text[:min(len(text), wordsLimit)]))
}

// closeOutput keeps an executor's log only if something was written to it.
func closeOutput(output *os.File) {
	if info, err := output.Stat(); err == nil && info.Size() == 0 {
		os.Remove(output.Name())
	}
	output.Close()
}
