// Package pipe passes lines through an external program. It is an engine
// part, not offered to users.
package pipe

import (
	"bufio"
	"bytes"
	"context"
	"fmt"
	"io"
	"iter"
	"os/exec"
	"sync"
	"syscall"

	"github.com/gamelan-dataflow/gamelan/internal/records"
)

// chunkSize is how much input is handed to the program at once.
const chunkSize = 32 << 10

// Run starts command, writes lines to it, and emits the lines that it prints.
// It ranges over lines and calls emit on the caller's goroutine only, and the
// program has ended when it returns or panics.
func Run(ctx context.Context, command []string, lines iter.Seq[string], emit func(string)) error {
	ctx, cancel := context.WithCancel(ctx)
	var helpers sync.WaitGroup
	defer helpers.Wait()
	defer cancel()

	cmd := exec.CommandContext(ctx, command[0], command[1:]...)
	stdin, err := cmd.StdinPipe()
	if err != nil {
		return err
	}
	var stderr tail
	stdout, printed := io.Pipe()
	cmd.Stdout, cmd.Stderr = printed, &stderr
	// The program has a process group of its own, so that its children stop with it.
	cmd.SysProcAttr = &syscall.SysProcAttr{Setpgid: true}
	cmd.Cancel = func() error { return syscall.Kill(-cmd.Process.Pid, syscall.SIGKILL) }
	if err := cmd.Start(); err != nil {
		return err
	}
	context.AfterFunc(ctx, func() { stdout.Close() })
	var exitErr, readErr error
	helpers.Go(func() {
		exitErr = cmd.Wait()
		printed.Close()
	})

	in, out := make(chan []byte), make(chan string, 1024)
	helpers.Go(func() { feed(ctx, stdin, in) })
	helpers.Go(func() {
		defer close(out)
		readErr = scan(ctx, stdout, out)
	})

	// Output is taken while input waits, or a program that prints as it reads would block.
	send := func(chunk []byte) (more bool) {
		for {
			select {
			case in <- chunk:
				return true
			case line, ok := <-out:
				if !ok {
					return false
				}
				emit(line)
			}
		}
	}
	var chunk []byte
	for line := range lines {
		if chunk = append(append(chunk, line...), '\n'); len(chunk) >= chunkSize {
			if !send(chunk) {
				break
			}
			chunk = nil
		}
	}
	send(chunk)
	close(in)
	for line := range out {
		emit(line)
	}
	switch {
	case readErr != nil:
		return fmt.Errorf("reading from %s: %w", command[0], readErr)
	case exitErr != nil:
		return fmt.Errorf("%s: %w: %s", command[0], exitErr, bytes.TrimSpace(stderr))
	}
	return nil
}

// feed writes chunks to the program. One that stops reading, as head does, is
// judged by its exit status alone.
func feed(ctx context.Context, stdin io.WriteCloser, chunks <-chan []byte) {
	defer stdin.Close()
	for {
		select {
		case chunk, ok := <-chunks:
			if !ok {
				return
			}
			_, _ = stdin.Write(chunk)
		case <-ctx.Done():
			return
		}
	}
}

func scan(ctx context.Context, stdout io.Reader, lines chan<- string) error {
	scanner := bufio.NewScanner(stdout)
	scanner.Buffer(nil, records.DefaultLimit)
	for scanner.Scan() {
		select {
		case lines <- scanner.Text():
		case <-ctx.Done():
			return ctx.Err()
		}
	}
	return scanner.Err()
}

// tail keeps the end of what is written to it.
type tail []byte

func (t *tail) Write(p []byte) (int, error) {
	const keep = 4 << 10
	*t = append(*t, p...)
	*t = (*t)[max(0, len(*t)-keep):]
	return len(p), nil
}
