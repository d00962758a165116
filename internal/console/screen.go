package console

import (
	"bytes"
	"cmp"
	"fmt"
	"log"
	"os"
	"slices"
	"strings"
	"sync"

	"golang.org/x/sys/unix"
	"golang.org/x/term"
)

// longestHeld is how much of an unfinished line waits for its end.
const longestHeld = 64 << 10

// screen is a terminal with bars below whatever is printed.
//
// Between frames the cursor rests on an empty line above the bars. So a write
// that bypasses the screen, such as the runtime's when it crashes, may land on a
// bar, but is never erased by the next frame.
type screen struct {
	terminal *os.File
	style    style
	printed  []int // the descriptors through which the program prints to it
	capture  *capture

	mu   sync.Mutex
	bars []string
	held []byte // an unfinished line
}

// openScreen returns nil unless standard error is a terminal on which no later
// command of a pipeline may be drawing.
func openScreen() *screen {
	terminal := os.Stderr
	if !term.IsTerminal(unix.Stderr) || cmp.Or(os.Getenv("TERM"), "dumb") == "dumb" {
		return nil
	}
	if out, err := os.Stdout.Stat(); err == nil && out.Mode()&(os.ModeNamedPipe|os.ModeSocket) != 0 {
		return nil
	}
	// Descriptor 2 itself is never captured: a crash must not depend on a goroutine.
	twin, err := duplicate(unix.Stderr)
	if err != nil {
		return nil
	}
	s := &screen{terminal: terminal, style: terminalStyle(), printed: []int{twin}}
	if term.IsTerminal(unix.Stdout) {
		s.printed = append(s.printed, unix.Stdout)
	}
	os.Stderr = os.NewFile(uintptr(twin), terminal.Name())
	if log.Writer() == terminal {
		log.SetOutput(s)
	}
	return s
}

// size is not ok while the process is in the shell's background.
func (s *screen) size() (width, height int, ok bool) {
	width, height, err := term.GetSize(unix.Stderr)
	foreground, notOurs := unix.IoctlGetInt(unix.Stderr, unix.TIOCGPGRP)
	return cmp.Or(width, 80), cmp.Or(height, 24), err == nil && (notOurs != nil || foreground == unix.Getpgrp())
}

// draw replaces the bars. Only one goroutine calls it.
func (s *screen) draw(bars []string) {
	if len(bars) > 0 && s.capture == nil {
		var err error
		if s.capture, err = startCapture(s.printed, s); err != nil {
			return
		}
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	if slices.Equal(bars, s.bars) {
		return
	}
	var frame bytes.Buffer
	if len(s.bars) == 0 {
		// A line's worth of spaces wraps only if something is on the line already.
		width, _, _ := s.size()
		frame.WriteString(strings.Repeat(" ", width))
	}
	frame.WriteString(erase)
	if s.bars = bars; len(bars) == 0 {
		frame.Write(s.held)
		s.held = nil
	}
	_, _ = s.flush(&frame) // A terminal that has gone needs no bars.
}

// erase clears the cursor's line and all below. It takes two steps, because some
// terminals keep in their history a screen that is cleared from its first cell.
const erase = "\r\x1b[K \x1b[J\r"

// Write prints above the bars, before it returns.
func (s *screen) Write(text []byte) (int, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if len(s.bars) == 0 {
		return s.terminal.Write(text)
	}
	if s.held = append(s.held, text...); len(s.held) > longestHeld && !bytes.Contains(text, []byte("\n")) {
		s.held = append(s.held, '\n')
	}
	end := bytes.LastIndexByte(s.held, '\n') + 1
	if end == 0 {
		return len(text), nil
	}
	frame := bytes.NewBufferString(erase)
	frame.Write(s.held[:end])
	s.held = slices.Delete(s.held, 0, end)
	_, err := s.flush(frame)
	return len(text), err
}

// flush writes a frame, and the bars after it.
func (s *screen) flush(frame *bytes.Buffer) (int64, error) {
	if len(s.bars) > 0 {
		fmt.Fprintf(frame, "\n%s\r\x1b[%dA", strings.Join(s.bars, "\n"), len(s.bars))
	}
	return frame.WriteTo(s.terminal)
}

func (s *screen) close() {
	s.draw(nil)
	if s.capture != nil {
		s.capture.stop()
	}
}
